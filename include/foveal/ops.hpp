// A named function for each operator. docs/operators.md has the attributes' defaults.
// Written by `python -m tools.operator_files` from the table in src/library.
// clang-format off
#pragma once

#include "foveal/calls.hpp"

namespace foveal {
inline namespace v1 {
namespace ops {

using Input = const Operand&;

struct AddOptions {
  std::optional<double> alpha = {};
  std::optional<bool> saturate = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// a + alpha * b; uint8 results round and saturate, or else wrap like other integers.
inline Value add(Input a, Input b, const AddOptions& given = {}) {
  static const Operator op("add");
  return op.call_one({a, b}, {{"alpha", given.alpha}, {"saturate", given.saturate},
      {"activation", given.activation}, {"activation_parameters", given.activation_parameters}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SubOptions {
  std::optional<double> alpha = {};
  std::optional<bool> saturate = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// a - alpha * b, with the options of add.
inline Value sub(Input a, Input b, const SubOptions& given = {}) {
  static const Operator op("sub");
  return op.call_one({a, b}, {{"alpha", given.alpha}, {"saturate", given.saturate},
      {"activation", given.activation}, {"activation_parameters", given.activation_parameters}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct MulOptions {
  std::optional<double> scale = {};
  std::optional<bool> saturate = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// scale * a * b, with the options of add.
inline Value mul(Input a, Input b, const MulOptions& given = {}) {
  static const Operator op("mul");
  return op.call_one({a, b}, {{"scale", given.scale}, {"saturate", given.saturate},
      {"activation", given.activation}, {"activation_parameters", given.activation_parameters}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct DivOptions {
  std::optional<double> scale = {};
  std::optional<bool> saturate = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// scale * a / b, with the options of add; other integers truncate, and an integer over 0 is 0.
inline Value div(Input a, Input b, const DivOptions& given = {}) {
  static const Operator op("div");
  return op.call_one({a, b}, {{"scale", given.scale}, {"saturate", given.saturate},
      {"activation", given.activation}, {"activation_parameters", given.activation_parameters}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct FloorDivOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// floor(a / b).
inline Value floor_div(Input a, Input b, const FloorDivOptions& given = {}) {
  static const Operator op("floor_div");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct ModOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The remainder with the sign of b.
inline Value mod(Input a, Input b, const ModOptions& given = {}) {
  static const Operator op("mod");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct FmodOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The remainder with the sign of a.
inline Value fmod(Input a, Input b, const FmodOptions& given = {}) {
  static const Operator op("fmod");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct PowOptions {
  std::optional<double> exponent = {};
  std::optional<double> scale = {};
  std::optional<double> shift = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// (shift + scale * x) to the power p, or else to the power exponent, in the type of x.
inline Value pow(Input x, Input p = {}, const PowOptions& given = {}) {
  static const Operator op("pow");
  return op.call_one({x, p}, {{"exponent", given.exponent}, {"scale", given.scale},
      {"shift", given.shift}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct MaximumOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The largest at each element.
inline Value maximum(List<Operand> inputs = {}, const MaximumOptions& given = {}) {
  static const Operator op("maximum");
  return op.call_one(detail::joined({}, inputs), {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct MinimumOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The smallest at each element.
inline Value minimum(List<Operand> inputs = {}, const MinimumOptions& given = {}) {
  static const Operator op("minimum");
  return op.call_one(detail::joined({}, inputs), {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct AddNOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The sum at each element.
inline Value add_n(List<Operand> inputs = {}, const AddNOptions& given = {}) {
  static const Operator op("add_n");
  return op.call_one(detail::joined({}, inputs), {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct EltwiseOptions {
  const char* mode = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Values<double> input_scale = {};
  Values<int64_t> input_zero_point = {};
  std::optional<double> output_scale = {};
  std::optional<int64_t> output_zero_point = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Combines the inputs at each element.
inline Value eltwise(List<Operand> inputs = {}, const EltwiseOptions& given = {}) {
  static const Operator op("eltwise");
  return op.call_one(detail::joined({}, inputs), {{"mode", given.mode},
      {"activation", given.activation}, {"activation_parameters", given.activation_parameters},
      {"input_scale", given.input_scale}, {"input_zero_point", given.input_zero_point},
      {"output_scale", given.output_scale}, {"output_zero_point", given.output_zero_point}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SquaredDifferenceOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// (a - b)^2; uint8 saturates.
inline Value squared_difference(Input a, Input b, const SquaredDifferenceOptions& given = {}) {
  static const Operator op("squared_difference");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct AbsDiffOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The distance between a and b; integers do not wrap.
inline Value abs_diff(Input a, Input b, const AbsDiffOptions& given = {}) {
  static const Operator op("abs_diff");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct AddWeightedOptions {
  std::optional<double> alpha = {};
  std::optional<double> beta = {};
  std::optional<double> gamma = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// alpha * a + beta * b + gamma; integers round and saturate.
inline Value add_weighted(Input a, Input b, const AddWeightedOptions& given = {}) {
  static const Operator op("add_weighted");
  return op.call_one({a, b}, {{"alpha", given.alpha}, {"beta", given.beta}, {"gamma", given.gamma}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ScaleAddOptions {
  std::optional<double> scale = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// scale * a + b; integers round and saturate.
inline Value scale_add(Input a, Input b, const ScaleAddOptions& given = {}) {
  static const Operator op("scale_add");
  return op.call_one({a, b}, {{"scale", given.scale}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct RescaleOptions {
  std::optional<double> scale = {};
  std::optional<double> bias = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// scale * x + bias; integers round and saturate.
inline Value rescale(Input x, const RescaleOptions& given = {}) {
  static const Operator op("rescale");
  return op.call_one({x}, {{"scale", given.scale}, {"bias", given.bias}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct AbsOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The magnitude.
inline Value abs(Input x, const AbsOptions& given = {}) {
  static const Operator op("abs");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct NegOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// -x.
inline Value neg(Input x, const NegOptions& given = {}) {
  static const Operator op("neg");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SignOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// -1, 0 or 1.
inline Value sign(Input x, const SignOptions& given = {}) {
  static const Operator op("sign");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SquareOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x * x.
inline Value square(Input x, const SquareOptions& given = {}) {
  static const Operator op("square");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SqrtOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The square root.
inline Value sqrt(Input x, const SqrtOptions& given = {}) {
  static const Operator op("sqrt");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct RsqrtOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// 1 / sqrt(x).
inline Value rsqrt(Input x, const RsqrtOptions& given = {}) {
  static const Operator op("rsqrt");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct ReciprocalOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// 1 / x.
inline Value reciprocal(Input x, const ReciprocalOptions& given = {}) {
  static const Operator op("reciprocal");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct ExpOptions {
  std::optional<double> base = {};
  std::optional<double> scale = {};
  std::optional<double> shift = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// base^(shift + scale * x); a base of -1 stands for e.
inline Value exp(Input x, const ExpOptions& given = {}) {
  static const Operator op("exp");
  return op.call_one({x}, {{"base", given.base}, {"scale", given.scale}, {"shift", given.shift}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct Expm1Options {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// e^x - 1, accurate near 0.
inline Value expm1(Input x, const Expm1Options& given = {}) {
  static const Operator op("expm1");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct LogOptions {
  std::optional<double> base = {};
  std::optional<double> scale = {};
  std::optional<double> shift = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The logarithm of shift + scale * x; a base of -1 stands for e.
inline Value log(Input x, const LogOptions& given = {}) {
  static const Operator op("log");
  return op.call_one({x}, {{"base", given.base}, {"scale", given.scale}, {"shift", given.shift}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct Log1POptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// ln(1 + x), accurate near 0.
inline Value log1p(Input x, const Log1POptions& given = {}) {
  static const Operator op("log1p");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SinOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The sine of an angle in radians.
inline Value sin(Input x, const SinOptions& given = {}) {
  static const Operator op("sin");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct CosOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The cosine of an angle in radians.
inline Value cos(Input x, const CosOptions& given = {}) {
  static const Operator op("cos");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct TanOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The tangent of an angle in radians.
inline Value tan(Input x, const TanOptions& given = {}) {
  static const Operator op("tan");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct ErfOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The error function.
inline Value erf(Input x, const ErfOptions& given = {}) {
  static const Operator op("erf");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct FloorOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Rounds down.
inline Value floor(Input x, const FloorOptions& given = {}) {
  static const Operator op("floor");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct CeilOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Rounds up.
inline Value ceil(Input x, const CeilOptions& given = {}) {
  static const Operator op("ceil");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct RoundOptions {
  const char* ties = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The nearest whole number.
inline Value round(Input x, const RoundOptions& given = {}) {
  static const Operator op("round");
  return op.call_one({x}, {{"ties", given.ties}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ClipOptions {
  std::optional<double> low = {};
  std::optional<double> high = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// min(max(x, low), high).
inline Value clip(Input x, const ClipOptions& given = {}) {
  static const Operator op("clip");
  return op.call_one({x}, {{"low", given.low}, {"high", given.high}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct CastOptions {
  std::optional<foveal_dtype> dtype = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Converts to dtype, or to the type whose ONNX number the second input holds; floats truncate to
/// integers.
inline Value cast(Input x, Input dtype = {}, const CastOptions& given = {}) {
  static const Operator op("cast");
  return op.call_one({x, dtype}, {{"dtype", given.dtype}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct IsFiniteOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// True where x is neither NaN nor infinite.
inline Value is_finite(Input x, const IsFiniteOptions& given = {}) {
  static const Operator op("is_finite");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct EqualOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// a == b.
inline Value equal(Input a, Input b, const EqualOptions& given = {}) {
  static const Operator op("equal");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct NotEqualOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// a != b.
inline Value not_equal(Input a, Input b, const NotEqualOptions& given = {}) {
  static const Operator op("not_equal");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct LessOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// a < b.
inline Value less(Input a, Input b, const LessOptions& given = {}) {
  static const Operator op("less");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct LessEqualOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// a <= b.
inline Value less_equal(Input a, Input b, const LessEqualOptions& given = {}) {
  static const Operator op("less_equal");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct GreaterOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// a > b.
inline Value greater(Input a, Input b, const GreaterOptions& given = {}) {
  static const Operator op("greater");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct GreaterEqualOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// a >= b.
inline Value greater_equal(Input a, Input b, const GreaterEqualOptions& given = {}) {
  static const Operator op("greater_equal");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct CompareOptions {
  const char* relation = {};
  std::optional<bool> mask = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Whether the relation holds; a mask has 255 and 0 in the type of the inputs.
inline Value compare(Input a, Input b, const CompareOptions& given = {}) {
  static const Operator op("compare");
  return op.call_one({a, b}, {{"relation", given.relation}, {"mask", given.mask}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct LogicalAndOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// True where both are.
inline Value logical_and(Input a, Input b, const LogicalAndOptions& given = {}) {
  static const Operator op("logical_and");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct LogicalOrOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// True where either is.
inline Value logical_or(Input a, Input b, const LogicalOrOptions& given = {}) {
  static const Operator op("logical_or");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct LogicalXorOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// True where exactly one is.
inline Value logical_xor(Input a, Input b, const LogicalXorOptions& given = {}) {
  static const Operator op("logical_xor");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct LogicalNotOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// True where x is false.
inline Value logical_not(Input x, const LogicalNotOptions& given = {}) {
  static const Operator op("logical_not");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct BitwiseAndOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The bits that both have.
inline Value bitwise_and(Input a, Input b, const BitwiseAndOptions& given = {}) {
  static const Operator op("bitwise_and");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct BitwiseOrOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The bits that either has.
inline Value bitwise_or(Input a, Input b, const BitwiseOrOptions& given = {}) {
  static const Operator op("bitwise_or");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct BitwiseXorOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The bits that exactly one has.
inline Value bitwise_xor(Input a, Input b, const BitwiseXorOptions& given = {}) {
  static const Operator op("bitwise_xor");
  return op.call_one({a, b}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct BitwiseNotOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Inverts every bit.
inline Value bitwise_not(Input x, const BitwiseNotOptions& given = {}) {
  static const Operator op("bitwise_not");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct WhereOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// a where the condition is true, and b elsewhere; one bool can also choose between two lists.
inline Value where(Input condition, Input a, Input b, const WhereOptions& given = {}) {
  static const Operator op("where");
  return op.call_one({condition, a, b}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ActivationOptions {
  const char* kind = {};
  Values<double> parameters = {};
  std::optional<bool> propagate_nan = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The activation of that kind, with the attributes of its own entry as parameters; clipped_relu
/// takes a ceiling, and hard_tanh two bounds. NaN counts as 0 unless it propagates.
inline Value activation(Input x, const ActivationOptions& given = {}) {
  static const Operator op("activation");
  return op.call_one({x}, {{"kind", given.kind}, {"parameters", given.parameters},
      {"propagate_nan", given.propagate_nan}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ReluOptions {
  std::optional<bool> propagate_nan = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// max(x, 0); NaN becomes 0 unless it propagates.
inline Value relu(Input x, const ReluOptions& given = {}) {
  static const Operator op("relu");
  return op.call_one({x}, {{"propagate_nan", given.propagate_nan}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct Relu6Options {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// clip(x, 0, 6).
inline Value relu6(Input x, const Relu6Options& given = {}) {
  static const Operator op("relu6");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct LeakyReluOptions {
  std::optional<double> slope = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x where it is positive, and slope * x elsewhere.
inline Value leaky_relu(Input x, const LeakyReluOptions& given = {}) {
  static const Operator op("leaky_relu");
  return op.call_one({x}, {{"slope", given.slope}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct EluOptions {
  std::optional<double> alpha = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x where it is positive, and alpha * (e^x - 1) elsewhere.
inline Value elu(Input x, const EluOptions& given = {}) {
  static const Operator op("elu");
  return op.call_one({x}, {{"alpha", given.alpha}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SeluOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The elu with the alpha and the scale that keep mean and variance.
inline Value selu(Input x, const SeluOptions& given = {}) {
  static const Operator op("selu");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct ThresholdedReluOptions {
  std::optional<double> threshold = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x where it is above the threshold, and 0 elsewhere.
inline Value thresholded_relu(Input x, const ThresholdedReluOptions& given = {}) {
  static const Operator op("thresholded_relu");
  return op.call_one({x}, {{"threshold", given.threshold}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SigmoidOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// 1 / (1 + e^-x).
inline Value sigmoid(Input x, const SigmoidOptions& given = {}) {
  static const Operator op("sigmoid");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct HardSigmoidOptions {
  std::optional<double> alpha = {};
  std::optional<double> beta = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// clip(alpha * x + beta, 0, 1).
inline Value hard_sigmoid(Input x, const HardSigmoidOptions& given = {}) {
  static const Operator op("hard_sigmoid");
  return op.call_one({x}, {{"alpha", given.alpha}, {"beta", given.beta}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct TanhOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The hyperbolic tangent.
inline Value tanh(Input x, const TanhOptions& given = {}) {
  static const Operator op("tanh");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SoftsignOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x / (1 + abs(x)).
inline Value softsign(Input x, const SoftsignOptions& given = {}) {
  static const Operator op("softsign");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SoftplusOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// ln(1 + e^x), without overflow.
inline Value softplus(Input x, const SoftplusOptions& given = {}) {
  static const Operator op("softplus");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SwishOptions {
  std::optional<double> scale = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x * sigmoid(scale * x).
inline Value swish(Input x, const SwishOptions& given = {}) {
  static const Operator op("swish");
  return op.call_one({x}, {{"scale", given.scale}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct HardSwishOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x * relu6(x + 3) / 6.
inline Value hard_swish(Input x, const HardSwishOptions& given = {}) {
  static const Operator op("hard_swish");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct GeluOptions {
  std::optional<bool> approximate = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x times the normal distribution up to x, or the approximation of that with tanh.
inline Value gelu(Input x, const GeluOptions& given = {}) {
  static const Operator op("gelu");
  return op.call_one({x}, {{"approximate", given.approximate}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct PreluOptions {
  std::optional<int64_t> axis = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// leaky_relu with one slope, or one for each index of the axis.
inline Value prelu(Input x, Input slope, const PreluOptions& given = {}) {
  static const Operator op("prelu");
  return op.call_one({x, slope}, {{"axis", given.axis}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ReduceSumOptions {
  Values<int64_t> axes = {};
  std::optional<bool> keep_dims = {};
  std::optional<bool> to_end = {};
  std::optional<double> scale = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// scale times the sum over the axes: all, those listed, or those from one to the end. Integers add
/// up in 64 bits.
inline Value reduce_sum(Input x, const ReduceSumOptions& given = {}) {
  static const Operator op("reduce_sum");
  return op.call_one({x}, {{"axes", given.axes}, {"keep_dims", given.keep_dims},
      {"to_end", given.to_end}, {"scale", given.scale}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ReduceMeanOptions {
  Values<int64_t> axes = {};
  std::optional<bool> keep_dims = {};
  std::optional<bool> to_end = {};
  std::optional<double> scale = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The mean, with the options of reduce_sum; integers give float64.
inline Value reduce_mean(Input x, const ReduceMeanOptions& given = {}) {
  static const Operator op("reduce_mean");
  return op.call_one({x}, {{"axes", given.axes}, {"keep_dims", given.keep_dims},
      {"to_end", given.to_end}, {"scale", given.scale}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ReduceMaxOptions {
  Values<int64_t> axes = {};
  std::optional<bool> keep_dims = {};
  std::optional<bool> to_end = {};
  std::optional<double> scale = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The largest, with the options of reduce_sum.
inline Value reduce_max(Input x, const ReduceMaxOptions& given = {}) {
  static const Operator op("reduce_max");
  return op.call_one({x}, {{"axes", given.axes}, {"keep_dims", given.keep_dims},
      {"to_end", given.to_end}, {"scale", given.scale}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ReduceMinOptions {
  Values<int64_t> axes = {};
  std::optional<bool> keep_dims = {};
  std::optional<bool> to_end = {};
  std::optional<double> scale = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The smallest, with the options of reduce_sum.
inline Value reduce_min(Input x, const ReduceMinOptions& given = {}) {
  static const Operator op("reduce_min");
  return op.call_one({x}, {{"axes", given.axes}, {"keep_dims", given.keep_dims},
      {"to_end", given.to_end}, {"scale", given.scale}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ReduceProdOptions {
  Values<int64_t> axes = {};
  std::optional<bool> keep_dims = {};
  std::optional<bool> to_end = {};
  std::optional<double> scale = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The product, with the options of reduce_sum.
inline Value reduce_prod(Input x, const ReduceProdOptions& given = {}) {
  static const Operator op("reduce_prod");
  return op.call_one({x}, {{"axes", given.axes}, {"keep_dims", given.keep_dims},
      {"to_end", given.to_end}, {"scale", given.scale}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ReduceAllOptions {
  Values<int64_t> axes = {};
  std::optional<bool> keep_dims = {};
  std::optional<bool> to_end = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Whether all are true, over the axes of reduce_sum.
inline Value reduce_all(Input x, const ReduceAllOptions& given = {}) {
  static const Operator op("reduce_all");
  return op.call_one({x}, {{"axes", given.axes}, {"keep_dims", given.keep_dims},
      {"to_end", given.to_end}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct ReduceL1Options {
  Values<int64_t> axes = {};
  std::optional<bool> keep_dims = {};
  std::optional<bool> to_end = {};
  std::optional<double> scale = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The sum of the magnitudes, with the options of reduce_sum.
inline Value reduce_l1(Input x, const ReduceL1Options& given = {}) {
  static const Operator op("reduce_l1");
  return op.call_one({x}, {{"axes", given.axes}, {"keep_dims", given.keep_dims},
      {"to_end", given.to_end}, {"scale", given.scale}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ReduceSumSquareOptions {
  Values<int64_t> axes = {};
  std::optional<bool> keep_dims = {};
  std::optional<bool> to_end = {};
  std::optional<double> scale = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The sum of the squares, with the options of reduce_sum; uint8 gives float32.
inline Value reduce_sum_square(Input x, const ReduceSumSquareOptions& given = {}) {
  static const Operator op("reduce_sum_square");
  return op.call_one({x}, {{"axes", given.axes}, {"keep_dims", given.keep_dims},
      {"to_end", given.to_end}, {"scale", given.scale}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ArgmaxOptions {
  std::optional<int64_t> axis = {};
  std::optional<int64_t> top_k = {};
  std::optional<bool> keep_dims = {};
  std::optional<bool> values_only = {};
  std::optional<bool> with_values = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The indices of the top_k largest along the axis, or within each flattened sample, best first;
/// ties go to the lowest index.
inline std::vector<Value> argmax(Input x, const ArgmaxOptions& given = {}) {
  static const Operator op("argmax");
  return op.call({x}, {{"axis", given.axis}, {"top_k", given.top_k}, {"keep_dims", given.keep_dims},
      {"values_only", given.values_only}, {"with_values", given.with_values}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ArgminOptions {
  std::optional<int64_t> axis = {};
  std::optional<int64_t> top_k = {};
  std::optional<bool> keep_dims = {};
  std::optional<bool> values_only = {};
  std::optional<bool> with_values = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// As argmax, for the smallest.
inline std::vector<Value> argmin(Input x, const ArgminOptions& given = {}) {
  static const Operator op("argmin");
  return op.call({x}, {{"axis", given.axis}, {"top_k", given.top_k}, {"keep_dims", given.keep_dims},
      {"values_only", given.values_only}, {"with_values", given.with_values}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct MinMaxLocOptions {
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The extreme pixels, and the first place of each as (row, column).
inline std::vector<Value> min_max_loc(Input image, const MinMaxLocOptions& given = {}) {
  static const Operator op("min_max_loc");
  return op.call({image}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct CumsumOptions {
  std::optional<int64_t> axis = {};
  std::optional<bool> exclusive = {};
  std::optional<bool> reverse = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The running sum along the axis; an exclusive one leaves out the element itself.
inline Value cumsum(Input x, Input axis = {}, const CumsumOptions& given = {}) {
  static const Operator op("cumsum");
  return op.call_one({x, axis}, {{"axis", given.axis}, {"exclusive", given.exclusive},
      {"reverse", given.reverse}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct CumprodOptions {
  std::optional<int64_t> axis = {};
  std::optional<bool> exclusive = {};
  std::optional<bool> reverse = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The running product, with the options of cumsum.
inline Value cumprod(Input x, Input axis = {}, const CumprodOptions& given = {}) {
  static const Operator op("cumprod");
  return op.call_one({x, axis}, {{"axis", given.axis}, {"exclusive", given.exclusive},
      {"reverse", given.reverse}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SegmentSumOptions {
  std::optional<int64_t> num_segments = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// y[s] sums the slices of x whose id is s; negative ids are skipped.
inline Value segment_sum(Input x, Input ids, const SegmentSumOptions& given = {}) {
  static const Operator op("segment_sum");
  return op.call_one({x, ids}, {{"num_segments", given.num_segments}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ReshapeOptions {
  Values<int64_t> shape = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The same elements under a new shape, in which one extent may be -1.
inline Value reshape(Input x, const ReshapeOptions& given = {}) {
  static const Operator op("reshape");
  return op.call_one({x}, {{"shape", given.shape}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct FlattenOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Merges all axes but the first.
inline Value flatten(Input x, const FlattenOptions& given = {}) {
  static const Operator op("flatten");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SqueezeOptions {
  Values<int64_t> axes = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Removes the listed axes of extent 1, or all of them.
inline Value squeeze(Input x, const SqueezeOptions& given = {}) {
  static const Operator op("squeeze");
  return op.call_one({x}, {{"axes", given.axes}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct UnsqueezeOptions {
  Values<int64_t> axes = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Inserts axes of extent 1, at these places in the result.
inline Value unsqueeze(Input x, const UnsqueezeOptions& given = {}) {
  static const Operator op("unsqueeze");
  return op.call_one({x}, {{"axes", given.axes}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct TransposeOptions {
  Values<int64_t> perm = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Axis i of y is axis perm[i] of x; without perm, the axes are reversed.
inline Value transpose(Input x, const TransposeOptions& given = {}) {
  static const Operator op("transpose");
  return op.call_one({x}, {{"perm", given.perm}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct FlipOptions {
  Values<int64_t> axes = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Reverses the listed axes, or all of them.
inline Value flip(Input x, const FlipOptions& given = {}) {
  static const Operator op("flip");
  return op.call_one({x}, {{"axes", given.axes}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ConcatOptions {
  std::optional<int64_t> axis = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Joins tensors along an axis that they have.
inline Value concat(List<Operand> parts = {}, const ConcatOptions& given = {}) {
  static const Operator op("concat");
  return op.call_one(detail::joined({}, parts), {{"axis", given.axis}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SplitOptions {
  std::optional<int64_t> axis = {};
  std::optional<int64_t> count = {};
  Values<int64_t> sizes = {};
  std::optional<int64_t> size = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Cuts into a count of equal parts, parts of the listed sizes, or parts of one size and a rest.
inline std::vector<Value> split(Input x, const SplitOptions& given = {}) {
  static const Operator op("split");
  return op.call({x}, {{"axis", given.axis}, {"count", given.count}, {"sizes", given.sizes},
      {"size", given.size}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct StackOptions {
  std::optional<int64_t> axis = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Joins tensors along a new axis.
inline Value stack(List<Operand> parts = {}, const StackOptions& given = {}) {
  static const Operator op("stack");
  return op.call_one(detail::joined({}, parts), {{"axis", given.axis}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct UnstackOptions {
  std::optional<int64_t> axis = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Every slice along the axis, without that axis.
inline std::vector<Value> unstack(Input x, const UnstackOptions& given = {}) {
  static const Operator op("unstack");
  return op.call({x}, {{"axis", given.axis}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SliceOptions {
  Values<int64_t> begin = {};
  Values<int64_t> size = {};
  Values<int64_t> axes = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// A block, on the listed or else the leading axes; a size of -1 runs to the end.
inline Value slice(Input x, const SliceOptions& given = {}) {
  static const Operator op("slice");
  return op.call_one({x}, {{"begin", given.begin}, {"size", given.size}, {"axes", given.axes}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct StridedSliceOptions {
  Values<int64_t> begin = {};
  Values<int64_t> end = {};
  Values<int64_t> strides = {};
  std::optional<int64_t> begin_mask = {};
  std::optional<int64_t> end_mask = {};
  std::optional<int64_t> ellipsis_mask = {};
  std::optional<int64_t> new_axis_mask = {};
  std::optional<int64_t> shrink_axis_mask = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// NumPy's slicing, in which bit i of a mask makes entry i open, an ellipsis, a new axis or one
/// index.
inline Value strided_slice(Input x, const StridedSliceOptions& given = {}) {
  static const Operator op("strided_slice");
  return op.call_one({x}, {{"begin", given.begin}, {"end", given.end}, {"strides", given.strides},
      {"begin_mask", given.begin_mask}, {"end_mask", given.end_mask},
      {"ellipsis_mask", given.ellipsis_mask}, {"new_axis_mask", given.new_axis_mask},
      {"shrink_axis_mask", given.shrink_axis_mask}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct CropOptions {
  std::optional<int64_t> axis = {};
  Values<int64_t> offsets = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Cuts x to the extents of the reference, from the axis on.
inline Value crop(Input x, Input reference, const CropOptions& given = {}) {
  static const Operator op("crop");
  return op.call_one({x, reference}, {{"axis", given.axis}, {"offsets", given.offsets}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct PadOptions {
  Values<int64_t> low = {};
  Values<int64_t> high = {};
  const char* mode = {};
  std::optional<double> value = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Adds elements before and after each axis; symmetric mirrors with the border element, and reflect
/// without.
inline Value pad(Input x, const PadOptions& given = {}) {
  static const Operator op("pad");
  return op.call_one({x}, {{"low", given.low}, {"high", given.high}, {"mode", given.mode},
      {"value", given.value}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct TileOptions {
  Values<int64_t> repeats = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Repeats x along each axis.
inline Value tile(Input x, const TileOptions& given = {}) {
  static const Operator op("tile");
  return op.call_one({x}, {{"repeats", given.repeats}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct BroadcastToOptions {
  Values<int64_t> shape = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Expands x to the shape, by NumPy's rules.
inline Value broadcast_to(Input x, const BroadcastToOptions& given = {}) {
  static const Operator op("broadcast_to");
  return op.call_one({x}, {{"shape", given.shape}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct DepthToSpaceOptions {
  std::optional<int64_t> block = {};
  const char* layout = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Moves channels into square blocks of pixels.
inline Value depth_to_space(Input x, const DepthToSpaceOptions& given = {}) {
  static const Operator op("depth_to_space");
  return op.call_one({x}, {{"block", given.block}, {"layout", given.layout}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SpaceToDepthOptions {
  std::optional<int64_t> block = {};
  const char* layout = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Moves square blocks of pixels into channels.
inline Value space_to_depth(Input x, const SpaceToDepthOptions& given = {}) {
  static const Operator op("space_to_depth");
  return op.call_one({x}, {{"block", given.block}, {"layout", given.layout}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SpaceToBatchOptions {
  Values<int64_t> block = {};
  Values<int64_t> low = {};
  Values<int64_t> high = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Pads the axes after the first with zeros, and moves each offset within a block into the batch.
inline Value space_to_batch(Input x, const SpaceToBatchOptions& given = {}) {
  static const Operator op("space_to_batch");
  return op.call_one({x}, {{"block", given.block}, {"low", given.low}, {"high", given.high}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct BatchToSpaceOptions {
  Values<int64_t> block = {};
  Values<int64_t> low = {};
  Values<int64_t> high = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Undoes space_to_batch, and crops what that pads.
inline Value batch_to_space(Input x, const BatchToSpaceOptions& given = {}) {
  static const Operator op("batch_to_space");
  return op.call_one({x}, {{"block", given.block}, {"low", given.low}, {"high", given.high}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ChannelShuffleOptions {
  std::optional<int64_t> groups = {};
  std::optional<int64_t> subgroups = {};
  std::optional<int64_t> axis = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Views the axis as [groups, subgroups, rest] and swaps the first two; without subgroups, the rest
/// is 1.
inline Value channel_shuffle(Input x, const ChannelShuffleOptions& given = {}) {
  static const Operator op("channel_shuffle");
  return op.call_one({x}, {{"groups", given.groups}, {"subgroups", given.subgroups},
      {"axis", given.axis}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct ReorgOptions {
  std::optional<int64_t> stride = {};
  std::optional<bool> reverse = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Darknet's reorganisation of [N, C, H, W]; reversed, it is depth_to_space.
inline Value reorg(Input x, const ReorgOptions& given = {}) {
  static const Operator op("reorg");
  return op.call_one({x}, {{"stride", given.stride}, {"reverse", given.reverse}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ShapeOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The extents, as int64.
inline Value shape(Input x, const ShapeOptions& given = {}) {
  static const Operator op("shape");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct RankOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The number of axes.
inline Value rank(Input x, const RankOptions& given = {}) {
  static const Operator op("rank");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SizeOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The number of elements.
inline Value size(Input x, const SizeOptions& given = {}) {
  static const Operator op("size");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct FullOptions {
  Values<int64_t> shape = {};
  std::optional<double> value = {};
  std::optional<foveal_dtype> dtype = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// One value everywhere; the input can give the shape.
inline Value full(Input shape = {}, const FullOptions& given = {}) {
  static const Operator op("full");
  return op.call_one({shape}, {{"shape", given.shape}, {"value", given.value},
      {"dtype", given.dtype}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct ZerosLikeOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Zeros with the shape and type of x.
inline Value zeros_like(Input x, const ZerosLikeOptions& given = {}) {
  static const Operator op("zeros_like");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct FillOptions {
  const char* kind = {};
  Values<double> values = {};
  Values<int64_t> shape = {};
  std::optional<double> value = {};
  std::optional<foveal_dtype> dtype = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The value everywhere, the listed values, 0, 1, 2 and so on, such a range for each length, or the
/// value where all indices are equal.
inline Value fill(Input lengths = {}, const FillOptions& given = {}) {
  static const Operator op("fill");
  return op.call_one({lengths}, {{"kind", given.kind}, {"values", given.values},
      {"shape", given.shape}, {"value", given.value}, {"dtype", given.dtype}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ArangeOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// start, start + delta and so on, stopping before the limit; delta is 1 if left out.
inline Value arange(Input start, Input limit, Input delta = {}, const ArangeOptions& given = {}) {
  static const Operator op("arange");
  return op.call_one({start, limit, delta}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct LinspaceOptions {
  std::optional<int64_t> num = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Evenly spaced floats from start to stop, both included.
inline Value linspace(Input start, Input stop, const LinspaceOptions& given = {}) {
  static const Operator op("linspace");
  return op.call_one({start, stop}, {{"num", given.num}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct GatherOptions {
  std::optional<int64_t> axis = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Slices along the axis, which the shape of the indices replaces; negative ones count from the
/// end.
inline Value gather(Input x, Input indices, Input axis = {}, const GatherOptions& given = {}) {
  static const Operator op("gather");
  return op.call_one({x, indices, axis}, {{"axis", given.axis}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct GatherNdOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The elements or slices that the rows of the indices address.
inline Value gather_nd(Input x, Input indices, const GatherNdOptions& given = {}) {
  static const Operator op("gather_nd");
  return op.call_one({x, indices}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ScatterNdOptions {
  Values<int64_t> shape = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Zeros of the shape, plus the updates at the rows of the indices.
inline Value scatter_nd(Input indices, Input updates, Input shape = {},
    const ScatterNdOptions& given = {}) {
  static const Operator op("scatter_nd");
  return op.call_one({indices, updates, shape}, {{"shape", given.shape}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SparseToDenseOptions {
  Values<int64_t> shape = {};
  std::optional<double> default_value = {};
  std::optional<bool> validate = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The default value, with the values at the coordinates listed; validated ones must rise.
inline Value sparse_to_dense(Input indices, Input values, Input shape = {},
    const SparseToDenseOptions& given = {}) {
  static const Operator op("sparse_to_dense");
  return op.call_one({indices, values, shape}, {{"shape", given.shape},
      {"default_value", given.default_value}, {"validate", given.validate}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct OneHotOptions {
  std::optional<int64_t> depth = {};
  std::optional<int64_t> axis = {};
  std::optional<double> on_value = {};
  std::optional<double> off_value = {};
  std::optional<foveal_dtype> dtype = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// A new axis with on_value at each index that lies within the depth.
inline Value one_hot(Input indices, const OneHotOptions& given = {}) {
  static const Operator op("one_hot");
  return op.call_one({indices}, {{"depth", given.depth}, {"axis", given.axis},
      {"on_value", given.on_value}, {"off_value", given.off_value}, {"dtype", given.dtype}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct NonzeroOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The places of the elements that are not zero, as [count, rank].
inline Value nonzero(Input x, const NonzeroOptions& given = {}) {
  static const Operator op("nonzero");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct TopKOptions {
  std::optional<int64_t> k = {};
  std::optional<int64_t> axis = {};
  std::optional<bool> largest = {};
  std::optional<bool> sorted = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The k largest or smallest along the axis; ties go to the lowest index, and unsorted ones may
/// come in any order.
inline std::vector<Value> top_k(Input x, Input k = {}, const TopKOptions& given = {}) {
  static const Operator op("top_k");
  return op.call({x, k}, {{"k", given.k}, {"axis", given.axis}, {"largest", given.largest},
      {"sorted", given.sorted}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct UniqueOptions {
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The distinct values of a vector as they first come, and which one each element is.
inline std::vector<Value> unique(Input x, const UniqueOptions& given = {}) {
  static const Operator op("unique");
  return op.call({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct InvertPermutationOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The q for which q[p[i]] = i.
inline Value invert_permutation(Input p, const InvertPermutationOptions& given = {}) {
  static const Operator op("invert_permutation");
  return op.call_one({p}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct EmbeddingOptions {
  const char* strategy = {};
  std::optional<double> max_norm = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Rows by id, from a table that may go on in more shards; rows longer than max_norm are scaled
/// down to it.
inline Value embedding(Input ids, Input table, List<Operand> shards = {},
    const EmbeddingOptions& given = {}) {
  static const Operator op("embedding");
  return op.call_one(detail::joined({ids, table}, shards), {{"strategy", given.strategy},
      {"max_norm", given.max_norm}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct ConvOptions {
  Values<int64_t> stride = {};
  Values<int64_t> dilation = {};
  std::optional<int64_t> groups = {};
  const char* layout = {};
  const char* padding = {};
  Values<int64_t> pads = {};
  Values<int64_t> input_pads = {};
  const char* mode = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Values<double> input_scale = {};
  Values<int64_t> input_zero_point = {};
  std::optional<double> output_scale = {};
  std::optional<int64_t> output_zero_point = {};
  Values<double> weight_scale = {};
  Values<int64_t> weight_zero_point = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Slides weights [K, C / groups, height, width] over images, which first get input_pads of zeros.
inline Value conv(Input x, Input weights, Input bias = {}, const ConvOptions& given = {}) {
  static const Operator op("conv");
  return op.call_one({x, weights, bias}, {{"stride", given.stride}, {"dilation", given.dilation},
      {"groups", given.groups}, {"layout", given.layout}, {"padding", given.padding},
      {"pads", given.pads}, {"input_pads", given.input_pads}, {"mode", given.mode},
      {"activation", given.activation}, {"activation_parameters", given.activation_parameters},
      {"input_scale", given.input_scale}, {"input_zero_point", given.input_zero_point},
      {"output_scale", given.output_scale}, {"output_zero_point", given.output_zero_point},
      {"weight_scale", given.weight_scale}, {"weight_zero_point", given.weight_zero_point}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ConvTransposeOptions {
  Values<int64_t> stride = {};
  Values<int64_t> dilation = {};
  std::optional<int64_t> groups = {};
  const char* layout = {};
  const char* padding = {};
  Values<int64_t> pads = {};
  Values<int64_t> output_padding = {};
  Values<int64_t> output_shape = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The transpose of conv, with weights [C, K / groups, height, width]; an output shape overrides
/// the output padding.
inline Value conv_transpose(Input x, Input weights, Input bias = {},
    const ConvTransposeOptions& given = {}) {
  static const Operator op("conv_transpose");
  return op.call_one({x, weights, bias}, {{"stride", given.stride}, {"dilation", given.dilation},
      {"groups", given.groups}, {"layout", given.layout}, {"padding", given.padding},
      {"pads", given.pads}, {"output_padding", given.output_padding},
      {"output_shape", given.output_shape}, {"activation", given.activation},
      {"activation_parameters", given.activation_parameters}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct AdderConvOptions {
  Values<int64_t> stride = {};
  Values<int64_t> dilation = {};
  std::optional<int64_t> groups = {};
  const char* layout = {};
  const char* padding = {};
  Values<int64_t> pads = {};
  Values<int64_t> input_pads = {};
  const char* mode = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// As conv, with -abs(x - w) in place of each product.
inline Value adder_conv(Input x, Input weights, Input bias = {},
    const AdderConvOptions& given = {}) {
  static const Operator op("adder_conv");
  return op.call_one({x, weights, bias}, {{"stride", given.stride}, {"dilation", given.dilation},
      {"groups", given.groups}, {"layout", given.layout}, {"padding", given.padding},
      {"pads", given.pads}, {"input_pads", given.input_pads}, {"mode", given.mode},
      {"activation", given.activation}, {"activation_parameters", given.activation_parameters}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct LinearOptions {
  std::optional<int64_t> axis = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Values<double> input_scale = {};
  Values<int64_t> input_zero_point = {};
  std::optional<double> output_scale = {};
  std::optional<int64_t> output_zero_point = {};
  Values<double> weight_scale = {};
  Values<int64_t> weight_zero_point = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Merges the axes of x from the axis on, and multiplies by the transpose of the weights.
inline Value linear(Input x, Input weights, Input bias = {}, const LinearOptions& given = {}) {
  static const Operator op("linear");
  return op.call_one({x, weights, bias}, {{"axis", given.axis}, {"activation", given.activation},
      {"activation_parameters", given.activation_parameters}, {"input_scale", given.input_scale},
      {"input_zero_point", given.input_zero_point}, {"output_scale", given.output_scale},
      {"output_zero_point", given.output_zero_point}, {"weight_scale", given.weight_scale},
      {"weight_zero_point", given.weight_zero_point}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct MatmulOptions {
  std::optional<bool> transpose_a = {};
  std::optional<bool> transpose_b = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The matrix product by NumPy's rules, plus the bias.
inline Value matmul(Input a, Input b, Input bias = {}, const MatmulOptions& given = {}) {
  static const Operator op("matmul");
  return op.call_one({a, b, bias}, {{"transpose_a", given.transpose_a},
      {"transpose_b", given.transpose_b}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct BiasAddOptions {
  std::optional<int64_t> axis = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Adds a bias whose axes are those of x from the axis on.
inline Value bias_add(Input x, Input bias, const BiasAddOptions& given = {}) {
  static const Operator op("bias_add");
  return op.call_one({x, bias}, {{"axis", given.axis}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ScaleOptions {
  std::optional<int64_t> axis = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x * scale + bias, with both lined up as in bias_add.
inline Value scale(Input x, Input scale, Input bias = {}, const ScaleOptions& given = {}) {
  static const Operator op("scale");
  return op.call_one({x, scale, bias}, {{"axis", given.axis}, {"activation", given.activation},
      {"activation_parameters", given.activation_parameters}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct MaxPoolOptions {
  Values<int64_t> size = {};
  Values<int64_t> stride = {};
  std::optional<bool> ceil_mode = {};
  std::optional<bool> global_pool = {};
  const char* layout = {};
  const char* padding = {};
  Values<int64_t> pads = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Values<double> input_scale = {};
  Values<int64_t> input_zero_point = {};
  std::optional<double> output_scale = {};
  std::optional<int64_t> output_zero_point = {};
  std::optional<bool> propagate_nan = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The largest in each window, or in each whole image; the stride is the size if left out.
inline Value max_pool(Input x, const MaxPoolOptions& given = {}) {
  static const Operator op("max_pool");
  return op.call_one({x}, {{"size", given.size}, {"stride", given.stride},
      {"ceil_mode", given.ceil_mode}, {"global_pool", given.global_pool}, {"layout", given.layout},
      {"padding", given.padding}, {"pads", given.pads}, {"activation", given.activation},
      {"activation_parameters", given.activation_parameters}, {"input_scale", given.input_scale},
      {"input_zero_point", given.input_zero_point}, {"output_scale", given.output_scale},
      {"output_zero_point", given.output_zero_point}, {"propagate_nan", given.propagate_nan}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct AvgPoolOptions {
  Values<int64_t> size = {};
  Values<int64_t> stride = {};
  std::optional<bool> ceil_mode = {};
  std::optional<bool> global_pool = {};
  const char* layout = {};
  const char* padding = {};
  Values<int64_t> pads = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Values<double> input_scale = {};
  Values<int64_t> input_zero_point = {};
  std::optional<double> output_scale = {};
  std::optional<int64_t> output_zero_point = {};
  std::optional<bool> count_padding = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The mean of each window of max_pool.
inline Value avg_pool(Input x, const AvgPoolOptions& given = {}) {
  static const Operator op("avg_pool");
  return op.call_one({x}, {{"size", given.size}, {"stride", given.stride},
      {"ceil_mode", given.ceil_mode}, {"global_pool", given.global_pool}, {"layout", given.layout},
      {"padding", given.padding}, {"pads", given.pads}, {"activation", given.activation},
      {"activation_parameters", given.activation_parameters}, {"input_scale", given.input_scale},
      {"input_zero_point", given.input_zero_point}, {"output_scale", given.output_scale},
      {"output_zero_point", given.output_zero_point}, {"count_padding", given.count_padding}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct L2PoolOptions {
  Values<int64_t> size = {};
  Values<int64_t> stride = {};
  std::optional<bool> ceil_mode = {};
  std::optional<bool> global_pool = {};
  const char* layout = {};
  const char* padding = {};
  Values<int64_t> pads = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Values<double> input_scale = {};
  Values<int64_t> input_zero_point = {};
  std::optional<double> output_scale = {};
  std::optional<int64_t> output_zero_point = {};
  std::optional<bool> mean = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The root of the sum, or of the mean, of the squares in each window of max_pool.
inline Value l2_pool(Input x, const L2PoolOptions& given = {}) {
  static const Operator op("l2_pool");
  return op.call_one({x}, {{"size", given.size}, {"stride", given.stride},
      {"ceil_mode", given.ceil_mode}, {"global_pool", given.global_pool}, {"layout", given.layout},
      {"padding", given.padding}, {"pads", given.pads}, {"activation", given.activation},
      {"activation_parameters", given.activation_parameters}, {"input_scale", given.input_scale},
      {"input_zero_point", given.input_zero_point}, {"output_scale", given.output_scale},
      {"output_zero_point", given.output_zero_point}, {"mean", given.mean}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct MaxPoolWithArgmaxOptions {
  Values<int64_t> size = {};
  Values<int64_t> stride = {};
  std::optional<bool> ceil_mode = {};
  std::optional<bool> global_pool = {};
  const char* layout = {};
  const char* padding = {};
  Values<int64_t> pads = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// max_pool, and the first winner of each window as row * W + column.
inline std::vector<Value> max_pool_with_argmax(Input x,
    const MaxPoolWithArgmaxOptions& given = {}) {
  static const Operator op("max_pool_with_argmax");
  return op.call({x}, {{"size", given.size}, {"stride", given.stride},
      {"ceil_mode", given.ceil_mode}, {"global_pool", given.global_pool}, {"layout", given.layout},
      {"padding", given.padding}, {"pads", given.pads}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct MaxUnpoolOptions {
  Values<int64_t> size = {};
  Values<int64_t> scale = {};
  Values<int64_t> pad_out = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Zeros, with x [N, C, H, W] at its indices in each plane; a plane has the size, or else scale *
/// (H, W) - pad_out.
inline Value max_unpool(Input x, Input indices, const MaxUnpoolOptions& given = {}) {
  static const Operator op("max_unpool");
  return op.call_one({x, indices}, {{"size", given.size}, {"scale", given.scale},
      {"pad_out", given.pad_out}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SpatialPyramidPoolOptions {
  std::optional<int64_t> levels = {};
  const char* mode = {};
  const char* layout = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Pools into 1, 2 x 2, 4 x 4 and more bins, and joins them all as [N, features].
inline Value spatial_pyramid_pool(Input x, const SpatialPyramidPoolOptions& given = {}) {
  static const Operator op("spatial_pyramid_pool");
  return op.call_one({x}, {{"levels", given.levels}, {"mode", given.mode},
      {"layout", given.layout}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct BatchNormOptions {
  std::optional<double> epsilon = {};
  const char* mode = {};
  std::optional<int64_t> axis = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// scale * (x - mean) / sqrt(variance + epsilon) + bias, with parameters for the axis or, per
/// activation, for all from it on.
inline Value batch_norm(Input x, Input mean, Input variance, Input scale = {}, Input bias = {},
    const BatchNormOptions& given = {}) {
  static const Operator op("batch_norm");
  return op.call_one({x, mean, variance, scale, bias}, {{"epsilon", given.epsilon},
      {"mode", given.mode}, {"axis", given.axis}, {"activation", given.activation},
      {"activation_parameters", given.activation_parameters}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct BatchNormTrainingOptions {
  std::optional<double> epsilon = {};
  const char* mode = {};
  std::optional<int64_t> axis = {};
  std::optional<double> momentum = {};
  std::optional<bool> training = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// batch_norm by the statistics of x; the running ones keep the share momentum of what they were.
inline std::vector<Value> batch_norm_training(Input x, Input mean, Input variance, Input scale = {},
    Input bias = {}, const BatchNormTrainingOptions& given = {}) {
  static const Operator op("batch_norm_training");
  return op.call({x, mean, variance, scale, bias}, {{"epsilon", given.epsilon},
      {"mode", given.mode}, {"axis", given.axis}, {"momentum", given.momentum},
      {"training", given.training}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct BatchNormFoldOptions {
  std::optional<double> epsilon = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The a and b for which batch_norm is a * x + b.
inline std::vector<Value> batch_norm_fold(Input mean, Input variance, Input scale = {},
    Input bias = {}, const BatchNormFoldOptions& given = {}) {
  static const Operator op("batch_norm_fold");
  return op.call({mean, variance, scale, bias}, {{"epsilon", given.epsilon}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct InstanceNormOptions {
  std::optional<double> epsilon = {};
  std::optional<int64_t> axis = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Normalizes each sample at each index of the channel axis.
inline Value instance_norm(Input x, Input scale = {}, Input bias = {},
    const InstanceNormOptions& given = {}) {
  static const Operator op("instance_norm");
  return op.call_one({x, scale, bias}, {{"epsilon", given.epsilon}, {"axis", given.axis}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct LayerNormOptions {
  std::optional<int64_t> begin_norm_axis = {};
  std::optional<int64_t> begin_params_axis = {};
  std::optional<double> epsilon = {};
  std::optional<bool> with_statistics = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Normalizes over the last axes; gamma and beta cover the same ones, or those from
/// begin_params_axis.
inline std::vector<Value> layer_norm(Input x, Input gamma = {}, Input beta = {},
    const LayerNormOptions& given = {}) {
  static const Operator op("layer_norm");
  return op.call({x, gamma, beta}, {{"begin_norm_axis", given.begin_norm_axis},
      {"begin_params_axis", given.begin_params_axis}, {"epsilon", given.epsilon},
      {"with_statistics", given.with_statistics}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct MeanVarianceNormOptions {
  std::optional<bool> across_channels = {};
  std::optional<bool> normalize_variance = {};
  std::optional<double> epsilon = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// (x - mean) / (deviation + epsilon), over each plane or each sample of [N, C, ...].
inline Value mean_variance_norm(Input x, const MeanVarianceNormOptions& given = {}) {
  static const Operator op("mean_variance_norm");
  return op.call_one({x}, {{"across_channels", given.across_channels},
      {"normalize_variance", given.normalize_variance}, {"epsilon", given.epsilon}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct LocalResponseNormOptions {
  std::optional<int64_t> depth_radius = {};
  std::optional<double> bias = {};
  std::optional<double> alpha = {};
  std::optional<double> beta = {};
  std::optional<int64_t> axis = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x / (bias + alpha * s)^beta, where s sums the squares within depth_radius along the axis.
inline Value local_response_norm(Input x, const LocalResponseNormOptions& given = {}) {
  static const Operator op("local_response_norm");
  return op.call_one({x}, {{"depth_radius", given.depth_radius}, {"bias", given.bias},
      {"alpha", given.alpha}, {"beta", given.beta}, {"axis", given.axis}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct L2NormalizeOptions {
  Values<int64_t> axes = {};
  std::optional<double> epsilon = {};
  const char* activation = {};
  Values<double> activation_parameters = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x / sqrt(max(sum(x^2), epsilon)), over the listed axes or all of them.
inline Value l2_normalize(Input x, const L2NormalizeOptions& given = {}) {
  static const Operator op("l2_normalize");
  return op.call_one({x}, {{"axes", given.axes}, {"epsilon", given.epsilon},
      {"activation", given.activation}, {"activation_parameters", given.activation_parameters}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SoftmaxOptions {
  std::optional<int64_t> axis = {};
  std::optional<bool> per_sample = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// e^x / sum(e^x), along the axis or over each whole sample.
inline Value softmax(Input x, const SoftmaxOptions& given = {}) {
  static const Operator op("softmax");
  return op.call_one({x}, {{"axis", given.axis}, {"per_sample", given.per_sample}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct LogSoftmaxOptions {
  std::optional<int64_t> axis = {};
  std::optional<bool> per_sample = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The logarithm of softmax.
inline Value log_softmax(Input x, const LogSoftmaxOptions& given = {}) {
  static const Operator op("log_softmax");
  return op.call_one({x}, {{"axis", given.axis}, {"per_sample", given.per_sample}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct GroupedSoftmaxOptions {
  std::optional<int64_t> num_classes = {};
  std::optional<int64_t> num_pad = {};
  std::optional<int64_t> axis = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// softmax within each run of num_classes scores; the num_pad fillers after each run become 0.
inline Value grouped_softmax(Input x, const GroupedSoftmaxOptions& given = {}) {
  static const Operator op("grouped_softmax");
  return op.call_one({x}, {{"num_classes", given.num_classes}, {"num_pad", given.num_pad},
      {"axis", given.axis}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct DropoutOptions {
  std::optional<double> p = {};
  std::optional<bool> training = {};
  Values<int64_t> keys = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// In training, zeroes each element with probability p and divides the rest by 1 - p.
inline std::vector<Value> dropout(Input x, const DropoutOptions& given = {}) {
  static const Operator op("dropout");
  return op.call({x}, {{"p", given.p}, {"training", given.training}, {"keys", given.keys}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct LstmOptions {
  const char* direction = {};
  std::optional<double> zoneout_h = {};
  std::optional<double> zoneout_c = {};
  std::optional<double> dropout = {};
  std::optional<bool> training = {};
  Values<int64_t> keys = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Long short-term memory over [T, B, I], laid out as in ONNX. Deeper layers list their weights and
/// bias in turn, and the states of all are joined on the first axis.
inline std::vector<Value> lstm(Input x, Input input_weights, Input recurrent_weights,
    Input bias = {}, Input initial_h = {}, Input initial_c = {}, List<Operand> deeper = {},
    const LstmOptions& given = {}) {
  static const Operator op("lstm");
  return op.call(
      detail::joined({x, input_weights, recurrent_weights, bias, initial_h, initial_c}, deeper),
      {{"direction", given.direction}, {"zoneout_h", given.zoneout_h},
      {"zoneout_c", given.zoneout_c}, {"dropout", given.dropout}, {"training", given.training},
      {"keys", given.keys}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct GruOptions {
  const char* direction = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Gated recurrent units over [T, B, I], laid out as in ONNX; the reset comes before the product.
inline std::vector<Value> gru(Input x, Input input_weights, Input recurrent_weights,
    Input bias = {}, Input initial_h = {}, Input lengths = {}, const GruOptions& given = {}) {
  static const Operator op("gru");
  return op.call({x, input_weights, recurrent_weights, bias, initial_h, lengths},
      {{"direction", given.direction}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ResizeOptions {
  Values<int64_t> size = {};
  const char* mode = {};
  const char* coordinates = {};
  const char* rounding = {};
  const char* aspect = {};
  std::optional<bool> antialias = {};
  std::optional<double> cubic_coefficient = {};
  std::optional<bool> exclude_outside = {};
  const char* layout = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Resamples to (height, width), or to fit inside or around that. OpenCV's coordinates are
/// asymmetric for nearest, and else half-pixel. With antialias the filters are Pillow's, whose
/// cubic coefficient is -0.5 and not -0.75.
inline Value resize(Input image, const ResizeOptions& given = {}) {
  static const Operator op("resize");
  return op.call_one({image}, {{"size", given.size}, {"mode", given.mode},
      {"coordinates", given.coordinates}, {"rounding", given.rounding}, {"aspect", given.aspect},
      {"antialias", given.antialias}, {"cubic_coefficient", given.cubic_coefficient},
      {"exclude_outside", given.exclude_outside}, {"layout", given.layout}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct InterpOptions {
  Values<int64_t> size = {};
  std::optional<int64_t> zoom = {};
  std::optional<int64_t> shrink = {};
  std::optional<int64_t> pad_begin = {};
  std::optional<int64_t> pad_end = {};
  const char* layout = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Crops by the negative pads to an extent E, and resamples bilinearly with aligned corners to the
/// size, or to (E - 1) / shrink * zoom + 1.
inline Value interp(Input x, const InterpOptions& given = {}) {
  static const Operator op("interp");
  return op.call_one({x}, {{"size", given.size}, {"zoom", given.zoom}, {"shrink", given.shrink},
      {"pad_begin", given.pad_begin}, {"pad_end", given.pad_end}, {"layout", given.layout}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct CropAndResizeOptions {
  Values<int64_t> size = {};
  const char* mode = {};
  std::optional<double> extrapolation_value = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Samples each box (y1, x1, y2, x2), given in fractions of the image of [N, H, W, C] that its
/// index names, to float32.
inline Value crop_and_resize(Input images, Input boxes, Input indices,
    const CropAndResizeOptions& given = {}) {
  static const Operator op("crop_and_resize");
  return op.call_one({images, boxes, indices}, {{"size", given.size}, {"mode", given.mode},
      {"extrapolation_value", given.extrapolation_value}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ExtractImagePatchesOptions {
  Values<int64_t> size = {};
  Values<int64_t> stride = {};
  Values<int64_t> dilation = {};
  const char* padding = {};
  Values<int64_t> pads = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Each window of [N, H, W, C] as channels, by row, column and channel.
inline Value extract_image_patches(Input images, const ExtractImagePatchesOptions& given = {}) {
  static const Operator op("extract_image_patches");
  return op.call_one({images}, {{"size", given.size}, {"stride", given.stride},
      {"dilation", given.dilation}, {"padding", given.padding}, {"pads", given.pads}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct RotateOptions {
  std::optional<int64_t> degrees = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Turns an image clockwise by a multiple of 90 degrees.
inline Value rotate(Input image, const RotateOptions& given = {}) {
  static const Operator op("rotate");
  return op.call_one({image}, {{"degrees", given.degrees}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ErodeOptions {
  Values<int64_t> size = {};
  std::optional<int64_t> iterations = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The smallest in the rectangle around each pixel, channel by channel.
inline Value erode(Input image, const ErodeOptions& given = {}) {
  static const Operator op("erode");
  return op.call_one({image}, {{"size", given.size}, {"iterations", given.iterations}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct DilateOptions {
  Values<int64_t> size = {};
  std::optional<int64_t> iterations = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// As erode, for the largest.
inline Value dilate(Input image, const DilateOptions& given = {}) {
  static const Operator op("dilate");
  return op.call_one({image}, {{"size", given.size}, {"iterations", given.iterations}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct BoxBlurOptions {
  Values<int64_t> size = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The mean of the rectangle around each pixel; the image is mirrored at its edges.
inline Value box_blur(Input image, const BoxBlurOptions& given = {}) {
  static const Operator op("box_blur");
  return op.call_one({image}, {{"size", given.size}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct GaussianBlurOptions {
  Values<int64_t> size = {};
  Values<double> sigma = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// As box_blur, with Gaussian weights. The odd size and sigma follow from each other if one is left
/// out.
inline Value gaussian_blur(Input image, const GaussianBlurOptions& given = {}) {
  static const Operator op("gaussian_blur");
  return op.call_one({image}, {{"size", given.size}, {"sigma", given.sigma}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct WarpAffineOptions {
  Values<int64_t> size = {};
  const char* mode = {};
  const char* border = {};
  std::optional<double> fill = {};
  std::optional<bool> inverse = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Moves each pixel (x, y, 1) by the 2 x 3 matrix, or by its inverse, into an image of the size, or
/// else of its own.
inline Value warp_affine(Input image, Input matrix, const WarpAffineOptions& given = {}) {
  static const Operator op("warp_affine");
  return op.call_one({image, matrix}, {{"size", given.size}, {"mode", given.mode},
      {"border", given.border}, {"fill", given.fill}, {"inverse", given.inverse}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct WarpPerspectiveOptions {
  Values<int64_t> size = {};
  const char* mode = {};
  const char* border = {};
  std::optional<double> fill = {};
  std::optional<bool> inverse = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// As warp_affine, with a 3 x 3 matrix.
inline Value warp_perspective(Input image, Input matrix, const WarpPerspectiveOptions& given = {}) {
  static const Operator op("warp_perspective");
  return op.call_one({image, matrix}, {{"size", given.size}, {"mode", given.mode},
      {"border", given.border}, {"fill", given.fill}, {"inverse", given.inverse}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct CvtColorOptions {
  const char* src = {};
  const char* dst = {};
  const char* standard = {};
  Values<int64_t> size = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Converts an image, given as one array or as its planes, to another pixel format. The size is for
/// an array whose shape does not tell it.
inline Value cvt_color(List<Operand> planes = {}, const CvtColorOptions& given = {}) {
  static const Operator op("cvt_color");
  return op.call_one(detail::joined({}, planes), {{"src", given.src}, {"dst", given.dst},
      {"standard", given.standard}, {"size", given.size}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ThresholdOptions {
  std::optional<double> thresh = {};
  std::optional<double> max_value = {};
  std::optional<bool> inverse = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// max_value above thresh and 0 elsewhere, or the inverse.
inline Value threshold(Input image, const ThresholdOptions& given = {}) {
  static const Operator op("threshold");
  return op.call_one({image}, {{"thresh", given.thresh}, {"max_value", given.max_value},
      {"inverse", given.inverse}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct PremultiplyAlphaOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// image * alpha / 255, for uint8.
inline Value premultiply_alpha(Input image, Input alpha,
    const PremultiplyAlphaOptions& given = {}) {
  static const Operator op("premultiply_alpha");
  return op.call_one({image, alpha}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct AlphaBlendOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Lays the image over the frame; the uint8 alpha is 255 where it is opaque.
inline Value alpha_blend(Input image, Input alpha, Input frame,
    const AlphaBlendOptions& given = {}) {
  static const Operator op("alpha_blend");
  return op.call_one({image, alpha, frame}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ReplaceBackgroundOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// image * mask + background * (1 - mask), with a float for each pixel in the mask.
inline Value replace_background(Input image, Input mask, Input background,
    const ReplaceBackgroundOptions& given = {}) {
  static const Operator op("replace_background");
  return op.call_one({image, mask, background}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct NmsOptions {
  std::optional<double> iou_threshold = {};
  std::optional<double> score_threshold = {};
  std::optional<int64_t> max_count = {};
  const char* format = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Greedy suppression: indices for [n, 4] and [n], or rows of (batch, class, box) for [B, n, 4] and
/// [B, classes, n].
inline Value nms(Input boxes, Input scores, const NmsOptions& given = {}) {
  static const Operator op("nms");
  return op.call_one({boxes, scores}, {{"iou_threshold", given.iou_threshold},
      {"score_threshold", given.score_threshold}, {"max_count", given.max_count},
      {"format", given.format}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct RoiPoolOptions {
  Values<int64_t> size = {};
  std::optional<double> spatial_scale = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The largest in each bin of each region (batch, x1, y1, x2, y2) of [N, C, H, W].
inline Value roi_pool(Input x, Input regions, const RoiPoolOptions& given = {}) {
  static const Operator op("roi_pool");
  return op.call_one({x, regions}, {{"size", given.size}, {"spatial_scale", given.spatial_scale}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct PriorBoxOptions {
  Values<int64_t> map_size = {};
  Values<int64_t> image_size = {};
  Values<double> min_sizes = {};
  Values<double> max_sizes = {};
  Values<double> ratios = {};
  std::optional<bool> flip = {};
  std::optional<bool> clip = {};
  Values<double> step = {};
  std::optional<double> offset = {};
  Values<double> variances = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// SSD's anchors for each cell of a map, as (xmin, ymin, xmax, ymax) in fractions of the image.
inline std::vector<Value> prior_box(const PriorBoxOptions& given = {}) {
  static const Operator op("prior_box");
  return op.call({}, {{"map_size", given.map_size}, {"image_size", given.image_size},
      {"min_sizes", given.min_sizes}, {"max_sizes", given.max_sizes}, {"ratios", given.ratios},
      {"flip", given.flip}, {"clip", given.clip}, {"step", given.step}, {"offset", given.offset},
      {"variances", given.variances}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct DetectionPostProcessOptions {
  std::optional<int64_t> max_detections = {};
  Values<double> scales = {};
  std::optional<double> score_threshold = {};
  std::optional<double> iou_threshold = {};
  const char* mode = {};
  std::optional<int64_t> detections_per_class = {};
  std::optional<int64_t> max_classes_per_detection = {};
  std::optional<bool> background = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Decodes offsets against anchors, both [n, 4] as (y, x, h, w), and suppresses by scores [n,
/// classes] after a background column; results are filled up with zeros.
inline std::vector<Value> detection_post_process(Input offsets, Input scores, Input anchors,
    const DetectionPostProcessOptions& given = {}) {
  static const Operator op("detection_post_process");
  return op.call({offsets, scores, anchors}, {{"max_detections", given.max_detections},
      {"scales", given.scales}, {"score_threshold", given.score_threshold},
      {"iou_threshold", given.iou_threshold}, {"mode", given.mode},
      {"detections_per_class", given.detections_per_class},
      {"max_classes_per_detection", given.max_classes_per_detection},
      {"background", given.background}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct HeatmapToCoordsOptions {
  std::optional<double> coord_h = {};
  std::optional<double> coord_w = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The first maximum of each plane of [N, C, H, W] as (x, y, value), in pixels or scaled to coord_w
/// by coord_h.
inline Value heatmap_to_coords(Input x, const HeatmapToCoordsOptions& given = {}) {
  static const Operator op("heatmap_to_coords");
  return op.call_one({x}, {{"coord_h", given.coord_h}, {"coord_w", given.coord_w}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct RfftOptions {
  std::optional<int64_t> fft_length = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The Fourier transform of the last axis, cut or filled to fft_length, as [..., bins, 2].
inline Value rfft(Input x, const RfftOptions& given = {}) {
  static const Operator op("rfft");
  return op.call_one({x}, {{"fft_length", given.fft_length}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct RealOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The real parts of complex numbers, or of pairs along the last axis.
inline Value real(Input x, const RealOptions& given = {}) {
  static const Operator op("real");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct ImagOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The imaginary parts, as in real.
inline Value imag(Input x, const ImagOptions& given = {}) {
  static const Operator op("imag");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct AudioSpectrogramOptions {
  std::optional<int64_t> window_size = {};
  std::optional<int64_t> stride = {};
  std::optional<bool> squared = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The magnitudes of the spectra of Hann-windowed frames, from [samples, channels] to [channels,
/// frames, bins].
inline Value audio_spectrogram(Input samples, const AudioSpectrogramOptions& given = {}) {
  static const Operator op("audio_spectrogram");
  return op.call_one({samples}, {{"window_size", given.window_size}, {"stride", given.stride},
      {"squared", given.squared}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct MfccOptions {
  std::optional<double> sample_rate = {};
  std::optional<double> low_hertz = {};
  std::optional<double> high_hertz = {};
  std::optional<int64_t> filters = {};
  std::optional<int64_t> coefficients = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The mel-frequency cepstral coefficients of a squared spectrogram.
inline Value mfcc(Input spectrogram, const MfccOptions& given = {}) {
  static const Operator op("mfcc");
  return op.call_one({spectrogram}, {{"sample_rate", given.sample_rate},
      {"low_hertz", given.low_hertz}, {"high_hertz", given.high_hertz}, {"filters", given.filters},
      {"coefficients", given.coefficients}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct TextNormalizeOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Lower case, with contractions spelled out and punctuation tidied, cut to 300 bytes and set
/// between marks for start and end.
inline Value text_normalize(Input sentences, const TextNormalizeOptions& given = {}) {
  static const Operator op("text_normalize");
  return op.call_one({sentences}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SkipGramOptions {
  std::optional<int64_t> ngram_size = {};
  std::optional<int64_t> max_skip_size = {};
  std::optional<bool> include_shorter = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Every in-order choice of ngram_size words, with at most max_skip_size between neighbours.
inline Value skip_gram(Input sentence, const SkipGramOptions& given = {}) {
  static const Operator op("skip_gram");
  return op.call_one({sentence}, {{"ngram_size", given.ngram_size},
      {"max_skip_size", given.max_skip_size}, {"include_shorter", given.include_shorter}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct TextFeaturesOptions {
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// For each n-gram, its FarmHash fingerprint modulo a million and its number of words.
inline std::vector<Value> text_features(Input grams, const TextFeaturesOptions& given = {}) {
  static const Operator op("text_features");
  return op.call({grams}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct TextPredictOptions {
  std::optional<int64_t> output_num = {};
  std::optional<double> weight_threshold = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The labels with the most weight in the rows of the rising keys that the ids find; unused slots
/// have the label -1.
inline std::vector<Value> text_predict(Input ids, Input keys, Input labels, Input weights,
    const TextPredictOptions& given = {}) {
  static const Operator op("text_predict");
  return op.call({ids, keys, labels, weights}, {{"output_num", given.output_num},
      {"weight_threshold", given.weight_threshold}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct LshProjectionOptions {
  const char* mode = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// A bit for each salt, from the weighted hashes of the features; the sparse mode packs each row of
/// bits into a number.
inline Value lsh_projection(Input salts, Input features, Input weights = {},
    const LshProjectionOptions& given = {}) {
  static const Operator op("lsh_projection");
  return op.call_one({salts, features, weights}, {{"mode", given.mode}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct HashtableLookupOptions {
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The value of each query among rising keys; a miss gives zeros or an empty string.
inline std::vector<Value> hashtable_lookup(Input queries, Input keys, Input values,
    const HashtableLookupOptions& given = {}) {
  static const Operator op("hashtable_lookup");
  return op.call({queries, keys, values}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct RandomNormalOptions {
  Values<int64_t> shape = {};
  std::optional<foveal_dtype> dtype = {};
  Values<int64_t> keys = {};
  std::optional<double> mean = {};
  std::optional<double> deviation = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Normal samples; two keys make every run draw the same ones.
inline Value random_normal(Input shape = {}, const RandomNormalOptions& given = {}) {
  static const Operator op("random_normal");
  return op.call_one({shape}, {{"shape", given.shape}, {"dtype", given.dtype}, {"keys", given.keys},
      {"mean", given.mean}, {"deviation", given.deviation}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct RandomUniformOptions {
  Values<int64_t> shape = {};
  std::optional<foveal_dtype> dtype = {};
  Values<int64_t> keys = {};
  std::optional<double> low = {};
  std::optional<double> high = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Uniform samples from low up to, and without, high.
inline Value random_uniform(Input shape = {}, const RandomUniformOptions& given = {}) {
  static const Operator op("random_uniform");
  return op.call_one({shape}, {{"shape", given.shape}, {"dtype", given.dtype}, {"keys", given.keys},
      {"low", given.low}, {"high", given.high}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct RandomShuffleOptions {
  Values<int64_t> keys = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The slices of the first axis, in a random order.
inline Value random_shuffle(Input x, const RandomShuffleOptions& given = {}) {
  static const Operator op("random_shuffle");
  return op.call_one({x}, {{"keys", given.keys}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct MultinomialOptions {
  std::optional<int64_t> num_samples = {};
  Values<int64_t> keys = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Classes drawn with replacement by each row of unnormalized log-probabilities.
inline Value multinomial(Input logits, const MultinomialOptions& given = {}) {
  static const Operator op("multinomial");
  return op.call_one({logits}, {{"num_samples", given.num_samples}, {"keys", given.keys}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct RandomFillOptions {
  const char* kind = {};
  Values<int64_t> shape = {};
  std::optional<foveal_dtype> dtype = {};
  Values<int64_t> keys = {};
  std::optional<double> low = {};
  std::optional<double> high = {};
  std::optional<double> mean = {};
  std::optional<double> deviation = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Initial weights; integers include both bounds, Xavier's have the variance 1 / fan_in and MSRA's
/// 2 / fan_out.
inline Value random_fill(Input shape = {}, const RandomFillOptions& given = {}) {
  static const Operator op("random_fill");
  return op.call_one({shape}, {{"kind", given.kind}, {"shape", given.shape}, {"dtype", given.dtype},
      {"keys", given.keys}, {"low", given.low}, {"high", given.high}, {"mean", given.mean},
      {"deviation", given.deviation}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct IfOptions {
  std::optional<Operator> then_branch = {};
  std::optional<Operator> else_branch = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Runs one of two subgraphs on the inputs.
inline std::vector<Value> if_(Input condition, List<Operand> inputs = {},
    const IfOptions& given = {}) {
  static const Operator op("if");
  return op.call(detail::joined({condition}, inputs), {{"then_branch", given.then_branch},
      {"else_branch", given.else_branch}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct WhileLoopOptions {
  std::optional<Operator> condition = {};
  std::optional<Operator> body = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Replaces the values by the results of the body for as long as the condition on them is true.
inline std::vector<Value> while_loop(List<Operand> values = {},
    const WhileLoopOptions& given = {}) {
  static const Operator op("while_loop");
  return op.call(detail::joined({}, values), {{"condition", given.condition}, {"body", given.body}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SwitchOptions {
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Gives n values as the first n of 2n outputs if true, and else as the last; what uses the others
/// does not run.
inline std::vector<Value> switch_(Input condition, List<Operand> values = {},
    const SwitchOptions& given = {}) {
  static const Operator op("switch");
  return op.call(detail::joined({condition}, values), {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct MergeOptions {
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Whichever of two groups of n values has been produced.
inline std::vector<Value> merge(List<Operand> values = {}, const MergeOptions& given = {}) {
  static const Operator op("merge");
  return op.call(detail::joined({}, values), {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct PartialOptions {
  std::optional<Operator> body = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Runs a subgraph on the inputs.
inline std::vector<Value> partial(List<Operand> inputs = {}, const PartialOptions& given = {}) {
  static const Operator op("partial");
  return op.call(detail::joined({}, inputs), {{"body", given.body}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct DependOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// x, once the other input has been computed.
inline Value depend(Input x, Input earlier, const DependOptions& given = {}) {
  static const Operator op("depend");
  return op.call_one({x, earlier}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ControlDependOptions {
  std::optional<int64_t> sources = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The values after the first few, the sources, once those have been computed; whatever uses an
/// output waits for them.
inline std::vector<Value> control_depend(List<Operand> values = {},
    const ControlDependOptions& given = {}) {
  static const Operator op("control_depend");
  return op.call(detail::joined({}, values), {{"sources", given.sources}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct AssertOptions {
  std::optional<int64_t> summarize = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Fails the run if the condition is false, showing the first elements of the other inputs; use the
/// output, as with depend.
inline Value assert_(Input condition, List<Operand> shown = {}, const AssertOptions& given = {}) {
  static const Operator op("assert");
  return op.call_one(detail::joined({condition}, shown), {{"summarize", given.summarize}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ReverseSequenceOptions {
  std::optional<int64_t> sequence_axis = {};
  std::optional<int64_t> batch_axis = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Reverses the first lengths[b] elements of each sequence b.
inline Value reverse_sequence(Input x, Input lengths, const ReverseSequenceOptions& given = {}) {
  static const Operator op("reverse_sequence");
  return op.call_one({x, lengths}, {{"sequence_axis", given.sequence_axis},
      {"batch_axis", given.batch_axis}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SpliceOptions {
  Values<int64_t> context = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// From [B, T, D], joins the frames at the context's offsets from each frame that has them all, or
/// those that each row of the indices lists.
inline Value splice(Input x, Input indices = {}, const SpliceOptions& given = {}) {
  static const Operator op("splice");
  return op.call_one({x, indices}, {{"context", given.context}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct TensorListFromTensorOptions {
  Values<int64_t> element_shape = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// A list of the slices of the first axis; -1 in an element shape matches any extent.
inline Value tensor_list_from_tensor(Input x, const TensorListFromTensorOptions& given = {}) {
  static const Operator op("tensor_list_from_tensor");
  return op.call_one({x}, {{"element_shape", given.element_shape}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct TensorListReserveOptions {
  std::optional<int64_t> length = {};
  Values<int64_t> element_shape = {};
  std::optional<foveal_dtype> dtype = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// A list of unset entries.
inline Value tensor_list_reserve(const TensorListReserveOptions& given = {}) {
  static const Operator op("tensor_list_reserve");
  return op.call_one({}, {{"length", given.length}, {"element_shape", given.element_shape},
      {"dtype", given.dtype}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct TensorListGetItemOptions {
  Values<int64_t> element_shape = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// An entry; an unset one reads as zeros.
inline Value tensor_list_get_item(Input list, Input index,
    const TensorListGetItemOptions& given = {}) {
  static const Operator op("tensor_list_get_item");
  return op.call_one({list, index}, {{"element_shape", given.element_shape}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct TensorListSetItemOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The list with one entry replaced; index 0 of an empty list makes the entry.
inline Value tensor_list_set_item(Input list, Input index, Input item,
    const TensorListSetItemOptions& given = {}) {
  static const Operator op("tensor_list_set_item");
  return op.call_one({list, index, item}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct TensorListStackOptions {
  Values<int64_t> element_shape = {};
  std::optional<int64_t> length = {};
  std::optional<foveal_dtype> dtype = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The entries along a new first axis, unset ones as zeros; dtype is that of an empty list.
inline Value tensor_list_stack(Input list, const TensorListStackOptions& given = {}) {
  static const Operator op("tensor_list_stack");
  return op.call_one({list}, {{"element_shape", given.element_shape}, {"length", given.length},
      {"dtype", given.dtype}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct QuantizeOptions {
  std::optional<int64_t> axis = {};
  std::optional<foveal_dtype> dtype = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// round(x / scale) + zero_point, saturated, with parameters for all or along the axis; the type is
/// dtype, that of the zero point, or uint8.
inline Value quantize(Input x, Input scale, Input zero_point = {},
    const QuantizeOptions& given = {}) {
  static const Operator op("quantize");
  return op.call_one({x, scale, zero_point}, {{"axis", given.axis}, {"dtype", given.dtype}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct DequantizeOptions {
  std::optional<int64_t> axis = {};
  std::optional<foveal_dtype> dtype = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// (x - zero_point) * scale, in dtype or the type of the scale.
inline Value dequantize(Input x, Input scale, Input zero_point = {},
    const DequantizeOptions& given = {}) {
  static const Operator op("dequantize");
  return op.call_one({x, scale, zero_point}, {{"axis", given.axis}, {"dtype", given.dtype}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct QuantizedCastOptions {
  std::optional<foveal_dtype> dtype = {};
  Values<double> input_scale = {};
  Values<int64_t> input_zero_point = {};
  std::optional<double> output_scale = {};
  std::optional<int64_t> output_zero_point = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Converts to dtype through the real value; each integer side needs its scale.
inline Value quantized_cast(Input x, const QuantizedCastOptions& given = {}) {
  static const Operator op("quantized_cast");
  return op.call_one({x}, {{"dtype", given.dtype}, {"input_scale", given.input_scale},
      {"input_zero_point", given.input_zero_point}, {"output_scale", given.output_scale},
      {"output_zero_point", given.output_zero_point}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct FakeQuantizeOptions {
  std::optional<int64_t> num_bits = {};
  std::optional<bool> narrow_range = {};
  std::optional<int64_t> axis = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Snaps floats to 2^num_bits levels from low to high, shifted so that 0 is one; a narrow range has
/// one level fewer.
inline Value fake_quantize(Input x, Input low, Input high, const FakeQuantizeOptions& given = {}) {
  static const Operator op("fake_quantize");
  return op.call_one({x, low, high}, {{"num_bits", given.num_bits},
      {"narrow_range", given.narrow_range}, {"axis", given.axis}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SoftmaxCrossEntropyOptions {
  const char* reduction = {};
  std::optional<double> label_smoothing = {};
  std::optional<double> scale = {};
  std::optional<bool> with_gradient = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// -scale * sum(targets * log_softmax(logits)) over the last axis; smoothing gives that share of
/// the targets to all classes evenly.
inline std::vector<Value> softmax_cross_entropy(Input logits, Input targets,
    const SoftmaxCrossEntropyOptions& given = {}) {
  static const Operator op("softmax_cross_entropy");
  return op.call({logits, targets}, {{"reduction", given.reduction},
      {"label_smoothing", given.label_smoothing}, {"scale", given.scale},
      {"with_gradient", given.with_gradient}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SparseSoftmaxCrossEntropyOptions {
  const char* reduction = {};
  std::optional<double> label_smoothing = {};
  std::optional<double> scale = {};
  std::optional<bool> gradient = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// softmax_cross_entropy for class numbers, or its gradient.
inline Value sparse_softmax_cross_entropy(Input logits, Input labels,
    const SparseSoftmaxCrossEntropyOptions& given = {}) {
  static const Operator op("sparse_softmax_cross_entropy");
  return op.call_one({logits, labels}, {{"reduction", given.reduction},
      {"label_smoothing", given.label_smoothing}, {"scale", given.scale},
      {"gradient", given.gradient}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SigmoidCrossEntropyOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The cross-entropy of sigmoid(logits), element by element.
inline Value sigmoid_cross_entropy(Input logits, Input targets,
    const SigmoidCrossEntropyOptions& given = {}) {
  static const Operator op("sigmoid_cross_entropy");
  return op.call_one({logits, targets}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct BinaryCrossEntropyOptions {
  const char* reduction = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// -weights * (targets * ln(p) + (1 - targets) * ln(1 - p)), with 1e-12 added inside each
/// logarithm.
inline Value binary_cross_entropy(Input p, Input targets, Input weights = {},
    const BinaryCrossEntropyOptions& given = {}) {
  static const Operator op("binary_cross_entropy");
  return op.call_one({p, targets, weights}, {{"reduction", given.reduction}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SmoothL1LossOptions {
  std::optional<double> beta = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// d^2 / (2 * beta) where the distance d is below beta, and d - beta / 2 elsewhere.
inline Value smooth_l1_loss(Input prediction, Input target, const SmoothL1LossOptions& given = {}) {
  static const Operator op("smooth_l1_loss");
  return op.call_one({prediction, target}, {{"beta", given.beta}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct L2LossOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Half the sum of the squares.
inline Value l2_loss(Input x, const L2LossOptions& given = {}) {
  static const Operator op("l2_loss");
  return op.call_one({x}, {}, detail::options_of(given.out, given.accumulate, given.device));
}

struct SsdNegativeLossOptions {
  std::optional<double> background = {};
  std::optional<double> minuend = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// A mask of 1 where the label is above the background's, and loss * (minuend - mask).
inline std::vector<Value> ssd_negative_loss(Input loss, Input labels,
    const SsdNegativeLossOptions& given = {}) {
  static const Operator op("ssd_negative_loss");
  return op.call({loss, labels}, {{"background", given.background}, {"minuend", given.minuend}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct VjpOptions {
  std::optional<Operator> function = {};
  Values<int64_t> variables = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The gradient of sum(function(inputs) * cotangent) for each input, or for those at the places in
/// variables; zeros for one that is not floats.
inline std::vector<Value> vjp(Input cotangent, List<Operand> inputs = {},
    const VjpOptions& given = {}) {
  static const Operator op("vjp");
  return op.call(detail::joined({cotangent}, inputs), {{"function", given.function},
      {"variables", given.variables}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct SgdOptions {
  std::optional<double> lr = {};
  std::optional<bool> nesterov = {};
  std::optional<double> momentum = {};
  std::optional<double> dampening = {};
  std::optional<double> weight_decay = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// A step of PyTorch's SGD; the first one has no velocity.
inline std::vector<Value> sgd(Input weights, Input gradient, Input velocity = {},
    const SgdOptions& given = {}) {
  static const Operator op("sgd");
  return op.call({weights, gradient, velocity}, {{"lr", given.lr}, {"nesterov", given.nesterov},
      {"momentum", given.momentum}, {"dampening", given.dampening},
      {"weight_decay", given.weight_decay}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct MomentumOptions {
  std::optional<double> lr = {};
  std::optional<bool> nesterov = {};
  std::optional<double> momentum = {};
  std::optional<bool> with_half = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// velocity = momentum * velocity + gradient / loss_scale, and weights -= lr * velocity; half is
/// the new weights as float16.
inline std::vector<Value> momentum(Input weights, Input gradient, Input velocity,
    Input loss_scale = {}, const MomentumOptions& given = {}) {
  static const Operator op("momentum");
  return op.call({weights, gradient, velocity, loss_scale}, {{"lr", given.lr},
      {"nesterov", given.nesterov}, {"momentum", given.momentum}, {"with_half", given.with_half}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct AdamOptions {
  std::optional<double> lr = {};
  std::optional<bool> nesterov = {};
  std::optional<double> beta1 = {};
  std::optional<double> beta2 = {};
  std::optional<double> epsilon = {};
  std::vector<Operand> out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// A step of TensorFlow's Adam, given each beta to the power of the step's number.
inline std::vector<Value> adam(Input weights, Input gradient, Input mean, Input squares,
    Input beta1_power, Input beta2_power, const AdamOptions& given = {}) {
  static const Operator op("adam");
  return op.call({weights, gradient, mean, squares, beta1_power, beta2_power}, {{"lr", given.lr},
      {"nesterov", given.nesterov}, {"beta1", given.beta1}, {"beta2", given.beta2},
      {"epsilon", given.epsilon}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct AssignOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// The value, which has the variable's type and shape; out=variable stores it.
inline Value assign(Input variable, Input value, const AssignOptions& given = {}) {
  static const Operator op("assign");
  return op.call_one({variable, value}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct AssignAddOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// variable + value, likewise.
inline Value assign_add(Input variable, Input value, const AssignAddOptions& given = {}) {
  static const Operator op("assign_add");
  return op.call_one({variable, value}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct AssignSubOptions {
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// variable - value, likewise.
inline Value assign_sub(Input variable, Input value, const AssignSubOptions& given = {}) {
  static const Operator op("assign_sub");
  return op.call_one({variable, value}, {},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ToChannelBlocksOptions {
  const char* layout = {};
  std::optional<int64_t> block = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// [N, C1, H, W, C0], with C1 = ceil(C / C0) and zeros after the last channel. C0 is `block`: by
/// default 16, or 32 for 8-bit types. First layers take 4.
inline Value to_channel_blocks(Input x, const ToChannelBlocksOptions& given = {}) {
  static const Operator op("to_channel_blocks");
  return op.call_one({x}, {{"layout", given.layout}, {"block", given.block}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct FromChannelBlocksOptions {
  std::optional<int64_t> channels = {};
  const char* layout = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Undoes `to_channel_blocks`.
inline Value from_channel_blocks(Input blocks, const FromChannelBlocksOptions& given = {}) {
  static const Operator op("from_channel_blocks");
  return op.call_one({blocks}, {{"channels", given.channels}, {"layout", given.layout}},
      detail::options_of(given.out, given.accumulate, given.device));
}

struct ToWeightTilesOptions {
  const char* layout = {};
  std::optional<int64_t> block = {};
  std::optional<int64_t> groups = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// K filters as [C1 * H * W, ceil(K / 16), 16, C0], with C0 and C1 as in `to_channel_blocks`. The
/// fewest groups that fill whole tiles share one block-diagonal bank, and banks follow each other
/// along the first axis.
inline Value to_weight_tiles(Input x, const ToWeightTilesOptions& given = {}) {
  static const Operator op("to_weight_tiles");
  return op.call_one({x}, {{"layout", given.layout}, {"block", given.block},
      {"groups", given.groups}}, detail::options_of(given.out, given.accumulate, given.device));
}

struct FromWeightTilesOptions {
  Values<int64_t> shape = {};
  const char* layout = {};
  std::optional<int64_t> groups = {};
  Operand out = {};
  Accumulation accumulate = {1, 0};
  const char* device = {};
};
/// Undoes `to_weight_tiles`, for weights of that shape.
inline Value from_weight_tiles(Input tiles, const FromWeightTilesOptions& given = {}) {
  static const Operator op("from_weight_tiles");
  return op.call_one({tiles}, {{"shape", given.shape}, {"layout", given.layout},
      {"groups", given.groups}}, detail::options_of(given.out, given.accumulate, given.device));
}

}  // namespace ops
}  // namespace v1
}  // namespace foveal
