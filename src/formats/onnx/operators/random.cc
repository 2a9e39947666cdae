#include "ops/random.h"

#include <array>
#include <bit>

#include "formats/onnx/operators/adapter.h"

namespace foveal::onnx {
namespace {

ops::Seed seed_of(const NodeContext& node) {
  if (!node.has("seed")) return {};
  return std::bit_cast<uint64_t>(node.get<double>("seed"));
}

/// That of the input, if there is one, and else by the attribute shape.
Type type_of(const NodeContext& node) {
  const Value like = node.optional(0);
  if (like) return {dtype_attribute(node, "dtype", like.dtype()), like.shape()};
  return {dtype_attribute(node, "dtype", DType::f32), Shape(node.get<std::vector<int64_t>>("shape"))};
}

Results bernoulli(const NodeContext& node) {
  return cast(ops::bernoulli(node.input(0), seed_of(node)), type_of(node).dtype);
}

Results multinomial(const NodeContext& node) {
  return cast(ops::multinomial(node.input(0), node.integer("sample_size", 1), seed_of(node)), dtype_attribute(node, "dtype", DType::i32));
}

Results normal(const NodeContext& node) {
  return ops::random_normal(node.program(), type_of(node), node.number("mean", 0), node.number("scale", 1), seed_of(node));
}

Results uniform(const NodeContext& node) {
  return ops::random_uniform(node.program(), type_of(node), node.number("low", 0), node.number("high", 1), seed_of(node));
}

constexpr std::array operators{
    Operator{"Bernoulli", "dtype seed", bernoulli},
    Operator{"Multinomial", "dtype sample_size seed", multinomial},
    Operator{"RandomNormal", "dtype mean scale seed shape", normal},
    Operator{"RandomNormalLike", "dtype mean scale seed", normal},
    Operator{"RandomUniform", "dtype high low seed shape", uniform},
    Operator{"RandomUniformLike", "dtype high low seed", uniform},
};

}  // namespace

std::span<const Operator> random_operators() { return operators; }

}  // namespace foveal::onnx
