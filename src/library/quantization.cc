#include "ops/quantization.h"
#include "library/family.h"
#include "library/options.h"
#include "ops/elementwise.h"

namespace foveal::library {
namespace {

ops::Quantization quantization_of(const Call& call) {
  return {call.floats(1), call.integers(2), call.integer("axis")};
}

DType integer_dtype(const Call& call) {
  const DType dtype = call.dtype("dtype");
  require(is_integer(dtype), "attribute 'dtype': expected an integer type, got {}", dtype);
  return dtype;
}

Value quantized(const Call& call) {
  const ops::Quantization quantization = quantization_of(call);
  const DType usual = quantization.zero_point ? quantization.zero_point.dtype() : DType::u8;
  return ops::quantize(call.floats(0), quantization,
                       call.has("dtype") ? integer_dtype(call) : usual);
}

Value dequantized(const Call& call) {
  const ops::Quantization quantization = quantization_of(call);
  return ops::dequantize(call.integers(0), quantization,
                         call.has("dtype") ? call.dtype("dtype") : quantization.scale.dtype());
}

Value quantized_cast(const Call& call) {
  require(is_float(call.input(0).dtype()) || call.has("input_scale"),
          "attribute 'input_scale' is missing");
  const Value real = real_input(call, 0);
  return is_float(call.dtype("dtype")) ? cast(real, call.dtype("dtype"))
                                       : quantized_output(call, real, integer_dtype(call));
}

Value fake_quantized(const Call& call) {
  constexpr int64_t most_bits = 16;
  const int64_t bits = call.at_least("num_bits", 2);
  require(bits <= most_bits, "attribute 'num_bits': expected at most {}, got {}", most_bits, bits);
  const Value x = call.floats(0);
  const auto bound = [&](int index) {
    return ops::along_axis(call.floats(index), x.shape(), call.integer("axis"));
  };
  const Value low = bound(1);
  return ops::fake_quantize(x, low, bound(2), call.flag("narrow_range") ? 1 : 0,
                            static_cast<double>((1 << bits) - 1));
}

}  // namespace

void add_quantization(Family family) {
  const Declarations affine{integer("axis", "1"), element_type("dtype", unset)};
  family.add("quantize(x, scale, zero_point?) -> y", affine,
             "round(x / scale) + zero_point, saturated, with parameters for all or along the axis; "
             "the type is dtype, that of the zero point, or uint8.",
             quantized);
  family.add("dequantize(x, scale, zero_point?) -> y", affine,
             "(x - zero_point) * scale, in dtype or the type of the scale.", dequantized);
  family.add("quantized_cast(x) -> y",
             Declarations{element_type("dtype", required)} + quantized_ends(),
             "Converts to dtype through the real value; each integer side needs its scale.",
             quantized_cast);
  family.add("fake_quantize(x, low, high) -> y",
             {integer("num_bits", "8"), flag("narrow_range"), integer("axis", "-1")},
             "Snaps floats to 2^num_bits levels from low to high, shifted so that 0 is one; a "
             "narrow range has one level fewer.",
             fake_quantized);
}

}  // namespace foveal::library
