#include "backends/cpu/kernels/integers.h"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/integers.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

using Fn = ScalarFn;

/// Those that may overflow get unsigned integers.
template <Fn fn, class T>
HWY_INLINE auto apply(T a, T b) {
  constexpr unsigned width = 8 * sizeof(T);
  if constexpr (fn == Fn::add) return static_cast<T>(a + b);
  if constexpr (fn == Fn::sub) return static_cast<T>(a - b);
  if constexpr (fn == Fn::mul) return static_cast<T>(a * b);
  if constexpr (fn == Fn::min) return a < b ? a : b;
  if constexpr (fn == Fn::max) return a > b ? a : b;
  if constexpr (fn == Fn::bit_and) return static_cast<T>(a & b);
  if constexpr (fn == Fn::bit_or) return static_cast<T>(a | b);
  if constexpr (fn == Fn::bit_xor) return static_cast<T>(a ^ b);
  if constexpr (fn == Fn::equal) return static_cast<uint8_t>(a == b);
  if constexpr (fn == Fn::less) return static_cast<uint8_t>(a < b);
  if constexpr (fn == Fn::less_equal) return static_cast<uint8_t>(a <= b);
  if constexpr (fn == Fn::shift_left || fn == Fn::shift_right) {
    const auto count = static_cast<std::make_unsigned_t<T>>(b);
    const auto most = static_cast<T>(count < width ? count : width - 1);
    const T kept = std::is_signed_v<T> || count < width ? a : 0;
    return static_cast<T>(fn == Fn::shift_left ? kept << most : kept >> most);
  }
  if constexpr (fn == Fn::div || fn == Fn::rem) {
    // Doubles divide int32 exactly enough. Only the lowest over -1 would not fit the result.
    const T divisor = b == 0 || b == -1 ? 1 : b;
    const auto quotient = static_cast<T>(static_cast<double>(a) / static_cast<double>(divisor));
    if constexpr (fn == Fn::rem) return a - quotient * divisor;
    return static_cast<T>(static_cast<uint32_t>(quotient) *
                          static_cast<uint32_t>(b == divisor ? 1 : b));
  }
}

template <Fn fn, class T>
void binary(const void* const* operands, void* result, int64_t count) {
  const auto* a = static_cast<const T*>(operands[0]);
  const auto* b = static_cast<const T*>(operands[1]);
  auto* y = static_cast<decltype(apply<fn>(*a, *b))*>(result);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) y[i] = apply<fn>(a[i], b[i]);
}

[[maybe_unused]] void select_64(const void* const* operands, void* result, int64_t count) {
  const auto* condition = static_cast<const uint8_t*>(operands[0]);
  const auto* a = static_cast<const uint64_t*>(operands[1]);
  const auto* b = static_cast<const uint64_t*>(operands[2]);
  auto* y = static_cast<uint64_t*>(result);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t yes = a[i];
    const uint64_t no = b[i];
    y[i] = condition[i] != 0 ? yes : no;
  }
}

template <class T, Fn... fns>
ScalarLoop one_of(Fn fn) {
  ScalarLoop loop = nullptr;
  ((loop = fn == fns ? binary<fns, T> : loop), ...);
  return loop;
}

/// Routines do most of the work on 32 bits and fewer; this is the rest, and what reductions need.
ScalarLoop integer_loop(Fn fn, DType dtype) {
  if constexpr (lanes > 4) {
    using enum ScalarFn;
    if (fn == select) return size_of(dtype) == 8 ? select_64 : nullptr;
    ScalarLoop loop = nullptr;
    if (dtype == DType::u8 || dtype == DType::boolean) loop = one_of<uint8_t, min, max>(fn);
    if (dtype == DType::i8) loop = one_of<int8_t, min, max>(fn);
    if (dtype == DType::i32) loop = one_of<int32_t, min, max, div, rem, shift_right>(fn);
    if (dtype == DType::i64) loop = one_of<int64_t, min, max, less, less_equal, shift_right>(fn);
    if (dtype == DType::u32) loop = one_of<uint32_t, less, shift_right>(fn);
    if (dtype == DType::u64) loop = one_of<uint64_t, less, shift_right>(fn);
    if (dtype == DType::f64) return one_of<double, add, sub, mul, less>(fn);
    if (loop != nullptr || !is_integer(dtype)) return loop;
    if (size_of(dtype) == 4) return one_of<uint32_t, add, shift_left>(fn);
    if (size_of(dtype) == 8)
      return one_of<uint64_t, add, sub, mul, bit_and, bit_or, bit_xor, shift_left, equal>(fn);
  }
  return nullptr;
}

template <class From, class To>
void cast(const void* const* operands, void* result, int64_t count) {
  const auto* x = static_cast<const From*>(operands[0]);
  auto* y = static_cast<To*>(result);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) y[i] = static_cast<To>(+x[i]);
}

template <class From, class... To>
ScalarLoop cast_to_one_of(DType to) {
  // Wrapping gives the same bits for either sign.
  const auto is = [to](DType other) {
    return is_integer(to) ? is_integer(other) && size_of(other) == size_of(to) : other == to;
  };
  ScalarLoop loop = nullptr;
  ((loop = is(dtype_of<To>) ? cast<From, To> : loop), ...);
  return loop;
}

ScalarLoop integer_cast(DType from, DType to) {
  if constexpr (lanes > 4) {
    if (info(to).compute != to) return nullptr;
    switch (from) {
      case DType::boolean:
      case DType::u8: return cast_to_one_of<uint8_t, int64_t>(to);
      case DType::i8: return cast_to_one_of<int8_t, int64_t>(to);
      case DType::i32: return cast_to_one_of<int32_t, int64_t, double>(to);
      case DType::u32: return cast_to_one_of<uint32_t, int64_t, float>(to);
      case DType::i64: return cast_to_one_of<int64_t, uint8_t, int32_t, float, double>(to);
      case DType::u64: return cast_to_one_of<uint64_t, int32_t, float>(to);
      case DType::f32: return cast_to_one_of<float, double>(to);
      case DType::f64: return cast_to_one_of<double, float>(to);
      default: break;
    }
  }
  return nullptr;
}

template <Fn fn, class T>
void reduce(const void* input, void* output, int64_t rows, int64_t columns) {
  const auto* x = static_cast<const T*>(input);
  for (int64_t row = 0; row < rows; ++row, x += columns) {
    T total = fn == Fn::add ? 0 : x[0];
    for (int64_t i = 0; i < columns; ++i) total = apply<fn>(total, x[i]);
    static_cast<T*>(output)[row] = total;
  }
}

template <class T>
RowsReducer extreme(Fn fn) {
  return fn == Fn::min ? reduce<Fn::min, T> : reduce<Fn::max, T>;
}

RowsReducer integer_reducer(Fn fn, DType dtype) {
  if (fn == Fn::add && is_integer(dtype) && size_of(dtype) >= 4)
    return size_of(dtype) == 4 ? reduce<Fn::add, uint32_t> : reduce<Fn::add, uint64_t>;
  if (fn != Fn::min && fn != Fn::max) return nullptr;
  switch (dtype) {
    case DType::boolean:
    case DType::u8: return extreme<uint8_t>(fn);
    case DType::i8: return extreme<int8_t>(fn);
    case DType::i32: return extreme<int32_t>(fn);
    default: return nullptr;
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

ScalarLoop integer_loop(ScalarFn fn, DType dtype) {
  return FOVEAL_DISPATCH(integer_loop)(fn, dtype);
}

ScalarLoop integer_cast(DType from, DType to) { return FOVEAL_DISPATCH(integer_cast)(from, to); }

RowsReducer integer_reducer(ScalarFn fn, DType dtype) {
  return FOVEAL_DISPATCH(integer_reducer)(fn, dtype);
}

}  // namespace foveal::cpu
#endif
