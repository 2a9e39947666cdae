#pragma once

#include "core/function_ref.h"
#include "formats/tflite/encoding.h"
#include "formats/tflite/operators/families.h"
#include "ops/arithmetic.h"
#include "ops/fetch.h"
#include "ops/tflite_arithmetic.h"

/// What the adapters from TFLite's nodes to operators share.
namespace foveal::tflite {

using ops::fetch_dims;
using ops::fetch_integer;

struct Operand : Encoding {
  Value value;

  Operand(const NodeContext& node, int index)
      : Encoding(input_encoding(node, index)), value(node.input(index)) {}

  /// Whether it is quantized to 8 or 16 bits, which is what integer kernels take.
  bool has_levels() const { return is_quantized() && size_of(dtype) <= 2; }
  /// The int32 steps from zero, with `along` as the axis of the zero points.
  Value centred(int64_t along = -1) const;
  /// The numbers that it stands for, as `real_dtype`; the value itself if it is not quantized.
  Value real(DType real_dtype = DType::f32) const;
};

/// The numbers that an input stands for, or no value if it is left out or empty.
Value optional_real(const NodeContext& node, int index);

/// The real numbers `y` in `encoding`: the nearest levels if it is quantized, and else unchanged.
Value encoded(Value y, const Encoding& encoding);
/// `x` on the levels of `encoding`, in integer arithmetic, and then within `levels`.
Value requantized(const Operand& x, const Encoding& encoding, const ops::Levels& levels);
/// The same within all levels. Anything but a change of levels is left as it is.
Value requantized(const Operand& x, const Encoding& encoding);
/// The int32 `steps`, each worth `ratio` steps of the output, within `levels`.
Value rescaled(Value steps, double ratio, const ops::Levels& levels);

/// A function of each element of `x`, as a table over all the levels of its type.
Value tabulated(const Operand& x, FunctionRef<Value(const Operand&)> function);
/// `formula` on the real numbers of input 0. For a quantized one, that takes a table.
Value map_reals(const NodeContext& node, FunctionRef<Value(Value)> formula);

enum class Activation : uint8_t { none, relu, relu_1, relu_6, tanh };
/// The option `activation`.
Activation activation_of(const NodeContext& node);
Value activated(Value x, Activation activation);
/// The real numbers `y` through the node's activation, in the encoding of its output.
Value finished(const NodeContext& node, Value y);

/// The levels of `encoding` that stand for the numbers from `low` to `high`.
ops::Levels levels_within(const Encoding& encoding, float low, float high);
/// The levels of the output that the node's activation lets through.
ops::Levels output_levels(const NodeContext& node);

/// A window of `kernel` over the spatial axes of a channels-last `shape`, by the options padding,
/// and stride and dilation with the suffixes _d, _h and _w.
Window window_of(const NodeContext& node, const Shape& shape, const Shape& kernel);

/// `x` as the type of an output that holds indices or extents.
Value as_output_type(const NodeContext& node, Value x, int output = 0);

}  // namespace foveal::tflite
