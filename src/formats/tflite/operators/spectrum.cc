#include <array>

#include "formats/tflite/operators/adapter.h"
#include "ops/movement.h"
#include "ops/ordering.h"
#include "ops/signal.h"

/// The Fourier transform, and the complex numbers that it gives.
namespace foveal::tflite {
namespace {

Results rfft_2d(const NodeContext& node) {
  const Dims lengths = fetch_dims(node.input(1));
  const Value x = node.input(0);
  require(lengths.size() == 2 && x.rank() >= 2 && x.dtype() == DType::f32,
          "expected float32 planes and two lengths, got {} and {}", x.type(), lengths);
  const Value rows = ops::dft(ops::unsqueeze(x, {-1}), x.rank() - 1, lengths[1], true);
  const Value pairs = ops::dft(rows, x.rank() - 2, lengths[0], false);
  const Type type{DType::c64, pairs.shape().slice(0, x.rank())};
  return host(node.program(), "view as complex", ops::copy_first_operand, {{pairs}}, {type});
}

std::vector<Value> complex_parts(const NodeContext& node) {
  const Value x = node.input(0);
  require(info(x.dtype()).kind == DTypeKind::complex, "expected complex numbers, got {}", x.type());
  return ops::unstack(ops::as_pairs(x), -1);
}

template <int index>
Results complex_part(const NodeContext& node) {
  return complex_parts(node)[index];
}

Results complex_abs(const NodeContext& node) {
  const std::vector<Value> parts = complex_parts(node);
  return ops::sqrt(parts[0] * parts[0] + parts[1] * parts[1]);
}

constexpr auto spectrum_table = std::to_array<Operator>({
    {"COMPLEX_ABS", "", complex_abs},
    {"IMAG", "", complex_part<1>},
    {"REAL", "", complex_part<0>},
    {"RFFT2D", "", rfft_2d},
});

}  // namespace

std::span<const Operator> spectrum_operators() { return spectrum_table; }

}  // namespace foveal::tflite
