#pragma once

#include <complex>
#include <span>

namespace foveal::cpu {

/// Transforms one signal in each lane of [n, 2, lanes], given the n powers of its root of unity.
/// `data` and `spare` have the same size, and the result is in the one that is returned.
const float* fft_lanes(std::span<const std::complex<float>> roots, float* data, float* spare);

}  // namespace foveal::cpu
