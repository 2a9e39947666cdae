#include "backends/cpu/kernels/integer_epilogue.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/integer_epilogue.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/integers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

/// Reads bytes as their steps from the zero point.
class StepReader {
 public:
  HWY_INLINE explicit StepReader(const ops::Levels& levels)
      : flip_(hn::Set(ints, levels.dtype == DType::i8 ? 128 : 0)),
        zero_(hn::Set(ints, levels.zero) + flip_) {}

  HWY_INLINE IntVec operator()(IntVec bytes) const { return hn::Xor(bytes, flip_) - zero_; }

 private:
  IntVec flip_, zero_;
};

class ByteAdder {
 public:
  HWY_INLINE explicit ByteAdder(const ByteSum& sum)
      : read_b_(sum.b),
        rescaler_(sum.result),
        a_weight_(splat(sum.a_weight)),
        b_weight_(splat(sum.b_weight)),
        scale_(splat(sum.scale)) {}

  HWY_INLINE IntVec operator()(IntVec a_steps, IntVec b) const {
    const Vec b_term = hn::ConvertTo(floats, read_b_(b)) * b_weight_;
    return rescaler_(hn::MulAdd(hn::ConvertTo(floats, a_steps), a_weight_, b_term), scale_);
  }

 private:
  StepReader read_b_;
  Rescaler rescaler_;
  Vec a_weight_, b_weight_, scale_;
};

template <bool adds>
void finish_bytes(const IntegerEpilogue& epilogue, Pixels<const int32_t> sums, int64_t pixels,
                  int64_t channels, Pixels<std::byte> output) {
  const Rescaler rescaler(epilogue.levels);
  const ByteAdder adder(epilogue.sum.value_or(ByteSum{}));
  const float* scales = epilogue.scales;
  const Pixels<const uint8_t> addend{epilogue.addend, epilogue.addend_stride};
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for_each_vector(channels, [&](int64_t at, auto part) FOVEAL_INLINE {
      const Vec sum = hn::ConvertTo(floats, load_ints(sums.row(pixel) + at, part));
      const Vec scale = part.load(scales + at);
      part.store_bytes(
          adds ? adder(rescaler.steps(sum, scale), part.load_bytes(addend.row(pixel) + at))
               : rescaler(sum, scale),
          reinterpret_cast<uint8_t*>(output.row(pixel)) + at);
    });
  }
}

/// (a * b + addend) >> 31, by way of 64 bits.
HWY_INLINE auto high_products(IntVec a, IntVec b, IntVec addend) {
  const hn::RebindToUnsigned<Ints> sizes;
  const hn::Repartition<uint64_t, Ints> wide;
  const auto odd = [&](IntVec x) FOVEAL_INLINE {
    return hn::BitCast(ints, hn::ShiftRight<32>(hn::BitCast(wide, x)));
  };
  const auto of_even = [&](IntVec x, IntVec y, IntVec z) FOVEAL_INLINE {
    return hn::MulEven(hn::BitCast(sizes, x), hn::BitCast(sizes, y)) +
           hn::And(hn::BitCast(wide, z), hn::Set(wide, UINT32_MAX));
  };
  return hn::OddEven(hn::BitCast(sizes, hn::ShiftLeft<1>(of_even(odd(a), odd(b), odd(addend)))),
                     hn::BitCast(sizes, hn::ShiftRight<31>(of_even(a, b, addend))));
}

/// Both ways end in a shift whose ties go away from zero, so it is done on the magnitude.
template <ops::TfliteRounding rounding>
void finish_tflite(const IntegerEpilogue& epilogue, Pixels<const int32_t> sums, int64_t pixels,
                   int64_t channels, Pixels<std::byte> output) {
  const hn::RebindToUnsigned<Ints> sizes;
  const ops::Levels levels = epilogue.levels;
  const IntVec low = hn::Set(ints, levels.low);
  const IntVec high = hn::Set(ints, levels.high);
  const IntVec zero = hn::Set(ints, levels.zero);
  for_each_vector(channels, [&](int64_t at, auto part) HWY_ATTR {
    const IntVec mantissas = load_ints(epilogue.mantissas + at, part);
    const auto shifts = hn::BitCast(sizes, hn::Neg(load_ints(epilogue.exponents + at, part)));
    const auto halves = hn::ShiftRight<1>(hn::Set(sizes, 1) << shifts);
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const IntVec sum = load_ints(sums.row(pixel) + at, part);
      const IntVec sign = hn::ShiftRight<31>(sum);
      // The first of two roundings takes ties upwards.
      const IntVec half =
          rounding == ops::TfliteRounding::twice ? hn::Set(ints, 1 << 30) + sign : hn::Zero(ints);
      const auto size = high_products(hn::Xor(sum, sign) - sign, mantissas, half);
      const IntVec level =
          hn::Xor(hn::BitCast(ints, (size + halves) >> shifts), sign) - sign + zero;
      part.store_bytes(hn::Min(hn::Max(level, low), high),
                       reinterpret_cast<uint8_t*>(output.row(pixel)) + at);
    }
  });
}

void finish_floats(const IntegerEpilogue& epilogue, Pixels<const int32_t> sums, int64_t pixels,
                   int64_t channels, Pixels<float> output) {
  const Epilogue rest = epilogue.of_floats;
  const float* scales = epilogue.scales;
  for (int64_t pixel = 0; pixel < pixels; ++pixel, sums.data += sums.stride) {
    for_each_vector(channels, [&](int64_t at, auto part) HWY_ATTR {
      Vec y = hn::ConvertTo(floats, load_ints(sums.data + at, part)) * part.load(scales + at);
      if (rest.bias != nullptr) y += part.load(rest.bias + at);
      if (rest.residual != nullptr)
        y += part.load(rest.residual + pixel * rest.residual_stride + at);
      part.store(at_most(at_least(y, splat(rest.low)), splat(rest.high)),
                 output.data + pixel * output.stride + at);
    });
  }
  if (rest.has_activation()) cpu::activate(rest, output.data, pixels, output.stride, channels);
}

void finish_sums(const IntegerEpilogue& epilogue, Pixels<const int32_t> sums, int64_t pixels,
                 int64_t channels, Pixels<std::byte> output) {
  if (epilogue.dtype == DType::i32) {
    for (int64_t i = 0; i < pixels; ++i)
      std::memcpy(output.data + i * output.stride, sums.data + i * sums.stride, channels * 4);
  } else if (epilogue.dtype == DType::f32) {
    finish_floats(epilogue, sums, pixels, channels,
                  {reinterpret_cast<float*>(output.data), output.stride / size_of(DType::f32)});
  } else if (epilogue.rounding == ops::TfliteRounding::twice) {
    finish_tflite<ops::TfliteRounding::twice>(epilogue, sums, pixels, channels, output);
  } else if (epilogue.rounding) {
    finish_tflite<ops::TfliteRounding::once>(epilogue, sums, pixels, channels, output);
  } else {
    (epilogue.sum ? finish_bytes<true> : finish_bytes<false>)(epilogue, sums, pixels, channels,
                                                              output);
  }
}

void add_bytes(const ByteSum& sum, Pixels<const uint8_t> a, Pixels<const uint8_t> b, int64_t pixels,
               int64_t channels, Pixels<uint8_t> output) {
  if (a.stride == channels && b.stride == channels && output.stride == channels)
    channels *= std::exchange(pixels, 1);
  const StepReader read_a(sum.a);
  const ByteAdder adder(sum);
  for (; pixels > 0;
       --pixels, a.data += a.stride, b.data += b.stride, output.data += output.stride) {
    for_each_vector(channels, [&](int64_t at, auto part) HWY_ATTR {
      part.store_bytes(adder(read_a(part.load_bytes(a.data + at)), part.load_bytes(b.data + at)),
                       output.data + at);
    });
  }
}

template <class Unit>
void to_units_of(const uint8_t* bytes, int64_t count, uint8_t flip, Unit* units) {
  const hn::ScalableTag<Unit> wide;
  const hn::Rebind<uint8_t, decltype(wide)> narrow;
  constexpr int64_t step = hn::MaxLanes(wide);
  int64_t at = 0;
  for (; at + step <= count; at += step) {
    const auto x = hn::Xor(hn::LoadU(narrow, bytes + at), hn::Set(narrow, flip));
    if constexpr (sizeof(Unit) == 1) {
      hn::StoreU(x, wide, units + at);
    } else {
      hn::StoreU(hn::PromoteTo(wide, x), wide, units + at);
    }
  }
  for (; at < count; ++at) units[at] = bytes[at] ^ flip;
}

void to_units(const uint8_t* bytes, int64_t count, bool flips, int64_t unit_bytes,
              std::byte* units) {
  const uint8_t flip = flips ? 128 : 0;
  unit_bytes == 1 ? to_units_of(bytes, count, flip, reinterpret_cast<uint8_t*>(units))
                  : to_units_of(bytes, count, flip, reinterpret_cast<int16_t*>(units));
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void finish_sums(const IntegerEpilogue& epilogue, Pixels<const int32_t> sums, int64_t pixels,
                 int64_t channels, Pixels<std::byte> output) {
  FOVEAL_DISPATCH(finish_sums)(epilogue, sums, pixels, channels, output);
}

void add_bytes(const ByteSum& sum, Pixels<const uint8_t> a, Pixels<const uint8_t> b, int64_t pixels,
               int64_t channels, Pixels<uint8_t> output) {
  FOVEAL_DISPATCH(add_bytes)(sum, a, b, pixels, channels, output);
}

void to_units(const uint8_t* bytes, int64_t count, bool flips, int64_t unit_bytes,
              std::byte* units) {
  FOVEAL_DISPATCH(to_units)(bytes, count, flips, unit_bytes, units);
}

}  // namespace foveal::cpu
#endif
