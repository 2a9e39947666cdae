#include <algorithm>
#include <array>

#include "formats/onnx/operators/adapter.h"
#include "graph/lowering.h"
#include "ops/movement.h"

namespace foveal::onnx {
namespace {

using Sequence = std::vector<Value>;

Results one_output(Item item) { return std::vector<Item>{std::move(item)}; }

void require_one_type(const Sequence& sequence) {
  for (const Value member : sequence) {
    require(member.dtype() == sequence.front().dtype(),
            "expected a sequence of one element type, got {} and {}", sequence.front().dtype(),
            member.dtype());
  }
}

Results construct(const NodeContext& node) {
  require_one_type(node.inputs());
  return one_output(node.inputs());
}

Results length(const NodeContext& node) {
  return node.program().constant(Tensor::of<int64_t>({}, {std::ssize(node.sequence(0))}));
}

Results at(const NodeContext& node) {
  const Sequence& sequence = node.sequence(0);
  return sequence[checked_index(fetch_integer(node.input(1)), std::ssize(sequence))];
}

Results insert(const NodeContext& node) {
  Sequence sequence = node.sequence(0);
  const int64_t end = std::ssize(sequence);
  const int64_t position = node.optional(2) ? fetch_integer(node.input(2)) : end;
  const Value member = node.input(1);
  if (end > 0) require_one_type({sequence.front(), member});
  sequence.insert(sequence.begin() + (position == end ? end : checked_index(position, end)),
                  member);
  return one_output(std::move(sequence));
}

Results erase(const NodeContext& node) {
  Sequence sequence = node.sequence(0);
  const int64_t position = node.optional(1) ? fetch_integer(node.input(1)) : -1;
  sequence.erase(sequence.begin() + checked_index(position, std::ssize(sequence)));
  return one_output(std::move(sequence));
}

Results split_to_sequence(const NodeContext& node) {
  const Value x = node.input(0);
  const Value given = node.optional(1);
  const int64_t axis = node.integer("axis", 0);
  if (!given && !node.flag("keepdims", true)) return one_output(ops::unstack(x, axis));
  if (given && given.rank() > 0) return one_output(ops::split(x, axis, given.fetch().to_ints()));
  return one_output(ops::split_every(x, axis, given ? fetch_integer(given) : 1));
}

Results join_sequence(const NodeContext& node) {
  const int64_t axis = node.get<int64_t>("axis");
  return node.flag("new_axis") ? ops::stack(node.sequence(0), axis)
                               : concat(node.sequence(0), axis);
}

Results map(const NodeContext& node) {
  const Graph& body = *node.get<std::shared_ptr<const Graph>>("body");
  const size_t count = node.sequence(0).size();
  std::vector<Sequence> results(body.outputs.size());
  for (size_t i = 0; i < count; ++i) {
    std::vector<Item> arguments;
    for (int input = 0; input < node.input_count(); ++input) {
      const auto* sequence = std::get_if<Sequence>(&node.item(input));
      require(sequence == nullptr || sequence->size() == count,
              "input {}: expected a sequence of length {}", input, count);
      arguments.emplace_back(sequence != nullptr ? (*sequence)[i] : node.input(input));
    }
    const std::vector<Item> outputs =
        node.lowering().lower_subgraph(body, arguments, node.program());
    for (size_t output = 0; output < outputs.size(); ++output) {
      results[output].push_back(tensor_of(outputs[output]));
    }
  }
  return std::vector<Item>(results.begin(), results.end());
}

// An optional is its element, or nothing.

bool has_element(const NodeContext& node) {
  return !std::holds_alternative<std::monostate>(node.item(0));
}

Results optional(const NodeContext& node) { return one_output(node.item(0)); }

Results optional_has_element(const NodeContext& node) {
  return node.program().constant(Tensor::scalar(has_element(node) ? 1 : 0, DType::boolean));
}

Results optional_get_element(const NodeContext& node) {
  require(has_element(node), "the optional is empty");
  return optional(node);
}

constexpr auto sequence_table = std::to_array<Operator>({
    {"ConcatFromSequence", "axis new_axis", join_sequence},
    {"Optional", "type", optional},
    {"OptionalGetElement", "", optional_get_element},
    {"OptionalHasElement", "", optional_has_element},
    {"SequenceAt", "", at},
    {"SequenceConstruct", "", construct},
    {"SequenceEmpty", "dtype", construct},
    {"SequenceErase", "", erase},
    {"SequenceInsert", "", insert},
    {"SequenceLength", "", length},
    {"SequenceMap", "body", map},
    {"SplitToSequence", "axis keepdims", split_to_sequence},
});

}  // namespace

std::span<const Operator> sequence_operators() { return sequence_table; }

}  // namespace foveal::onnx
