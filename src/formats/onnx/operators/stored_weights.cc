#include "formats/onnx/operators/stored_weights.h"

#include <array>

#include "ops/packing.h"
#include "ops/pruned.h"

namespace foveal::onnx {
namespace {

template <DType dtype>
Results from_nibbles(const NodeContext& node) {
  return ops::nibbles(node.input(0), dtype);
}

Results expand_pruned_node(const NodeContext& node) {
  return ops::expand_pruned(node.input(0), node.input(1), node.input(2), node.dims("shape"));
}

constexpr auto stored_weight_table = std::to_array<Operator>({
    {"Int4Weights", "", from_nibbles<DType::i4>},
    {"Uint4Weights", "", from_nibbles<DType::u4>},
    {"ExpandPruned", "shape", expand_pruned_node},
});

}  // namespace

std::span<const Operator> stored_weight_operators() { return stored_weight_table; }

Node nibbles_node(Symbol input, Symbol output, DType dtype, std::string_view name) {
  return {.label = fmt::format("initializer '{}'", name),
          .op = &stored_weight_table[dtype == DType::i4 ? 0 : 1],
          .inputs = {input},
          .outputs = {output}};
}

std::optional<DType> nibbles_dtype(const Node& node) {
  if (node.version != 0) return {};  // A file may name these operators too.
  if (node.op == stored_weight_table.data()) return DType::i4;
  return node.op == &stored_weight_table[1] ? std::optional(DType::u4) : std::nullopt;
}

}  // namespace foveal::onnx
