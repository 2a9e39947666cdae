#pragma once

#include <span>

#include "ir/primitives.h"

/// Fourier transforms and their windows. The last axis of a signal or spectrum holds a real number,
/// or the real and imaginary parts of a complex one.
namespace foveal::ops {

/// The bins [..., n / 2 + 1, 2] of real signals [..., n] of even length.
struct RealFft final : Composite {
  std::string_view name() const override { return "real fft"; }
  Fingerprint settings() const override { return 0; }
  std::vector<Value> decompose(std::span<const Value> operands) const override;
};

/// The spectrum along `axis`, which is first cut or filled with zeros to `length`. If `one_sided`,
/// only its first length / 2 + 1 bins.
Value dft(Value signal, int64_t axis, int64_t length, bool one_sided);
/// Undoes `dft`. From a one-sided spectrum it gives a real signal.
Value inverse_dft(Value spectrum, int64_t axis, int64_t length, bool one_sided);

/// `x`, or if its type is complex its numbers as pairs along a new last axis.
Value as_pairs(Value x);

/// [B, frames, bins, 2]: the spectra of frames of [B, samples, 1 or 2] that start `step` apart.
/// `window` is optional.
Value stft(Value signal, int64_t step, int64_t frame_length, Value window, bool one_sided);

/// float64: the sum over k of coefficients[k] * cos(2 pi k n / N), where N is `size` if `periodic`
/// and otherwise one less.
Value cosine_window(Program& program, int64_t size, bool periodic,
                    std::span<const double> coefficients);

}  // namespace foveal::ops
