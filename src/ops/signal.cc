#include "ops/signal.h"

#include <cmath>
#include <numbers>

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

#include "ops/ordering.h"

namespace foveal::ops {
namespace {

/// `x` as [..., count, parts], with `axis` moved, and cut or filled with zeros.
Value complex_rows(Value x, int64_t axis, int64_t count, int64_t parts = 2) {
  require(x.rank() >= 2 && (x.dim(-1) == 1 || x.dim(-1) == 2),
          "expected a last axis of 1 for real numbers or 2 for complex ones, got shape {}",
          x.shape());
  require(checked_axis(axis, x.rank()) != x.rank() - 1, "cannot transform along the last axis");
  const Value rows = move_axis(widen(x), axis, -2);
  const Dims none = Dims::filled(x.rank(), 0);
  return pad(rows, none, none.with(-2, count - rows.dim(-2)).with(-1, parts - rows.dim(-1)),
             PadMode::constant);
}

int64_t bins_of(int64_t length, bool one_sided) {
  require(length > 0, "expected a positive length to transform, got {}", length);
  return one_sided ? length / 2 + 1 : length;
}

Value first_bins(Value signal, int64_t axis, int64_t length, int64_t bins) {
  const Value spectrum = slice(fft(complex_rows(signal, axis, length), false), -2, 0, bins);
  if (signal.dim(-1) != 1 || length % 2 != 0) return spectrum;
  // The middle bin of a real signal is real. Rounding noise there would decide its phase's sign.
  const Value place = reshape(iota(signal.program(), 2 * bins), {bins, 2});
  return where(equal(place, static_cast<double>(length + 1)), 0, spectrum);
}

}  // namespace

std::vector<Value> RealFft::decompose(std::span<const Value> operands) const {
  const int64_t length = operands[0].dim(-1);
  return {first_bins(unsqueeze(operands[0], {-1}), -2, length, length / 2 + 1)};
}

Value dft(Value signal, int64_t axis, int64_t length, bool one_sided) {
  const int64_t bins = bins_of(length, one_sided);
  require(!one_sided || signal.dim(-1) == 1, "a one-sided spectrum takes a real signal");
  Value spectrum;
  if (one_sided && length % 2 == 0 && is_float(signal.dtype())) {
    const Value rows = squeeze(complex_rows(signal, axis, length, 1), {-1});
    const Type type{rows.dtype(), rows.shape().with(-1, bins) + Shape{2}};
    spectrum = call(std::make_shared<RealFft>(), {{rows}}, {type}).front();
  } else {
    spectrum = first_bins(signal, axis, length, bins);
  }
  return cast(move_axis(spectrum, -2, axis), signal.dtype());
}

Value inverse_dft(Value spectrum, int64_t axis, int64_t length, bool one_sided) {
  const int64_t bins = bins_of(length, one_sided);
  Value rows = complex_rows(spectrum, axis, bins);
  if (one_sided) {
    // A missing bin adds as much to the real part as its mirror image does.
    const Value twice = positions(rows.program(), bins, 0, 2) * 2;
    const Value is_mirrored = (twice > 0) & (twice < static_cast<double>(length));
    rows = complex_rows(where(is_mirrored, rows + rows, rows), -2, length);
  }
  const Value signal =
      slice(fft(rows, true), -1, 0, one_sided ? 1 : 2) / static_cast<double>(length);
  return cast(move_axis(signal, -2, axis), spectrum.dtype());
}

Value as_pairs(Value x) {
  if (info(x.dtype()).kind != DTypeKind::complex) return x;
  const Type pairs{x.dtype() == DType::c64 ? DType::f32 : DType::f64, x.shape() + Shape{2}};
  return host(x.program(), "view as pairs", copy_first_operand, {{x}}, {pairs}).front();
}

Value stft(Value signal, int64_t step, int64_t frame_length, Value window, bool one_sided) {
  require_rank(signal, "the signal", 3);
  require_shape(window, "the window", {frame_length});
  Value frames = windows(widen(signal), 1, {{frame_length, step}});
  if (window) frames = frames * widen(window);
  return cast(dft(swap_axes(frames, 2, 3), 2, frame_length, one_sided), signal.dtype());
}

Value cosine_window(Program& program, int64_t size, bool periodic,
                    std::span<const double> coefficients) {
  Value sum = zeros(program, {DType::f64, {size}});
  const auto period = static_cast<double>(std::max<int64_t>(periodic ? size : size - 1, 1));
  const Value angles = cast(iota(program, size), DType::f64) * (2 * std::numbers::pi / period);
  for (double k = 0; const double coefficient : coefficients) {
    sum = sum + coefficient * pointwise(ScalarFn::cos, angles * k++);
  }
  return sum;
}

}  // namespace foveal::ops
