#include "library/family.h"

#include <charconv>

namespace foveal::library {
namespace {

std::vector<std::string_view> words(std::string_view text) {
  constexpr std::string_view separators = " ,";
  std::vector<std::string_view> found;
  for (size_t begin = text.find_first_not_of(separators); begin != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, begin);
    found.push_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(separators, end);
  }
  return found;
}

std::vector<Operand> operands_of(std::string_view list) {
  std::vector<Operand> operands;
  for (const std::string_view word : words(list)) {
    Operand& operand = operands.emplace_back(Operand{word.substr(0, word.find_first_of("[?."))});
    operand.is_list = word.find("[]") != std::string_view::npos;
    if (word.ends_with("...")) operand.arity = Arity::many;
    if (const size_t mark = word.find('?'); mark != std::string_view::npos) {
      operand.arity = Arity::optional;
      operand.flag = word.substr(mark + 1);
    }
  }
  return operands;
}

template <class T>
std::vector<T> parsed(std::string_view text) {
  std::vector<T> values;
  for (const std::string_view word : words(text)) {
    std::from_chars(word.begin(), word.end(), values.emplace_back());
  }
  return values;
}

Parameter parameter_of(const Declared& declared) {
  Parameter parameter{declared.name, declared.kind, declared.values == required};
  if (!parameter.is_required && declared.values != unset)
    parameter.fallback = fallback_of(declared);
  if (declared.kind == Kind::choice) parameter.choices = words(declared.values);
  return parameter;
}

Results lower_entry(const NodeContext& context) {
  const auto& entry = static_cast<const Entry&>(*context.node().op);
  Node node = context.node();
  complete(entry, node);
  for (int i = 0; i < context.input_count() && !entry.joins_branches; ++i) {
    if (node.inputs[i] != no_symbol && std::holds_alternative<std::monostate>(context.item(i))) {
      return std::vector<Item>(node.outputs.size());
    }
  }
  return entry.body(Call(context.lowering(), node, entry));
}

}  // namespace

Attribute fallback_of(const Declared& declared) {
  switch (declared.kind) {
    case Kind::integer:
    case Kind::flag: return parsed<int64_t>(declared.values).front();
    case Kind::number: return parsed<double>(declared.values).front();
    case Kind::integers: return parsed<int64_t>(declared.values);
    case Kind::numbers: return parsed<double>(declared.values);
    default: return std::string(words(declared.values).front());
  }
}

Declarations operator+(Declarations first, const Declarations& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Entry& Family::add(std::string_view signature, const Declarations& parameters, std::string_view doc,
                   Body body) {
  const size_t open = signature.find('(');
  const size_t close = signature.find(')');
  Entry& entry = entries_->emplace_back();
  entry.name = signature.substr(0, open);
  entry.lower = lower_entry;
  entry.family = name_;
  entry.doc = doc;
  entry.inputs = operands_of(signature.substr(open + 1, close - open - 1));
  entry.outputs = operands_of(signature.substr(signature.find('>') + 1));
  for (const Declared& declared : parameters) entry.parameters.push_back(parameter_of(declared));
  entry.body = std::move(body);
  return entry;
}

}  // namespace foveal::library
