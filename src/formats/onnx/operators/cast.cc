#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/casts.h"
#include "ops/elementwise.h"

namespace foveal::onnx {
namespace {

Value cast_to(const NodeContext& node, DType dtype) {
  Value x = node.input(0);
  if (x.dtype() == dtype) return x;
  if (dtype == DType::string) return ops::format_numbers(x);
  const bool is_float8 = is_float(dtype) && info(dtype).bits == 8;
  if (x.dtype() == DType::string) x = ops::parse_numbers(x, is_float8 ? DType::f64 : dtype);
  const bool saturate = node.flag("saturate", true);
  if (dtype == DType::f8e8m0) {
    using enum ops::PowerRounding;
    const auto rounding = choice<ops::PowerRounding>(
        node, "round_mode", {{"up", up}, {"down", down}, {"nearest", nearest}});
    return ops::cast_to_power_of_two(x, rounding, saturate);
  }
  // ONNX leaves values out of range undefined, and for these types there is no custom to follow.
  if (is_float(x.dtype()) && is_integer(dtype) && info(dtype).bits < 8) {
    return ops::checked_cast(x, dtype);
  }
  if (!is_float8 || !saturate) return cast(x, dtype);
  const Value saturated = ops::saturating_cast(x, dtype);
  const bool loses_infinity =
      node.version() < 24 && (dtype == DType::f8e4m3fnuz || dtype == DType::f8e5m2fnuz);
  return loses_infinity ? select(ops::is_finite(x), saturated, cast(x, dtype)) : saturated;
}

DType target_of(const NodeContext& node) {
  require(node.has("to"), "attribute 'to' is missing");
  if (node.version() >= 6) return dtype_attribute(node, "to", DType::f32);
  using enum DType;
  return choice<DType>(node, "to",
                       {{"FLOAT", f32},
                        {"FLOAT16", f16},
                        {"DOUBLE", f64},
                        {"BOOL", boolean},
                        {"INT8", i8},
                        {"INT16", i16},
                        {"INT32", i32},
                        {"INT64", i64},
                        {"UINT8", u8},
                        {"UINT16", u16},
                        {"UINT32", u32},
                        {"UINT64", u64}});
}

Results cast_by_attribute(const NodeContext& node) { return cast_to(node, target_of(node)); }

Results cast_like(const NodeContext& node) { return cast_to(node, node.input(1).dtype()); }

Results bit_cast(const NodeContext& node) {
  const Value x = node.input(0);
  const DType dtype = target_of(node);
  require(info(dtype).bits == info(x.dtype()).bits, "cannot view {} as {}", x.dtype(), dtype);
  return dtype == DType::boolean ? cast(bitcast(x, DType::u8), dtype) : bitcast(x, dtype);
}

constexpr auto cast_table = std::to_array<Operator>({
    {"BitCast", "to", bit_cast},
    {"Cast", "round_mode saturate to", cast_by_attribute},
    {"CastLike", "round_mode saturate", cast_like},
});

}  // namespace

std::span<const Operator> cast_operators() { return cast_table; }

}  // namespace foveal::onnx
