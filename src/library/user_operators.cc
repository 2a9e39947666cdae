#include "library/user_operators.h"

#include <algorithm>
#include <cstring>
#include <deque>

#include "core/mutex.h"
#include "library/family.h"

namespace foveal::library {
namespace {

constexpr size_t most_operands = 1024;
constexpr std::string_view user_family = "user";

/// The entry's views point into the members.
struct UserEntry : Entry {
  explicit UserEntry(UserDefinition given);

  UserDefinition definition;
  std::string signature;
  std::string attribute_names;
};

struct Registry {
  /// It is never destroyed, since models point into it.
  static Registry& instance() {
    static auto* registry = new Registry;
    return *registry;
  }

  Mutex mutex;
  std::deque<UserEntry> entries;
};

void check_name(std::string_view what, std::string_view name, std::string_view marks = "_") {
  const auto is_allowed = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           marks.find(c) != std::string_view::npos;
  };
  require(!name.empty() && std::ranges::all_of(name, is_allowed),
          "{}: expected letters, digits and '{}', got '{}'", what, marks, name);
}

void check(const UserDefinition& given) {
  check_name("domain", given.domain, "_.-:");
  check_name("name", given.name);
  require(given.domain != domain && given.domain != "ai.onnx", "the domain '{}' is reserved",
          given.domain);
  require(given.inputs <= most_operands && given.optional_inputs <= given.inputs,
          "expected at most {} inputs, the optional ones among them, got {} and {}", most_operands,
          given.inputs, given.optional_inputs);
  require(given.outputs >= 1 && given.outputs <= most_operands, "expected 1 to {} outputs, got {}",
          most_operands, given.outputs);
  for (const UserParameter& parameter : given.parameters) {
    check_name("attribute", parameter.name);
    require(std::ranges::count(given.parameters, parameter.name, &UserParameter::name) == 1,
            "attribute '{}' is declared twice", parameter.name);
  }
}

Kind kind_of(const Attribute& value) {
  if (std::holds_alternative<int64_t>(value)) return Kind::integer;
  if (std::holds_alternative<double>(value)) return Kind::number;
  if (std::holds_alternative<std::string>(value)) return Kind::choice;
  return std::holds_alternative<std::vector<int64_t>>(value) ? Kind::integers : Kind::numbers;
}

Results lower_user_operator(const Call& call) {
  const auto& entry = static_cast<const UserEntry&>(call.entry());
  const UserDefinition& user = entry.definition;
  std::vector<std::optional<Type>> types(user.inputs);
  std::vector<Value> operands;
  for (int i = 0; i < std::ssize(types); ++i) {
    const Value input = call.optional(i);
    if (!input) continue;
    require(input.dtype() != DType::string, "input {}: expected numbers, got strings", i);
    types[i] = operands.emplace_back(input).type();
  }
  const auto& attributes = call.node().attributes;
  const auto compute = [&user, types, attributes](std::span<const Tensor> given,
                                                  std::span<const Tensor> outputs) {
    std::vector<Tensor> inputs;
    auto next = given.begin();
    for (const std::optional<Type>& type : types) inputs.push_back(type ? *next++ : Tensor());
    for (const Tensor& output : outputs) std::memset(output.data(), 0, output.bytes());
    user.compute(inputs, outputs, attributes);
  };
  return host(call.program(), full_name(entry), compute, operands, user.infer(types, attributes));
}

UserEntry::UserEntry(UserDefinition given) : definition(std::move(given)) {
  signature = definition.name + "(";
  for (size_t i = 0; i < definition.inputs; ++i) {
    const bool is_optional = i >= definition.inputs - definition.optional_inputs;
    signature += fmt::format("x{}{} ", i, is_optional ? "?" : "");
  }
  signature += ") ->";
  for (size_t i = 0; i < definition.outputs; ++i) signature += fmt::format(" y{}", i);
  std::vector<Entry> made;
  static_cast<Entry&>(*this) =
      Family(user_family, made).add(signature, {}, "A user's operator.", lower_user_operator);

  for (const UserParameter& each : definition.parameters) {
    Parameter& parameter =
        parameters.emplace_back(Parameter{each.name, kind_of(each.value), each.is_required});
    if (!each.is_required) parameter.fallback = each.value;
    attribute_names += (attribute_names.empty() ? "" : " ") + each.name;
  }
  attributes = attribute_names;
}

}  // namespace

const Entry& add_user_operator(UserDefinition definition) {
  check(definition);
  Registry& registry = Registry::instance();
  const std::lock_guard lock(registry.mutex);
  return registry.entries.emplace_front(std::move(definition));
}

const Entry* find_user_operator(std::string_view domain, std::string_view name) {
  Registry& registry = Registry::instance();
  const std::lock_guard lock(registry.mutex);
  const auto found = std::ranges::find_if(registry.entries, [&](const UserEntry& entry) {
    return entry.definition.domain == domain && entry.name == name;
  });
  return found != registry.entries.end() ? &*found : nullptr;
}

std::string_view domain_of(const Entry& entry) {
  if (entry.family != user_family) return domain;
  return static_cast<const UserEntry&>(entry).definition.domain;
}

std::string full_name(const Entry& entry) {
  if (entry.family != user_family) return std::string(entry.name);
  return fmt::format("{}.{}", domain_of(entry), entry.name);
}

}  // namespace foveal::library
