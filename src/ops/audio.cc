#include "ops/audio.h"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/arithmetic.h"
#include "ops/linear.h"
#include "ops/movement.h"
#include "ops/signal.h"

namespace foveal::ops {
namespace {

constexpr double knee_hertz = 700;

/// Up to a constant factor.
double mel_of(double hertz) { return std::log1p(hertz / knee_hertz); }

/// float64 [bins, filters]: triangles whose corners are evenly spaced in mel.
Value mel_filters(Program& program, int64_t bins, const Cepstrum& cepstrum) {
  const double bin_hertz = cepstrum.sample_rate / 2 / static_cast<double>(bins - 1);
  const double low = mel_of(cepstrum.low_hertz);
  const double spacing =
      (mel_of(cepstrum.high_hertz) - low) / (static_cast<double>(cepstrum.filters) + 1);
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

Value mel_weights(Program& program, const MelBands& bands) {
  require(bands.count >= 0 && bands.sample_rate > 0 && bands.low_hertz >= 0 &&
              bands.high_hertz >= bands.low_hertz,
          "cannot fit {} bands from {} to {} Hz at a sample rate of {}", bands.count,
          bands.low_hertz, bands.high_hertz, bands.sample_rate);
  require(bands.dft_length > 0, "expected a positive length to transform, got {}",
          bands.dft_length);
  const int64_t corners = checked_add(bands.count, 2);
  const double low = mel_of(bands.low_hertz);
  const double spacing = (mel_of(bands.high_hertz) - low) / static_cast<double>(corners);
  const Value hertz =
      knee_hertz *
      pointwise(ScalarFn::expm1, cast(iota(program, corners), DType::f64) * spacing + low);
  const Value places = floor(hertz * (static_cast<double>(bands.dft_length) + 1) /
                             static_cast<double>(bands.sample_rate));

  const auto corner = [&](int64_t which) { return slice(places, 0, which, which + bands.count); };
  const Value bin = cast(positions(program, bands.dft_length / 2 + 1, 0, 2), DType::f64);
  const Value width = where(bin < corner(1), corner(1) - corner(0), corner(2) - corner(1));
  return maximum(1 - abs(bin - corner(1)) / maximum(width, 1), 0);
}

Value mfcc(Value power, const Cepstrum& cepstrum) {
  constexpr double least_energy = 1e-12;
  Program& program = power.program();
  const Value filters = cast(mel_filters(program, power.dim(-1), cepstrum), power.dtype());
  const Value energies = log(maximum(matmul(sqrt(power), filters), least_energy));
  return matmul(energies, cast(cosine_transform(program, cepstrum), power.dtype()));
}

}  // namespace foveal::ops
