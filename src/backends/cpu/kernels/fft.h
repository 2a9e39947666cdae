#pragma once

#include <complex>
#include <span>

namespace foveal::cpu {

/// Transforms one signal in each lane of [n, 2, lanes], given the n powers of its root of unity.
/// `data` and `spare` have the same size, and the result is in the one that is returned.
const float* fft_lanes(std::span<const std::complex<float>> roots, float* data, float* spare);

/// From the n bins of real signals whose pairs were taken as complex numbers, to their own n + 1.
/// `roots` are the first n + 1 of the 2n roots of unity.
void untangle_real_lanes(std::span<const std::complex<float>> roots, const float* tangled,
                         float* bins);

}  // namespace foveal::cpu
