#include "backends/cpu/kernels/machine.h"

#include <hwy/cache_control.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/machine.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"
#include "backends/cpu/kernels/narrow-inl.h"

// Macros, since as many lambdas would take several times as long to compile.
#define FOVEAL_EACH(stride, statement) \
  FOVEAL_UNROLL for (int i = 0; i < chunk_vectors; i += (stride)) statement
#define FOVEAL_CASE(name, result) \
  case Opcode::name: FOVEAL_EACH(1, x[i] = (result)); continue

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

constexpr int chunk_vectors = chunk_vectors_for(lanes);

/// The chunk of a stream that the machine has come to.
template <class Lane>
class Chunk {
 public:
  HWY_INLINE Chunk(const Stream& stream, int64_t at) : data_(stream.data + at * stream.step) {}

  template <class T = Lane>
  HWY_INLINE T* vector(int index) const {
    return reinterpret_cast<T*>(data_) + index * (byte_lanes / sizeof(Lane));
  }
  HWY_INLINE auto operator[](int index) const {
    return hn::LoadU(hn::ScalableTag<Lane>(), vector(index));
  }
  HWY_INLINE Vec real(int index) const { return load(vector<float>(index)); }

 private:
  std::byte* data_;
};

HWY_INLINE Vec real(IntVec bits) { return hn::BitCast(floats, bits); }
HWY_INLINE IntVec bits(Vec x) { return hn::BitCast(ints, x); }
HWY_INLINE IntVec flags(hn::Mask<Floats> holds) {
  return hn::IfThenElseZero(hn::RebindMask(ints, holds), hn::Set(ints, 1));
}
HWY_INLINE IntVec truncated(Vec x) {
  return hn::ConvertTo(ints, hn::IfThenZeroElse(hn::IsNaN(x), x));
}

[[maybe_unused]] constexpr hn::Rebind<hwy::float16_t, Floats> halves;

HWY_INLINE void store_low_bytes(const IntVec* x, uint8_t* target) {
  const IntVec low = hn::Set(ints, 0xff);
  hn::StoreU(saturated_bytes(x[0] & low, x[1] & low, x[2] & low, x[3] & low), octets, target);
}

HWY_INLINE void store_low_halves(const IntVec* x, int16_t* target) {
  hn::StoreU(hn::ConcatEven(shorts, hn::BitCast(shorts, x[1]), hn::BitCast(shorts, x[0])), shorts,
             target);
}

template <class T>
HWY_INLINE void store_floats_as(const IntVec* x, T* target) {
  const Vec four[] = {real(x[0]), real(x[1]), real(x[2]), real(x[3])};
  store_four(four, target);
}

/// `vector(i)` gives the bytes of each of `count` vectors.
template <int count = chunk_vectors, class Vector>
HWY_INLINE void store_chunk(const Stream& stream, void* chunk, const Vector& vector) {
  auto* target = static_cast<uint8_t*>(chunk);
  if (stream.bypasses_cache) {
    FOVEAL_UNROLL
    for (int i = 0; i < count; ++i) hn::Stream(vector(i), octets, target + i * byte_lanes);
  } else {
    FOVEAL_UNROLL
    for (int i = 0; i < count; ++i) hn::StoreU(vector(i), octets, target + i * byte_lanes);
  }
}

#define FOVEAL_INTEGER_CASES                                                              \
  FOVEAL_CASE(load, a[i]);                                                                \
  FOVEAL_CASE(add, x[i] + a[i]);                                                          \
  FOVEAL_CASE(sub, x[i] - a[i]);                                                          \
  FOVEAL_CASE(sub_from, a[i] - x[i]);                                                     \
  FOVEAL_CASE(min, hn::Min(x[i], a[i]));                                                  \
  FOVEAL_CASE(max, hn::Max(x[i], a[i]));                                                  \
  FOVEAL_CASE(bit_and, x[i] & a[i]);                                                      \
  FOVEAL_CASE(bit_or, x[i] | a[i]);                                                       \
  FOVEAL_CASE(bit_xor, x[i] ^ a[i]);                                                      \
  FOVEAL_CASE(equal, hn::IfThenElseZero(x[i] == a[i], one));                              \
  FOVEAL_CASE(less, hn::IfThenElseZero(x[i] < a[i], one));                                \
  FOVEAL_CASE(greater, hn::IfThenElseZero(x[i] > a[i], one));                             \
  FOVEAL_CASE(less_equal, hn::IfThenZeroElse(x[i] > a[i], one));                          \
  FOVEAL_CASE(greater_equal, hn::IfThenZeroElse(x[i] < a[i], one));                       \
  FOVEAL_CASE(select, hn::IfThenElse(x[i] == none, b()[i], a[i]));                        \
  FOVEAL_CASE(keep_if, hn::IfThenElse(a[i] == none, b()[i], x[i]));                       \
  FOVEAL_CASE(replace_if, hn::IfThenElse(a[i] == none, x[i], b()[i]));                    \
  case Opcode::prefetch:                                                                  \
    for (int64_t line = 0; line < code.b; ++line) prefetch_ahead(a.vector(0), 64 * line); \
    continue;                                                                             \
  case Opcode::store:                                                                     \
    store_chunk(streams[code.a], a.vector(0),                                             \
                [&](int i) FOVEAL_INLINE { return hn::BitCast(octets, x[i]); });          \
    continue

void run_on_bytes(const Code* codes, const Stream* streams, int64_t count) {
  const ByteVec none = hn::Zero(octets);
  auto one = hn::Set(octets, 1);
  ByteVec x[chunk_vectors];
  FOVEAL_EACH(1, x[i] = none);
  int64_t at = 0;
  for (const Code* next = codes;;) {
    const Code& code = *next++;
    const Chunk<uint8_t> a(streams[code.a], at);
    const auto b = [&]() FOVEAL_INLINE { return Chunk<uint8_t>(streams[code.b], at); };
    switch (code.opcode) {
      FOVEAL_INTEGER_CASES;
      FOVEAL_CASE(add_saturated, hn::SaturatedAdd(x[i], a[i]));
      FOVEAL_CASE(sub_saturated, hn::SaturatedSub(x[i], a[i]));
      FOVEAL_CASE(sub_from_saturated, hn::SaturatedSub(a[i], x[i]));
      FOVEAL_CASE(mark_less, hn::IfThenElseZero(x[i] < a[i], b()[0]));
      FOVEAL_CASE(mark_greater, hn::IfThenElseZero(x[i] > a[i], b()[0]));
      FOVEAL_CASE(distance, hn::Max(x[i], a[i]) - hn::Min(x[i], a[i]));
      default:
        at += chunk_vectors * byte_lanes;
        if (at >= count) return;
        next = codes;
    }
  }
}

void run_on_words(const Code* codes, const Stream* streams, int64_t count) {
  constexpr hn::RebindToUnsigned<Ints> naturals;
  const IntVec none = hn::Zero(ints);
  auto one = hn::Set(ints, 1);
  IntVec x[chunk_vectors];
  FOVEAL_EACH(1, x[i] = none);
  int64_t at = 0;
  for (const Code* next = codes;;) {
    const Code& code = *next++;
    const Chunk<int32_t> a(streams[code.a], at);
    const auto b = [&]() FOVEAL_INLINE { return Chunk<int32_t>(streams[code.b], at); };
    const auto c = [&]() FOVEAL_INLINE { return Chunk<int32_t>(streams[code.c], at); };
    switch (code.opcode) {
      FOVEAL_INTEGER_CASES;
      FOVEAL_CASE(mul, x[i] * a[i]);
      FOVEAL_CASE(abs, hn::Abs(x[i]));
      FOVEAL_CASE(shift_left, hn::ShiftLeftSame(x[i], code.b));
      FOVEAL_CASE(shift_right, hn::ShiftRightSame(x[i], code.b));
      FOVEAL_CASE(shift_right_unsigned,
                  hn::BitCast(ints, hn::ShiftRightSame(hn::BitCast(naturals, x[i]), code.b)));
      FOVEAL_CASE(load_u8, load_as_ints(a.vector<uint8_t>(i)));
      FOVEAL_CASE(load_i8, load_as_ints(a.vector<int8_t>(i)));
      FOVEAL_CASE(load_u16, load_as_ints(a.vector<uint16_t>(i)));
      FOVEAL_CASE(load_i16, load_as_ints(a.vector<int16_t>(i)));
      FOVEAL_CASE(load_u8_as_float, bits(load_as_floats(a.vector<uint8_t>(i))));
      FOVEAL_CASE(to_float, bits(hn::ConvertTo(floats, x[i])));
      FOVEAL_CASE(truncate, truncated(real(x[i])));
      FOVEAL_CASE(add_floats, bits(real(x[i]) + a.real(i)));
      FOVEAL_CASE(sub_floats, bits(real(x[i]) - a.real(i)));
      FOVEAL_CASE(sub_from_floats, bits(a.real(i) - real(x[i])));
      FOVEAL_CASE(mul_floats, bits(real(x[i]) * a.real(i)));
      FOVEAL_CASE(square_floats, bits(real(x[i]) * real(x[i])));
      FOVEAL_CASE(div_floats, bits(real(x[i]) / a.real(i)));
      FOVEAL_CASE(div_into_floats, bits(a.real(i) / real(x[i])));
      FOVEAL_CASE(min_floats, bits(minimum(real(x[i]), a.real(i))));
      FOVEAL_CASE(max_floats, bits(maximum(real(x[i]), a.real(i))));
      FOVEAL_CASE(at_most, bits(at_most(real(x[i]), a.real(0))));
      FOVEAL_CASE(at_least, bits(at_least(real(x[i]), a.real(0))));
      FOVEAL_CASE(scale, bits(real(x[i]) * a.real(0)));
      FOVEAL_CASE(offset, bits(real(x[i]) + a.real(0)));
      FOVEAL_CASE(add_scaled_u8,
                  bits(real(x[i]) + load_as_floats(a.vector<uint8_t>(i)) * b().real(0)));
      FOVEAL_CASE(scale_negatives,
                  bits(hn::IfThenElse(real(x[i]) < zero(), real(x[i]) * a.real(i), real(x[i]))));
      FOVEAL_CASE(floor, bits(hn::Floor(real(x[i]))));
      FOVEAL_CASE(round, bits(hn::Round(real(x[i]))));
      FOVEAL_CASE(sqrt, bits(hn::Sqrt(real(x[i]))));
      FOVEAL_CASE(equal_floats, flags(real(x[i]) == a.real(i)));
      FOVEAL_CASE(less_floats, flags(real(x[i]) < a.real(i)));
      FOVEAL_CASE(greater_floats, flags(real(x[i]) > a.real(i)));
      FOVEAL_CASE(less_equal_floats, flags(real(x[i]) <= a.real(i)));
      FOVEAL_CASE(greater_equal_floats, flags(real(x[i]) >= a.real(i)));
      FOVEAL_CASE(keep_if_less,
                  bits(hn::IfThenElse(a.real(i) < b().real(i), real(x[i]), c().real(i))));
      FOVEAL_CASE(replace_if_less,
                  bits(hn::IfThenElse(a.real(i) < b().real(i), c().real(i), real(x[i]))));
#if HWY_ARCH_ARM || HWY_TARGET <= HWY_AVX2
      FOVEAL_CASE(load_f16, bits(load_as_floats(a.vector<hwy::float16_t>(i))));
      FOVEAL_CASE(round_to_f16, bits(hn::PromoteTo(floats, hn::DemoteTo(halves, real(x[i])))));
      case Opcode::store_f16:
        FOVEAL_EACH(4, store_floats_as(x + i, a.vector<hwy::float16_t>(i)));
        continue;
#endif
      case Opcode::store_8: FOVEAL_EACH(4, store_low_bytes(x + i, a.vector<uint8_t>(i))); continue;
      case Opcode::store_16:
        FOVEAL_EACH(2, store_low_halves(x + i, a.vector<int16_t>(i)));
        continue;
      case Opcode::store_rounded_u8:
        store_chunk<chunk_vectors / 4>(streams[code.a], a.vector(0), [&](int i) FOVEAL_INLINE {
          const Vec four[] = {real(x[4 * i]), real(x[4 * i + 1]), real(x[4 * i + 2]),
                              real(x[4 * i + 3])};
          return rounded_bytes(four);
        });
        continue;
      default:
        at += chunk_vectors * lanes;
        if (at >= count) return;
        next = codes;
    }
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void finish_bypassing_stores() { hwy::FlushStream(); }

Machine machine_for(int64_t lane_bytes) {
  return lane_bytes == 1 ? FOVEAL_DISPATCH(run_on_bytes) : FOVEAL_DISPATCH(run_on_words);
}

}  // namespace foveal::cpu
#endif
