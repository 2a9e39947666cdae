#include "backends/cpu/kernels/fft.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/fft.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

struct Complex {
  Vec re, im;
};

HWY_INLINE Complex read(const float* data, int64_t index) {
  return {load(data + 2 * index * lanes), load(data + (2 * index + 1) * lanes)};
}
HWY_INLINE void write(const Complex& z, float* data, int64_t index) {
  store(z.re, data + 2 * index * lanes);
  store(z.im, data + (2 * index + 1) * lanes);
}
HWY_INLINE Complex plus(const Complex& a, const Complex& b) { return {a.re + b.re, a.im + b.im}; }
HWY_INLINE Complex minus(const Complex& a, const Complex& b) { return {a.re - b.re, a.im - b.im}; }
HWY_INLINE Complex times(const Complex& z, std::complex<float> w) {
  const Vec re = splat(w.real());
  const Vec im = splat(w.imag());
  return {hn::NegMulAdd(z.im, im, z.re * re), hn::MulAdd(z.re, im, z.im * re)};
}

/// Stockham's form, which needs no reordering: each pass splits every transform that is left into
/// `radix` shorter ones, of which there are then `ways` side by side.
const float* fft_lanes(std::span<const std::complex<float>> roots, float* from, float* to) {
  const int64_t n = std::ssize(roots);
  for (int64_t ways = 1, radix = 4; ways < n; ways *= radix, std::swap(from, to)) {
    for (radix = n / ways % 4 == 0 ? 4 : 2; n / ways % radix != 0;) ++radix;
    const int64_t part = n / radix;
    for (int64_t start = 0; start < part; start += ways) {
      for (int64_t i = start, out = start * radix; i < start + ways; ++i, ++out) {
        if (radix == 4) {
          const Complex a = read(from, i);
          const Complex b = read(from, i + part);
          const Complex c = read(from, i + 2 * part);
          const Complex d = read(from, i + 3 * part);
          const Vec sign = splat(roots[part].imag());
          const Complex turned{(d.im - b.im) * sign, (b.re - d.re) * sign};
          write(plus(plus(a, c), plus(b, d)), to, out);
          write(times(plus(minus(a, c), turned), roots[start]), to, out + ways);
          write(times(minus(plus(a, c), plus(b, d)), roots[2 * start]), to, out + 2 * ways);
          write(times(minus(minus(a, c), turned), roots[3 * start]), to, out + 3 * ways);
          continue;
        }
        for (int64_t k = 0; k < radix; ++k) {
          Complex sum = read(from, i);
          for (int64_t j = 1, power = k; j < radix;
               ++j, power += power + k < radix ? k : k - radix) {
            sum = plus(sum, times(read(from, i + j * part), roots[power * part]));
          }
          write(times(sum, roots[k * start]), to, out + k * ways);
        }
      }
    }
  }
  return from;
}

void untangle_real_lanes(std::span<const std::complex<float>> roots, const float* tangled,
                         float* bins) {
  const int64_t n = std::ssize(roots) - 1;
  const Complex first = read(tangled, 0);
  write({first.re + first.im, zero()}, bins, 0);
  write({first.re - first.im, zero()}, bins, n);
  for (int64_t k = 1; k < n; ++k) {
    const Complex a = read(tangled, k);
    const Complex b = read(tangled, n - k);
    const Complex evens{(a.re + b.re) * splat(0.5F), (a.im - b.im) * splat(0.5F)};
    write(plus(evens, times({a.im + b.im, b.re - a.re}, roots[k] * 0.5F)), bins, k);
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

const float* fft_lanes(std::span<const std::complex<float>> roots, float* data, float* spare) {
  return FOVEAL_DISPATCH(fft_lanes)(roots, data, spare);
}

void untangle_real_lanes(std::span<const std::complex<float>> roots, const float* tangled,
                         float* bins) {
  FOVEAL_DISPATCH(untangle_real_lanes)(roots, tangled, bins);
}

}  // namespace foveal::cpu
#endif
