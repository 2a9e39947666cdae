#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/error.h"

namespace foveal {

/// Element types, numbered as in ONNX. Types of under 8 bits take a byte each, in its low bits,
/// and a string element is a `std::string_view` whose text the tensor keeps alive.
enum class DType : uint8_t {
  f32 = 1,
  u8 = 2,
  i8 = 3,
  u16 = 4,
  i16 = 5,
  i32 = 6,
  i64 = 7,
  string = 8,
  boolean = 9,
  f16 = 10,
  f64 = 11,
  u32 = 12,
  u64 = 13,
  c64 = 14,
  c128 = 15,
  bf16 = 16,
  f8e4m3fn = 17,
  f8e4m3fnuz = 18,
  f8e5m2 = 19,
  f8e5m2fnuz = 20,
  u4 = 21,
  i4 = 22,
  f4e2m1 = 23,
  f8e8m0 = 24,
  u2 = 25,
  i2 = 26,
  f6e2m3 = 27,
  f6e3m2 = 28,
};

enum class DTypeKind : uint8_t { boolean, signed_int, unsigned_int, floating, complex, string };

struct DTypeInfo {
  std::string_view name;  ///< As NumPy and ml_dtypes spell it.
  DTypeKind kind;
  int bits;
  DType compute;  ///< Arithmetic widens to this type and rounds back.
};

const DTypeInfo& info(DType dtype);
std::optional<DType> dtype_from_number(int64_t number);
std::optional<DType> dtype_from_name(std::string_view name);

inline std::string_view to_string(DType dtype) { return info(dtype).name; }
inline int64_t size_of(DType dtype) { return (info(dtype).bits + 7) / 8; }
inline bool is_float(DType dtype) { return info(dtype).kind == DTypeKind::floating; }
inline bool is_signed_int(DType dtype) { return info(dtype).kind == DTypeKind::signed_int; }
inline bool is_integer(DType dtype) {
  return is_signed_int(dtype) || info(dtype).kind == DTypeKind::unsigned_int;
}

/// The finite range of a numeric type.
double lowest_value(DType dtype);
double highest_value(DType dtype);

template <class T>
inline constexpr DType dtype_of = DType::string;
template <>
inline constexpr DType dtype_of<bool> = DType::boolean;
template <>
inline constexpr DType dtype_of<float> = DType::f32;
template <>
inline constexpr DType dtype_of<double> = DType::f64;
template <>
inline constexpr DType dtype_of<int8_t> = DType::i8;
template <>
inline constexpr DType dtype_of<int16_t> = DType::i16;
template <>
inline constexpr DType dtype_of<int32_t> = DType::i32;
template <>
inline constexpr DType dtype_of<int64_t> = DType::i64;
template <>
inline constexpr DType dtype_of<uint8_t> = DType::u8;
template <>
inline constexpr DType dtype_of<uint16_t> = DType::u16;
template <>
inline constexpr DType dtype_of<uint32_t> = DType::u32;
template <>
inline constexpr DType dtype_of<uint64_t> = DType::u64;

/// Calls `visitor` with a zero of the C++ type that holds `dtype`. Booleans come as bytes.
template <class Visitor>
decltype(auto) visit_native(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::f32: return visitor(float{});
    case DType::f64: return visitor(double{});
    case DType::i8: return visitor(int8_t{});
    case DType::i16: return visitor(int16_t{});
    case DType::i32: return visitor(int32_t{});
    case DType::i64: return visitor(int64_t{});
    case DType::boolean:
    case DType::u8: return visitor(uint8_t{});
    case DType::u16: return visitor(uint16_t{});
    case DType::u32: return visitor(uint32_t{});
    case DType::u64: return visitor(uint64_t{});
    default: fail(ErrorCode::unsupported, "there is no arithmetic on {}", dtype);
  }
}

}  // namespace foveal
