#include "ops/audio.h"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/elementwise.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/signal.h"

namespace foveal::ops {
namespace {

/// float64 [bins, filters]: triangles whose corners are evenly spaced in mel.
Value mel_filters(Program& program, int64_t bins, const Cepstrum& cepstrum) {
  constexpr double knee_hertz = 700;
  const double bin_hertz = cepstrum.sample_rate / 2 / static_cast<double>(bins - 1);
  const double low = std::log1p(cepstrum.low_hertz / knee_hertz);
  const double spacing = (std::log1p(cepstrum.high_hertz / knee_hertz) - low) /
                         (static_cast<double>(cepstrum.filters) + 1);
  const Value bin = cast(positions(program, bins, 0, 2), DType::f64);
  const Value place = (pointwise(ScalarFn::log1p, bin * (bin_hertz / knee_hertz)) - low) / spacing;
  const Value peak = cast(iota(program, cepstrum.filters), DType::f64) + 1;
  // As in TensorFlow, the bin nearest to the lower limit is left out, and all below it.
  return where(bin >= std::floor(1.5 + cepstrum.low_hertz / bin_hertz),
               maximum(1 - abs(place - peak), 0), 0);
}

/// float64 [filters, coefficients]: the DCT-II.
Value cosine_transform(Program& program, const Cepstrum& cepstrum) {
  const auto count = static_cast<double>(cepstrum.filters);
  const Value places = cast(positions(program, cepstrum.filters, 0, 2), DType::f64) + 0.5;
  const Value rates =
      cast(iota(program, cepstrum.coefficients), DType::f64) * (std::numbers::pi / count);
  return pointwise(ScalarFn::cos, places * rates) * std::sqrt(2 / count);
}

}  // namespace

Value power_spectrogram(Value samples, int64_t window_size, int64_t stride) {
  Type{samples.dtype(), {window_size}}.check();
  const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(window_size)));
  const Value hann = cosine_window(samples.program(), window_size, true, std::array{0.5, -0.5});
  const Value frames = windows(swap_axes(samples, 0, 1), 1, {{window_size, stride}});
  const Value tapered = unsqueeze(frames * cast(hann, samples.dtype()), {3});
  const std::vector<Value> parts = unstack(dft(tapered, 2, length, true), 3);
  return parts[0] * parts[0] + parts[1] * parts[1];
}

Value mfcc(Value power, const Cepstrum& cepstrum) {
  constexpr double least_energy = 1e-12;
  Program& program = power.program();
  const Value filters = cast(mel_filters(program, power.dim(-1), cepstrum), power.dtype());
  const Value energies = log(maximum(matmul(sqrt(power), filters), least_energy));
  return matmul(energies, cast(cosine_transform(program, cepstrum), power.dtype()));
}

}  // namespace foveal::ops
