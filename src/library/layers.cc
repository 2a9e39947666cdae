#include "library/family.h"
#include "library/options.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/geometry.h"
#include "ops/linear.h"
#include "ops/movement.h"

namespace foveal::library {
namespace {

Value real_floats(const Call& call) {
  if (!call.has("input_scale")) call.floats(0);
  return real_input(call, 0);
}

/// Adds the bias to [N, H, W, K], and gives that the type and layout of the call.
Value finished_image(const Call& call, Value y) {
  const Value bias = real_bias(call, 2);
  return from_channels_last(call,
                            finished(call, ops::bias_add(y, bias ? cast(bias, y.dtype()) : bias)));
}

Value weights_for(const Call& call, Value x, int rank) {
  return cast(call.ranked(real_weights(call, 1), 1, rank), x.dtype());
}

Body sliding(Value (*convolve)(Value, Value, const Window&, int64_t)) {
  return [=](const Call& call) {
    Value x = to_channels_last(call, real_floats(call));
    Value weights = weights_for(call, x, 4);
    if (call.text("mode") == "convolution") weights = ops::flip(weights, {2, 3});
    const Dims early = sides_of(call, "input_pads");
    x = ops::pad(x, {0, early[0], early[1], 0}, {0, early[2], early[3], 0}, ops::PadMode::constant);
    const Window window = window_of(call, x.shape().slice(1, 3), weights.shape().slice(2, 4));
    const Value y = convolve(x, ops::window_first(weights), window, call.at_least("groups", 1));
    require(y.size() > 0 || x.size() == 0 || weights.size() == 0,
            "input 'x': {} is smaller than the window", call.input(0).shape());
    return finished_image(call, y);
  };
}

Value transposed_convolution(const Call& call) {
  const Value x = to_channels_last(call, real_floats(call));
  const Value weights = weights_for(call, x, 4);
  Window window = window_of(call, x.shape().slice(1, 3), weights.shape().slice(2, 4));
  const auto extents = [&](std::string_view name) {
    const Dims pair = call.each(name, 2, 0);
    concerning(name, [&] { Type{DType::u8, pair}.check(); });
    return pair;
  };
  const Dims extra = extents("output_padding");
  for (const int axis : {0, 1}) {
    WindowAxis& along = window[axis];
    const int64_t extent = x.dim(1 + axis);
    const int64_t whole = checked_add(checked_mul(extent - 1, along.stride), along.span());
    if (call.text("padding") == "same")
      ops::cut_transposed(along, extent, extent * along.stride, 0, true);
    along.pad_high = call.has("output_shape")
                         ? whole - along.pad_low - extents("output_shape")[axis]
                         : along.pad_high - extra[axis];
  }
  return finished_image(call, ops::conv_transpose(x, weights, window, call.at_least("groups", 1)));
}

Value linear(const Call& call) {
  const Value input = real_floats(call);
  const Value x = ops::merge_from(input, call.axis("axis", input.rank()));
  const Value weights = weights_for(call, x, 2);
  ops::require_shape(weights, "input 'weights'", {weights.dim(0), x.dim(-1)});
  const Value bias = real_bias(call, 2);
  return finished(call, ops::bias_add(ops::matmul(x, ops::swap_axes(weights, 0, 1)),
                                      bias ? cast(bias, x.dtype()) : bias));
}

Value product(const Call& call) {
  const DType dtype = call.numeric(0).dtype();
  const auto operand = [&](int index, std::string_view transposed) {
    const Value x = widen(call.typed(index, dtype));
    return call.flag(transposed) && x.rank() > 1 ? ops::swap_axes(x, -1, -2) : x;
  };
  const Value a = operand(0, "transpose_a");
  const Value y = ops::matmul(a, operand(1, "transpose_b"));
  const Value bias = call.typed(2, dtype);
  if (!bias) return cast(y, dtype);
  require(broadcast_shapes(y.shape(), bias.shape()) == y.shape(),
          "input 'bias': {} does not broadcast to {}", bias.shape(), y.shape());
  return cast(y + widen(bias), dtype);
}

/// Input `index`, whose axes are those of input 0 from the attribute "axis" on.
Value lined_up(const Call& call, int index) {
  const Value x = call.input(0);
  const Value parameter = widen(call.typed(index, x.dtype()));
  if (parameter.rank() == 0) return parameter;
  const int first = call.axis("axis", x.rank());
  const int end = std::min(first + parameter.rank(), x.rank());
  ops::require_shape(parameter, fmt::format("input '{}'", call.input_name(index)),
                     x.shape().slice(first, end));
  return reshape(parameter, parameter.shape() + Dims::filled(x.rank() - end, 1));
}

Value scaled(const Call& call) {
  const Value y = real_input(call, 0) * lined_up(call, 1);
  return finished(call, call.optional(2) ? y + lined_up(call, 2) : y);
}

}  // namespace

void add_layers(Family family) {
  const Declarations geometry = Declarations{integers("stride", "1"), integers("dilation", "1"),
                                             integer("groups", "1"), layout} +
                                padding();
  const Declarations forward =
      geometry +
      Declarations{integers("input_pads", "0"), choice("mode", "correlation convolution")} +
      fused_activation();
  const Declarations quantized = quantized_ends() + quantized_weights();
  family.add("conv(x, weights, bias?) -> y", forward + quantized,
             "Slides weights [K, C / groups, height, width] over images, which first get "
             "input_pads of zeros.",
             sliding(conv));
  family.add("conv_transpose(x, weights, bias?) -> y",
             geometry +
                 Declarations{integers("output_padding", "0"), integers("output_shape", unset)} +
                 fused_activation(),
             "The transpose of conv, with weights [C, K / groups, height, width]; an output shape "
             "overrides the output padding.",
             transposed_convolution);
  family.add("adder_conv(x, weights, bias?) -> y", forward,
             "As conv, with -abs(x - w) in place of each product.", sliding(ops::adder_conv));
  family.add(
      "linear(x, weights, bias?) -> y",
      Declarations{integer("axis", "-1")} + fused_activation() + quantized,
      "Merges the axes of x from the axis on, and multiplies by the transpose of the weights.",
      linear);
  family.add("matmul(a, b, bias?) -> y", {flag("transpose_a"), flag("transpose_b")},
             "The matrix product by NumPy's rules, plus the bias.", product);
  family.add("bias_add(x, bias) -> y", {integer("axis", "1")},
             "Adds a bias whose axes are those of x from the axis on.", [](const Call& call) {
               return finished(call, real_input(call, 0) + lined_up(call, 1));
             });
  family.add("scale(x, scale, bias?) -> y", Declarations{integer("axis", "1")} + fused_activation(),
             "x * scale + bias, with both lined up as in bias_add.", scaled);
}

}  // namespace foveal::library
