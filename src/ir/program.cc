#include "ir/program.h"

#include <algorithm>
#include <queue>
#include <utility>

#include "core/limits.h"
#include "ir/evaluate.h"
#include "ir/host_work.h"

namespace foveal {
namespace {

/// Shape arithmetic is folded at once. Anything larger waits for the back end, which folds it once
/// for all the shapes that a model runs at.
constexpr int64_t most_folded_elements = 16;

}  // namespace

Tensor Value::fetch() const {
  if (const auto* constant = instruction().as<prim::Constant>()) return constant->tensor.aligned();
  return is_constant() ? evaluate_constant(*program_, id_) : program_->data_source().fetch(id_);
}

int64_t Value::fetch_extent(int64_t most) const {
  return is_constant() ? fetch().to_ints().front()
                       : program_->data_source().fetch_extent(id_, most);
}

std::optional<double> Value::literal() const {
  return dtype() != DType::boolean ? instruction().literal() : std::nullopt;
}

DataSource& Program::data_source() const {
  if (data_source_ == nullptr) throw NeedsData();
  return *data_source_;
}

Value Program::input(const Type& type) {
  type.check();
  const Fingerprint fingerprint = fingerprint_of("input", inputs_.size(), type);
  const Value value =
      append({.primitive = prim::Input{}, .type = type, .fingerprint = fingerprint});
  inputs_.push_back(value.id());
  return value;
}

Value Program::constant(Tensor tensor) {
  const Fingerprint content = fingerprint_of(tensor);
  return constant(std::move(tensor), content);
}

Value Program::constant(Tensor tensor, Fingerprint identity) {
  const Type type = tensor.type();
  return append({.primitive = prim::Constant{std::move(tensor)},
                 .type = type,
                 .fingerprint = identity,
                 .is_constant = true});
}

Value Program::add(Instruction instruction, std::span<const Value> operands) {
  if (auto* literal = std::get_if<prim::Constant>(&instruction.primitive)) {
    return constant(std::move(literal->tensor), instruction.fingerprint);
  }
  const bool is_host = calls_host(instruction);
  const bool is_single = instruction.results.empty() && instruction.as<prim::Result>() == nullptr;
  Hasher hash;
  hash(fingerprint_of(std::as_const(instruction.primitive)));
  for (const Type& type : instruction.result_types()) {
    type.check();
    hash(type);
  }
  if (is_single && instruction.type.size() == 0) return constant(Tensor(instruction.type));
  if (is_host) hash(size());  // Sets it apart from all others.

  instruction.is_constant = !is_host;
  instruction.operands.clear();
  for (const Value operand : operands) {
    const Value local = capture(operand);
    instruction.operands.push_back(local.id());
    instruction.is_constant &= local.is_constant();
    hash(local->fingerprint);
  }
  instruction.fingerprint = hash.result();

  if (is_single && should_fold(instruction)) {
    std::vector<Tensor> tensors;
    tensors.reserve(operands.size());
    for (const Value operand : operands) tensors.push_back(operand.fetch());
    const Tensor folded = evaluate(instruction, tensors).front();
    return constant(folded.dtype() == DType::string ? folded.clone() : folded);
  }
  return append(std::move(instruction));
}

bool Program::should_fold(const Instruction& instruction) const {
  // Strings never reach a plan.
  if (instruction.type.dtype == DType::string) return true;
  return instruction.is_constant && instruction.type.size() <= most_folded_elements &&
         std::ranges::all_of(instruction.operands, [this](Id id) {
           return (*this)[id].as<prim::Constant>() != nullptr &&
                  (*this)[id].type.size() <= most_folded_elements;
         });
}

Value Program::append(Instruction instruction) {
  require(size() < limits::steps, "the model lowers to more than the limit of {} steps",
          limits::steps);
  const auto [entry, is_new] =
      storage_->by_fingerprint.try_emplace(instruction.fingerprint, size());
  if (is_new) {
    instruction.origin = origin_;
    storage_->instructions.push_back(std::move(instruction));
  }
  return value(entry->second);
}

std::vector<Value> Program::results(Value instruction) {
  if (instruction->results.empty()) return {instruction};
  std::vector<Value> values;
  for (const Type& type : instruction->results) {
    values.push_back(add({prim::Result{static_cast<int>(values.size())}, type}, {{instruction}}));
  }
  return values;
}

Value Program::capture(Value value) {
  if (&value.program() == this) return value;
  require(parent_ != nullptr, "values of two programs cannot be mixed");
  const Value outer = parent_->capture(value);
  if (!captured_.contains(outer.id()) && !outer.is_constant()) {
    captured_[outer.id()] = input(outer.type()).id();
    captures_.push_back(outer);
  }
  const auto is_captured = [this](Id id) { return captured_.contains(id); };
  for (const Id id : dependencies(*parent_, {{outer.id()}}, is_captured)) {
    if (is_captured(id)) continue;
    std::vector<Value> operands;
    for (const Id operand : (*parent_)[id].operands)
      operands.emplace_back(*this, captured_[operand]);
    captured_[id] = add((*parent_)[id], operands).id();
  }
  return {*this, captured_[outer.id()]};
}

void Program::set_outputs(std::span<const Value> values) {
  outputs_.clear();
  for (const Value value : values) outputs_.push_back(capture(value).id());
}

Fingerprint Program::fingerprint() const {
  Hasher hash;
  for (const Id id : outputs_) hash((*this)[id].fingerprint);
  return hash.result();
}

Program& Program::innermost(std::span<const Value> values) {
  require(!values.empty(), "expected at least one input");
  Program* deepest = &values.front().program();
  for (const Value value : values) {
    if (value.program().depth_ > deepest->depth_) deepest = &value.program();
  }
  return *deepest;
}

std::vector<Id> dependencies(const Program& program, std::span<const Id> roots,
                             const std::function<bool(Id)>& is_leaf) {
  // Operands come before their users, so taking the highest id first meets repeats together.
  std::priority_queue<Id> pending(roots.begin(), roots.end());
  std::vector<Id> found;
  while (!pending.empty()) {
    const Id id = pending.top();
    pending.pop();
    if (!found.empty() && found.back() == id) continue;
    found.push_back(id);
    if (is_leaf && is_leaf(id)) continue;
    for (const Id operand : program[id].operands) pending.push(operand);
  }
  std::ranges::reverse(found);
  return found;
}

std::string to_string(const Program& program) {
  std::string text;
  for (const Id id : dependencies(program, program.outputs())) {
    text += fmt::format("%{} {} = {}", id, program[id].type, program[id].name());
    for (const Id operand : program[id].operands) text += fmt::format(" %{}", operand);
    text += program[id].is_constant ? " (constant)\n" : "\n";
  }
  return text;
}

}  // namespace foveal
