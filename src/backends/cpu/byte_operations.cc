#include "backends/cpu/byte_operations.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/integer_window.h"
#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "passes/centred.h"
#include "passes/patterns.h"

namespace foveal::cpu {
namespace {

/// Whether a zero point is known to be a number of the type of its bytes, or near enough for 16
/// bits to hold the difference.
bool has_byte_zero(const Program& program, const Centred& centred) {
  if (!centred.zero) return true;
  const DType dtype = program[centred.bytes].type.dtype;
  if (const auto number = program[*centred.zero].literal())
    return *number >= lowest_value(dtype) && *number <= highest_value(dtype);
  Id id = *centred.zero;
  while (program[id].as<prim::Reshape>() != nullptr) id = program[id].operands[0];
  return program[id].applies(ScalarFn::cast) &&
         program[program[id].operands[0]].type.dtype == dtype;
}

struct ProductOperands {
  Centred x;
  Centred weights;
};

std::optional<ProductOperands> match_product(const Program& program, const Instruction& product) {
  const auto* conv = product.as<prim::Conv>();
  if (conv == nullptr && product.as<prim::Dot>() == nullptr) return {};
  const auto x = match_centred(program, product.operands[0]);
  const auto weights = match_centred(program, product.operands[1]);
  if (!x || !weights || !has_byte_zero(program, *x) ||
      (x->zero && program[*x->zero].type.size() != 1))
    return {};
  const Shape& shape = program[weights->bytes].type.shape;
  if (const std::optional<Id> zero = weights->zero) {
    if (!program[*zero].is_constant || !is_per_channel(program[*zero].type.shape, shape) ||
        whole_number_bound(program, *zero).value_or(INFINITY) > 1024)
      return {};
  }
  const auto is_spread = [](const WindowAxis& axis) { return axis.input_dilation > 1; };
  if (conv != nullptr ? conv->window.size() > 2 || std::ranges::any_of(conv->window, is_spread)
                      : shape.size() != 2)
    return {};
  return ProductOperands{*x, *weights};
}

struct WeightedBytes {
  Id bytes;
  ops::Levels levels;
  float weight;
};

std::optional<WeightedBytes> match_term(const Program& program, Id id, const Shape& shape) {
  if (!program[id].applies(ScalarFn::mul)) return {};
  const auto x = match_centred(program, program[id].operands[0]);
  const auto weight = program[program[id].operands[1]].literal();
  if (!x || !weight || std::abs(*weight) > 0x1p15 || !has_byte_zero(program, *x)) return {};
  const Type& type = program[x->bytes].type;
  const auto zero = x->zero ? program[*x->zero].literal() : 0;
  if (!zero || type.shape != shape) return {};
  return WeightedBytes{x->bytes, ops::Levels::of(type.dtype, static_cast<int32_t>(*zero)),
                       static_cast<float>(*weight)};
}

struct AdditionOperands {
  Id a, b;
  ByteSum sum;
};

std::optional<AdditionOperands> match_addition(const Program& program, const Instruction& call) {
  const auto* rescale = call.as_composite<ops::Rescale>();
  if (rescale == nullptr || !is_byte(call.type.dtype) || call.type.shape.empty()) return {};
  const Instruction& sum = program[call.operands[0]];
  const auto scale = program[call.operands[1]].literal();
  if (!scale || !sum.applies(ScalarFn::add)) return {};
  const auto a = match_term(program, sum.operands[0], call.type.shape);
  const auto b = match_term(program, sum.operands[1], call.type.shape);
  if (!a || !b) return {};
  return AdditionOperands{
      a->bytes,
      b->bytes,
      {a->levels, b->levels, a->weight, b->weight, static_cast<float>(*scale), rescale->levels}};
}

Value byte_product(Value product, const ProductOperands& operands) {
  Program& program = product.program();
  auto composite = std::make_shared<ByteProduct>();
  const auto* conv = product->as<prim::Conv>();
  composite->conv = conv != nullptr ? *conv : prim::Conv{{}, 1};
  std::vector<int64_t>& zeros = composite->weight_zeros = {0};
  if (operands.weights.zero) zeros = program.value(*operands.weights.zero).fetch().to_ints();
  if (std::ranges::count(zeros, zeros.front()) == std::ssize(zeros)) zeros.resize(1);

  Value x = program.value(operands.x.bytes);
  // A depthwise convolution with several filters for each channel reads each several times.
  if (int64_t& groups = composite->conv.groups; groups > 1 && groups == x.dim(-1)) {
    const Shape copies = x.shape() + Shape{product.dim(-1) / groups};
    groups = product.dim(-1);
    if (copies.back() > 1)
      x = reshape(broadcast(reshape(x, copies.with(-1, 1)), copies), x.shape().with(-1, groups));
  }
  const Value zero =
      operands.x.zero ? reshape(program.value(*operands.x.zero), {}) : scalar_like(product, 0);
  return call(composite, {{x, program.value(operands.weights.bytes), zero}}, {product.type()})
      .front();
}

}  // namespace

Fingerprint ByteProduct::settings() const {
  return fingerprint_of(conv.window, conv.groups, weight_zeros);
}

std::vector<Value> ByteProduct::decompose(std::span<const Value> operands) const {
  const Value x = cast(operands[0], DType::i32) - operands[2];
  const Tensor zeros = Tensor::of({std::ssize(weight_zeros)}, weight_zeros).converted(DType::i32);
  const Value weights = cast(operands[1], DType::i32) - x.program().constant(zeros);
  return {conv.window.empty() ? dot(x, weights)
                              : foveal::conv(x, weights, conv.window, conv.groups)};
}

Fingerprint ByteAddition::settings() const {
  const auto of = [](const ops::Levels& levels) { return ops::Rescale(levels).settings(); };
  return fingerprint_of(of(sum.a), of(sum.b), of(sum.result), sum.a_weight, sum.b_weight,
                        sum.scale);
}

std::vector<Value> ByteAddition::decompose(std::span<const Value> operands) const {
  const Value sums = (cast(operands[0], DType::i32) - sum.a.zero) * sum.a_weight +
                     (cast(operands[1], DType::i32) - sum.b.zero) * sum.b_weight;
  const Value scale = sums.program().constant(Tensor::scalar(sum.scale, DType::f32));
  return {ops::rescale(sums, scale, sum.result)};
}

bool has_byte_form(const Program& program, Id id) {
  return match_product(program, program[id]) || match_addition(program, program[id]);
}

Value on_bytes(Value value) {
  Program& program = value.program();
  if (const auto product = match_product(program, value.instruction()))
    return byte_product(value, *product);
  const auto addition = match_addition(program, value.instruction());
  if (!addition) return value;
  return call(std::make_shared<ByteAddition>(addition->sum),
              {{program.value(addition->a), program.value(addition->b)}}, {value.type()})
      .front();
}

bool has_integer_kernel(const Program& program, const Instruction& call) {
  const Type& type = call.type;
  if (call.as_composite<ByteProduct>() != nullptr) return true;
  if (!is_byte(type.dtype) || type.shape.empty()) return false;
  if (const auto* pool = call.as_composite<ops::Pool>()) {
    return pool->fn == ScalarFn::max && pool->window.size() <= 2 &&
           type.shape.back() >= least_pooled_channels;
  }
  if (call.as_composite<ops::TfliteRescale>() != nullptr) {
    const auto all = [&](int operand, auto predicate) {
      const auto* numbers = program[call.operands[operand]].as<prim::Constant>();
      return numbers != nullptr && std::ranges::all_of(numbers->tensor.to_ints(), predicate);
    };
    const bool rounds_once =
        call.as_composite<ops::TfliteRescale>()->rounding == ops::TfliteRounding::once;
    return program[call.operands[0]].type.dtype == DType::i32 &&
           all(1, [](int64_t mantissa) { return mantissa >= 0; }) &&
           all(2, [=](int64_t exponent) { return exponent <= (rounds_once ? -1 : 0); });
  }
  return call.as_composite<ByteAddition>() != nullptr ||
         (call.as_composite<ops::Rescale>() != nullptr &&
          is_per_channel(program[call.operands[1]].type.shape, type.shape));
}

}  // namespace foveal::cpu
