#include "library/options.h"

#include <algorithm>

#include "ops/elementwise.h"
#include "ops/fetch.h"
#include "ops/geometry.h"
#include "ops/movement.h"
#include "ops/quantization.h"

namespace foveal::library {
namespace {

template <class T>
Value constant_of(const Call& call, std::span<const T> values) {
  return call.program().constant(
      Tensor::copy_of({dtype_of<T>, {std::ssize(values)}}, values.data()));
}

Value scales_of(const Call& call, std::string_view name) {
  const std::span scales = call.all_numbers(name);
  require(!scales.empty() && std::ranges::all_of(scales, [](double scale) { return scale > 0; }),
          "attribute '{}': expected positive scales", name);
  return cast(constant_of(call, scales), DType::f32);
}

/// The value for input `index`, from a list with one for all inputs or one for each.
Value own_value(Value list, std::string_view name, int index) {
  require(list.size() == 1 || index < list.size(),
          "attribute '{}': expected one value, or one for each input", name);
  return ops::take(list, 0, list.size() == 1 ? 0 : index);
}

}  // namespace

Mixture mixture_of(const Call& call, std::vector<Value> inputs, int first_index) {
  require(!inputs.empty(), "input '{}' is missing", call.input_name(first_index));
  Type type = inputs.front().type();
  for (int index = first_index; const Value input : inputs) {
    const std::string_view name = call.input_name(index++);
    const std::optional<DType> dtype = ops::common_dtype(type.dtype, input.dtype());
    require(dtype.has_value(), "input '{}': cannot mix {} with {}", name, input.dtype(),
            type.dtype);
    try {
      type = {*dtype, broadcast_shapes(type.shape, input.shape())};
    } catch (const Error& error) {
      throw error.within(fmt::format("input '{}'", name));
    }
  }
  for (Value& input : inputs) input = cast(input, info(type.dtype).compute);
  return {std::move(inputs), type.dtype};
}

Mixture numeric_mixture(const Call& call) {
  std::vector<Value> inputs;
  for (int index = 0; index < call.input_count(); ++index) inputs.push_back(call.numeric(index));
  return mixture_of(call, std::move(inputs));
}

Declarations quantized_ends() {
  return {numbers("input_scale", unset), integers("input_zero_point", "0"),
          number("output_scale", unset), integer("output_zero_point", "0")};
}

Declarations quantized_weights() {
  return {numbers("weight_scale", unset), integers("weight_zero_point", "0")};
}

Value real_input(const Call& call, int index) {
  if (!call.has("input_scale")) return widen(call.numeric(index));
  const Value zero_points = constant_of(call, call.all_integers("input_zero_point"));
  return ops::dequantize(call.integers(index),
                         {own_value(scales_of(call, "input_scale"), "input_scale", index),
                          own_value(zero_points, "input_zero_point", index)},
                         DType::f32);
}

Value real_weights(const Call& call, int index) {
  if (!call.has("weight_scale")) return widen(call.floats(index));
  const Value steps = call.integers(index);
  const ops::Quantization quantization{scales_of(call, "weight_scale"),
                                       constant_of(call, call.all_integers("weight_zero_point")),
                                       0};
  return concerning("weight_scale",
                    [&] { return ops::dequantize(steps, quantization, DType::f32); });
}

Value real_bias(const Call& call, int index) {
  const Value bias = call.optional(index);
  if (!bias) return bias;
  if (bias.dtype() != DType::i32 || !call.has("input_scale") || !call.has("weight_scale"))
    return widen(call.floats(index));
  return cast(bias, DType::f32) *
         (scales_of(call, "input_scale") * scales_of(call, "weight_scale"));
}

Value quantized_output(const Call& call, Value y, DType dtype) {
  const Value scale = ops::full(call.program(), {DType::f32, {}}, call.positive("output_scale"));
  const int64_t zero_point = call.integer("output_zero_point");
  require(zero_point >= lowest_value(dtype) && zero_point <= highest_value(dtype),
          "attribute 'output_zero_point': {} is outside the range of {}", zero_point, dtype);
  return ops::quantize(y, {scale, scalar_like(scale, static_cast<double>(zero_point))}, dtype);
}

Value finished(const Call& call, Value y) {
  y = activated(call, y);
  const DType dtype = call.input(0).dtype();
  if (call.has("output_scale"))
    return quantized_output(call, y, is_integer(dtype) ? dtype : DType::i8);
  if (call.has("input_scale") || y.dtype() == dtype) return y;
  return ops::from_floats(y, dtype);
}

Value to_channels_last(const Call& call, Value x) {
  call.ranked(x, 0, 4);
  return call.text("layout") == "nchw" ? ops::channels_last(x) : x;
}

Value from_channels_last(const Call& call, Value y) {
  return call.text("layout") == "nchw" ? ops::channels_first(y) : y;
}

Declarations padding() { return {choice("padding", "explicit same valid"), integers("pads", "0")}; }

Dims sides_of(const Call& call, std::string_view name) {
  if (call.dims(name).size() != 2) return call.each(name, 4, 0);
  return call.each(name, 2, 0) + call.each(name, 2, 0);
}

Window window_of(const Call& call, const Shape& spatial, const Shape& size) {
  const Dims stride = call.has("stride") ? call.each("stride", 2, 1) : size;
  const Dims dilation = call.has("dilation") ? call.each("dilation", 2, 1) : Dims{1, 1};
  const Dims sides = sides_of(call, "pads");
  require(call.text("padding") == "explicit" || sides == Dims::filled(4, 0),
          "attribute 'pads' needs explicit padding, got '{}'", call.text("padding"));
  Window window;
  for (const int axis : {0, 1}) {
    WindowAxis& along = window.emplace_back(
        WindowAxis{size[axis], stride[axis], dilation[axis], sides[axis], sides[2 + axis]});
    along.positions(spatial[axis]);
    if (call.text("padding") == "same") ops::pad_to_same(along, spatial[axis], true);
  }
  return window;
}

ops::Seed seed_of(const Call& call, uint64_t stream) {
  if (!call.has("keys")) return {};
  const std::span given = call.all_integers("keys");
  require(given.size() == 2, "attribute 'keys': expected two, got {}", given.size());
  return {fingerprint_of(given[0], given[1], stream), true};
}

Shape shape_of(const Call& call, int index) {
  const Value given = call.integers(index);
  return given ? ops::fetch_dims(given) : call.shape("shape");
}

}  // namespace foveal::library
