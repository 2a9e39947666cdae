#include <array>
#include <bit>

#include "formats/tflite/operators/adapter.h"
#include "ops/movement.h"
#include "ops/random.h"
#include "ops/selection.h"

/// Shapes, and tensors that are made from a few numbers.
namespace foveal::tflite {
namespace {

Value extents_of(const NodeContext& node, const Shape& shape) {
  const Tensor extents = Tensor::copy_of({DType::i64, {shape.size()}}, shape.data());
  return as_output_type(node, node.program().constant(extents));
}

Results shape_of(const NodeContext& node) { return extents_of(node, node.input(0).shape()); }

Results broadcast_args(const NodeContext& node) {
  return extents_of(node, broadcast_shapes(fetch_dims(node.input(0)), fetch_dims(node.input(1))));
}

Results rank_of(const NodeContext& node) {
  return ops::full(node.program(), {DType::i32, {}}, node.input(0).rank());
}

Results fill(const NodeContext& node) {
  return broadcast(reshape(node.input(1), {}), fetch_dims(node.input(0)));
}

Results zeros_like(const NodeContext& node) {
  const Encoding output = output_encoding(node);
  return ops::full(node.program(), node.input(0).type(), output.is_quantized() ? output.zero() : 0);
}

Results range(const NodeContext& node) {
  return ops::arange(node.input(0), node.input(1), node.input(2));
}

/// Two zeros ask for a seed that differs each time.
ops::Seed seed_of(const NodeContext& node) {
  const auto first = static_cast<uint64_t>(node.integer("seed", 0));
  const auto second = static_cast<uint64_t>(node.integer("seed2", 0));
  if (first == 0 && second == 0) return {};
  return {first ^ std::rotl(second, 32)};
}

template <Value (*draw)(Program&, const Type&, double, double, ops::Seed)>
Results standard_random(const NodeContext& node) {
  return draw(node.program(), {output_encoding(node).dtype, fetch_dims(node.input(0))}, 0, 1,
              seed_of(node));
}

Results multinomial(const NodeContext& node) {
  return as_output_type(
      node, ops::multinomial(node.input(0), fetch_integer(node.input(1)), seed_of(node)));
}

constexpr std::string_view seed_options = "seed:i64 seed2:i64";

constexpr auto source_table = std::to_array<Operator>({
    {"BROADCAST_ARGS", "", broadcast_args},
    {"FILL", "", fill},
    {"MULTINOMIAL", seed_options, multinomial},
    {"RANDOM_STANDARD_NORMAL", seed_options, standard_random<ops::random_normal>},
    {"RANDOM_UNIFORM", seed_options, standard_random<ops::random_uniform>},
    {"RANGE", "", range},
    {"RANK", "", rank_of},
    {"SHAPE", "", shape_of},
    {"ZEROS_LIKE", "", zeros_like},
});

}  // namespace

std::span<const Operator> source_operators() { return source_table; }

}  // namespace foveal::tflite
