#include "core/dtype.h"

#include <array>
#include <cmath>
#include <limits>

#include "core/small_float.h"

namespace foveal {
namespace {

using Kind = DTypeKind;

// In the order of DType's numbers.
constexpr auto infos = std::to_array<DTypeInfo>({
    {"float32", Kind::floating, 32, DType::f32},
    {"uint8", Kind::unsigned_int, 8, DType::u8},
    {"int8", Kind::signed_int, 8, DType::i8},
    {"uint16", Kind::unsigned_int, 16, DType::u16},
    {"int16", Kind::signed_int, 16, DType::i16},
    {"int32", Kind::signed_int, 32, DType::i32},
    {"int64", Kind::signed_int, 64, DType::i64},
    {"string", Kind::string, 8 * sizeof(std::string_view), DType::string},
    {"bool", Kind::boolean, 8, DType::boolean},
    {"float16", Kind::floating, 16, DType::f32},
    {"float64", Kind::floating, 64, DType::f64},
    {"uint32", Kind::unsigned_int, 32, DType::u32},
    {"uint64", Kind::unsigned_int, 64, DType::u64},
    {"complex64", Kind::complex, 64, DType::c64},
    {"complex128", Kind::complex, 128, DType::c128},
    {"bfloat16", Kind::floating, 16, DType::f32},
    {"float8_e4m3fn", Kind::floating, 8, DType::f32},
    {"float8_e4m3fnuz", Kind::floating, 8, DType::f32},
    {"float8_e5m2", Kind::floating, 8, DType::f32},
    {"float8_e5m2fnuz", Kind::floating, 8, DType::f32},
    {"uint4", Kind::unsigned_int, 4, DType::u8},
    {"int4", Kind::signed_int, 4, DType::i8},
    {"float4_e2m1fn", Kind::floating, 4, DType::f32},
    {"float8_e8m0fnu", Kind::floating, 8, DType::f32},
    {"uint2", Kind::unsigned_int, 2, DType::u8},
    {"int2", Kind::signed_int, 2, DType::i8},
    {"float6_e2m3fn", Kind::floating, 6, DType::f32},
    {"float6_e3m2fn", Kind::floating, 6, DType::f32},
});

}  // namespace

const DTypeInfo& info(DType dtype) { return infos[static_cast<size_t>(dtype) - 1]; }

std::optional<DType> dtype_from_number(int64_t number) {
  if (number < 1 || number > std::ssize(infos)) return std::nullopt;
  return static_cast<DType>(number);
}

std::optional<DType> dtype_from_name(std::string_view name) {
  for (size_t i = 0; i < infos.size(); ++i) {
    if (infos[i].name == name) return static_cast<DType>(i + 1);
  }
  return std::nullopt;
}

double highest_value(DType dtype) {
  if (dtype == DType::boolean) return 1;
  if (dtype == DType::f32) return std::numeric_limits<float>::max();
  if (dtype == DType::f64) return std::numeric_limits<double>::max();
  if (is_float(dtype)) return SmallFloat(dtype).highest();
  require(is_integer(dtype), "{} has no range", dtype);
  return std::ldexp(1.0, info(dtype).bits - (is_signed_int(dtype) ? 1 : 0)) - 1;
}

double lowest_value(DType dtype) {
  if (dtype == DType::f8e8m0) return SmallFloat(dtype).decode(0);
  if (is_float(dtype)) return -highest_value(dtype);
  return is_signed_int(dtype) ? -highest_value(dtype) - 1 : 0;
}

}  // namespace foveal
