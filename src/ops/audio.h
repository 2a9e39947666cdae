#pragma once

#include "ir/primitives.h"

/// The features of speech models.
namespace foveal::ops {

/// [channels, frames, bins] from [samples, channels]: the squared magnitudes of Hann-windowed
/// frames, each filled with zeros to a power of two.
Value power_spectrogram(Value samples, int64_t window_size, int64_t stride);

struct MelBands {
  int64_t count;
  int64_t dft_length;
  int64_t sample_rate;
  double low_hertz;
  double high_hertz;
};
/// float64 [dft_length / 2 + 1, count]: triangles of height 1 whose corners lie on whole bins.
Value mel_weights(Program& program, const MelBands& bands);

struct Cepstrum {
  double sample_rate;
  double low_hertz;
  double high_hertz;
  int64_t filters;
  int64_t coefficients;
};
/// Mel-frequency cepstral coefficients, in place of the last axis of a power spectrogram.
Value mfcc(Value power, const Cepstrum& cepstrum);

}  // namespace foveal::ops
