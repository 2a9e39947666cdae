#pragma once

#include "library/family.h"
#include "ops/random.h"

/// The attributes and rules that several entries share.
namespace foveal::library {

/// Inputs that broadcast and may mix the types of images.
struct Mixture {
  std::vector<Value> values;  ///< In the type that arithmetic on `dtype` runs in.
  DType dtype;                ///< The widest of theirs.
};
Mixture mixture_of(const Call& call, std::vector<Value> inputs, int first_index = 0);
/// Of all inputs, which must be numbers.
Mixture numeric_mixture(const Call& call);

Declarations fused_activation();
Value activated(const Call& call, Value y);

/// The scales and zero points of 8-bit inputs and outputs, and those of weights.
Declarations quantized_ends();
Declarations quantized_weights();
/// Input `index`, dequantized if the attributes say how, and widened.
Value real_input(const Call& call, int index);
/// Floats likewise. Per-channel parameters go by the first axis.
Value real_weights(const Call& call, int index);
/// Floats, if there is a bias. An int32 one is in units of the input's scale times the weights'.
Value real_bias(const Call& call, int index);
/// Activates `y`, and quantizes it or gives it the type of the first input.
Value finished(const Call& call, Value y);
Value quantized_output(const Call& call, Value y, DType dtype);

inline constexpr Declared layout = choice("layout", "nchw nhwc");
inline constexpr Declared image_layout = choice("layout", "nhwc nchw");
/// A batch of images from the call's layout to channels last, and back.
Value to_channels_last(const Call& call, Value x);
Value from_channels_last(const Call& call, Value y);

/// "pads" has one value, or one for each axis, or top, left, bottom and right.
Declarations padding();
/// The window of `size` over the extents `spatial`, by the padding, stride and dilation.
Window window_of(const Call& call, const Shape& spatial, const Shape& size);
/// Top, left, bottom and right.
Dims sides_of(const Call& call, std::string_view name);

/// With both keys every run draws the same numbers; without them, new ones.
inline constexpr Declared keys = integers("keys", unset);
ops::Seed seed_of(const Call& call, uint64_t stream = 0);

/// Input `index` as the shape, or else the attribute "shape".
Shape shape_of(const Call& call, int index);

}  // namespace foveal::library
