#include "ops/random.h"

#include <array>
#include <bit>

#include "formats/onnx/operators/adapter.h"
#include "ops/movement.h"

namespace foveal::onnx {
namespace {

ops::Seed seed_of(const NodeContext& node) {
  if (!node.has("seed")) return {};
  return {std::bit_cast<uint64_t>(node.get<double>("seed"))};
}

/// That of the input, if there is one, and else by the attribute shape.
Type type_of(const NodeContext& node) {
  const Value like = node.optional(0);
  if (like) return {dtype_attribute(node, "dtype", like.dtype()), like.shape()};
  return {dtype_attribute(node, "dtype", DType::f32),
          Shape(node.get<std::vector<int64_t>>("shape"))};
}

Results bernoulli(const NodeContext& node) {
  return cast(ops::bernoulli(node.input(0), seed_of(node)), type_of(node).dtype);
}

Results dropout(const NodeContext& node) {
  const Value x = node.input(0);
  const bool is_training = node.optional(2) && fetch_number(node.input(2)) != 0;
  if (!is_training) {
    if (!node.has_output(1)) return x;
    const DType mask = node.version() < 10 ? x.dtype() : DType::boolean;
    return {x, ops::full(node.program(), {mask, x.shape()}, 1)};
  }
  const Value ratio = node.optional(1) ? reshape(node.input(1), {}) : scalar_like(x, 0.5);
  const ops::Dropped dropped =
      ops::dropout(x, ratio, node.has("seed") ? ops::Seed{node.get<int64_t>("seed")} : ops::Seed());
  return {dropped.y, dropped.mask};
}

Results multinomial(const NodeContext& node) {
  return cast(ops::multinomial(node.input(0), node.integer("sample_size", 1), seed_of(node)),
              dtype_attribute(node, "dtype", DType::i32));
}

Results normal(const NodeContext& node) {
  return ops::random_normal(node.program(), type_of(node), node.number("mean", 0),
                            node.number("scale", 1), seed_of(node));
}

Results uniform(const NodeContext& node) {
  return ops::random_uniform(node.program(), type_of(node), node.number("low", 0),
                             node.number("high", 1), seed_of(node));
}

constexpr auto random_table = std::to_array<Operator>({
    {"Bernoulli", "dtype seed", bernoulli},
    {"Dropout", "is_test ratio seed", dropout},
    {"Multinomial", "dtype sample_size seed", multinomial},
    {"RandomNormal", "dtype mean scale seed shape", normal},
    {"RandomNormalLike", "dtype mean scale seed", normal},
    {"RandomUniform", "dtype high low seed shape", uniform},
    {"RandomUniformLike", "dtype high low seed", uniform},
});

}  // namespace

std::span<const Operator> random_operators() { return random_table; }

}  // namespace foveal::onnx
