#include "backends/cpu/kernels/integer_winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/integer_winograd.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/integers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE void transform_four(ShortVec* x, int step) {
  const ShortVec first = x[step];
  const ShortVec second = x[2 * step];
  x[0] -= second;
  x[step] = first + second;
  x[2 * step] = second - first;
  x[3 * step] = first - x[3 * step];
}

void transform_byte_tile(const Image<const uint8_t>& input, bool is_signed, int32_t zero,
                         int64_t top, int64_t left, int16_t* points, int64_t point_stride) {
  const hn::Rebind<uint8_t, decltype(shorts)> narrow;
  const uint8_t* pixels[integer_winograd_points];
  for (int i = 0; i < integer_winograd_points; ++i) {
    const int64_t y = top + i / 4;
    const int64_t x = left + i % 4;
    pixels[i] =
        y >= 0 && y < input.height && x >= 0 && x < input.width ? input.pixel(y, x) : nullptr;
  }
  const auto flip = hn::Set(narrow, is_signed ? 128 : 0);
  const ShortVec centre = hn::Set(shorts, zero);
  const auto transform = [&](int64_t at, int64_t count) FOVEAL_INLINE {
    ShortVec x[integer_winograd_points];
    FOVEAL_UNROLL
    for (int i = 0; i < integer_winograd_points; ++i) {
      x[i] = hn::Zero(shorts);
      if (HWY_LIKELY(pixels[i] != nullptr))
        x[i] =
            hn::PromoteTo(shorts, hn::Xor(load_some_bytes(narrow, pixels[i] + at, count), flip)) -
            centre;
    }
    FOVEAL_UNROLL
    for (int i = 0; i < 4; ++i) transform_four(x + i, 4);
    FOVEAL_UNROLL
    for (int i = 0; i < 4; ++i) transform_four(x + 4 * i, 1);
    FOVEAL_UNROLL
    for (int i = 0; i < integer_winograd_points; ++i)
      hn::StoreU(x[i], shorts, points + i * point_stride + at);
  };
  int64_t at = 0;
  for (; at + short_lanes <= input.channels; at += short_lanes) transform(at, short_lanes);
  if (at < input.channels) transform(at, input.channels - at);
}

void transform_sum_tile(const int32_t* points, int64_t point_stride, const int32_t* bias,
                        int64_t channels, int32_t* sums, int64_t stride) {
  for_each_vector(channels, [&](int64_t at, auto part) FOVEAL_INLINE {
    IntVec rows[2][4];
    FOVEAL_UNROLL
    for (int x = 0; x < 4; ++x) {
      const auto point = [&](int y) FOVEAL_INLINE {
        return load_ints(points + (4 * y + x) * point_stride + at, part);
      };
      rows[0][x] = point(0) + point(1) + point(2);
      rows[1][x] = point(1) - point(2) - point(3);
    }
    const IntVec start = bias != nullptr ? load_ints(bias + at, part) : hn::Zero(ints);
    FOVEAL_UNROLL
    for (int y = 0; y < 2; ++y) {
      const IntVec* row = rows[y];
      int32_t* target = sums + 2 * y * stride + at;
      hn::StoreU(hn::ShiftRight<2>(row[0] + row[1] + row[2]) + start, ints, target);
      hn::StoreU(hn::ShiftRight<2>(row[1] - row[2] - row[3]) + start, ints, target + stride);
    }
  });
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void transform_byte_tile(const Image<const uint8_t>& input, bool is_signed, int32_t zero,
                         int64_t top, int64_t left, int16_t* points, int64_t point_stride) {
  FOVEAL_DISPATCH(transform_byte_tile)(input, is_signed, zero, top, left, points, point_stride);
}

void transform_sum_tile(const int32_t* points, int64_t point_stride, const int32_t* bias,
                        int64_t channels, int32_t* sums, int64_t stride) {
  FOVEAL_DISPATCH(transform_sum_tile)(points, point_stride, bias, channels, sums, stride);
}

}  // namespace foveal::cpu
#endif
