#include "backends/cpu/legalize.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "backends/cpu/byte_operations.h"
#include "backends/cpu/integer_products.h"
#include "backends/cpu/steps/fft.h"
#include "backends/cpu/steps/images.h"
#include "backends/cpu/training/steps.h"
#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "ops/normalization.h"
#include "ops/preprocess.h"
#include "ops/signal.h"
#include "passes/centred.h"
#include "passes/patterns.h"
#include "passes/phases.h"
#include "passes/rewriter.h"

namespace foveal::cpu {
namespace {

/// Depthwise, with several filters for each channel.
bool has_multiplier(const Program& program, const Instruction& conv) {
  const int64_t groups = conv.as<prim::Conv>()->groups;
  return groups > 1 && groups == program[conv.operands[0]].type.shape.back() &&
         conv.type.shape.back() > groups;
}

bool are_neighbours(const Shape& shape, const Dims& axes) {
  return shape.slice(static_cast<int>(axes[0]), static_cast<int>(axes.back()) + 1).product() == 1;
}

/// A pool over whole images goes row by row first, while each row is still with the core that made
/// it.
bool pools_large_images(const Program& program, const Instruction& reduce) {
  constexpr int64_t least_elements = 8 << 10;
  const Type& input = program[reduce.operands[0]].type;
  return input.shape.size() == 4 && reduce.as<prim::Reduce>()->axes == Dims{1, 2} &&
         input.size() >= least_elements;
}

/// The pooling kernel works on many windows of a row at once, so a few large ones that do not
/// overlap are better off as reductions.
bool has_few_blocks(const Instruction& call) {
  const auto* pool = call.as_composite<ops::Pool>();
  const Shape& shape = call.type.shape;
  if (pool == nullptr || call.type.dtype != DType::f32 || shape.size() != 4 || shape[2] > 4)
    return false;
  for (int axis = 1; const WindowAxis& along : pool->window) {
    if (along.size < 4 || along.dilation > 1 || (shape[axis++] > 1 && along.stride != along.size))
      return false;
  }
  return true;
}

Value reduce_blocks(Value x, const ops::Pool& pool, const Shape& shape) {
  const Dims none = Dims::filled(4, 0);
  for (int axis = 1; const WindowAxis& along : pool.window) {
    const int64_t covered = shape[axis] * along.size;
    const int64_t high = std::max<int64_t>(covered - along.pad_low - x.dim(axis), 0);
    x = pad(x, scalar_like(x, identity_of(pool.fn, x.dtype())), none.with(axis, along.pad_low),
            none.with(axis, high));
    const Shape pooled = x.shape().with(axis, shape[axis]);
    Shape blocks = pooled;
    blocks.insert(axis + 1, along.size);
    x = reshape(reduce(pool.fn, reshape(slice(x, axis, 0, covered), blocks), {axis + 1}), pooled);
    ++axis;
  }
  return x;
}

bool has_kernel(const Instruction& call) {
  const Shape& shape = call.type.shape;
  if (call.as_composite<ops::SampleFrame>() != nullptr) return true;
  if (has_training_step(call)) return true;
  if (call.type.dtype != DType::f32) return false;
  if (const auto* softmax = call.as_composite<ops::Softmax>())
    return softmax->axis == shape.size() - 1;
  if (const auto* softmax = call.as_composite<ops::LogSoftmax>())
    return softmax->axis == shape.size() - 1;
  if (call.as_composite<ops::RealFft>() != nullptr) return has_fft_kernel(call);
  if (const auto* normalize = call.as_composite<ops::Normalize>()) {
    return !normalize->axes.empty() &&
           normalize->axes == Dims::range(shape.size() - normalize->axes.size(), shape.size());
  }
  if (const auto* pool = call.as_composite<ops::Pool>()) {
    return pool->window.size() <= 2 && (pool->fn == ScalarFn::add || pool->fn == ScalarFn::max);
  }
  return call.as_composite<ops::Resample>() != nullptr ||
         call.as_composite<ops::Attention>() != nullptr;
}

/// Whether the int32 sums of a pool are exact in float32.
bool pools_exactly(const Program& program, const Instruction& call) {
  const auto* pool = call.as_composite<ops::Pool>();
  if (pool == nullptr || call.type.dtype != DType::i32) return false;
  double bound = whole_number_bound(program, call.operands[0]).value_or(INFINITY);
  for (const WindowAxis& axis : pool->window) bound *= static_cast<double>(axis.size);
  return pool->fn == ScalarFn::add && bound <= 0x1p24;
}

bool is_legal(const Program& program, Id id, bool folds_constants) {
  const Instruction& instruction = program[id];
  // A product may read it as it is. Otherwise the plan that folds it takes it apart.
  if (folds_constants && instruction.is_constant && instruction.as<prim::Call>() != nullptr)
    return true;
  if (!is_float(instruction.type.dtype) && has_byte_form(program, id)) return false;
  if (has_few_blocks(instruction)) return false;
  if (instruction.as<prim::Call>() != nullptr)
    return has_kernel(instruction) || has_image_kernel(program, instruction) ||
           has_integer_kernel(program, instruction);
  if (const auto* reduce = instruction.as<prim::Reduce>()) {
    return are_neighbours(instruction.type.shape, reduce->axes) &&
           !pools_large_images(program, instruction);
  }
  const auto* conv = instruction.as<prim::Conv>();
  if (instruction.type.dtype == DType::i32 &&
      (conv != nullptr || instruction.as<prim::Dot>() != nullptr)) {
    return exact_channels(program, instruction) == 0;
  }
  return conv == nullptr || instruction.type.dtype != DType::f32 ||
         (conv->window.size() <= 2 && !is_spread(*conv) && !has_multiplier(program, instruction));
}

/// A sum over the taps of the first spatial axis, which joins the batch.
Value without_first_axis(Value x, Value weights, const prim::Conv& whole, const Shape& shape) {
  const WindowAxis& first = whole.window.front();
  const Dims none = Dims::filled(x.rank(), 0);
  const Dims ones = Dims::filled(x.rank(), 1);
  x = pad(x, scalar_like(x, 0), none.with(1, first.pad_low), none.with(1, first.pad_high));
  Value sum;
  for (int64_t tap = 0; tap < first.size; ++tap) {
    const Value planes = slice(x, none.with(1, tap * first.dilation), x.shape().with(1, shape[1]),
                               ones.with(1, first.stride));
    const Value term =
        conv(reshape(planes, x.shape().slice(1, x.rank()).with(0, shape[0] * shape[1])),
             reshape(slice(weights, 0, tap, tap + 1), weights.shape().slice(1, x.rank())),
             {whole.window.begin() + 1, whole.window.end()}, whole.groups);
    sum = sum ? sum + term : term;
  }
  return reshape(sum, shape);
}

class Legalizer {
 public:
  Legalizer(const Program& source, bool folds_constants)
      : source_(source), folds_constants_(folds_constants), uses_(count_uses(source)) {}

  Value rewrite(Program& target, Id id, std::span<const Value> operands) {
    const Instruction& instruction = source_[id];
    if (instruction.as<prim::Pointwise>() != nullptr) return before_weaving(target, id, operands);
    if (const auto* result = instruction.as<prim::Result>()) {
      const auto inlined = inlined_.find(instruction.operands[0]);
      return inlined != inlined_.end() ? inlined->second[result->index] : Value();
    }
    if (is_legal(source_, id, folds_constants_)) return {};
    if (has_byte_form(source_, id)) return on_bytes(rebuild(target, instruction, operands));
    if (has_few_blocks(instruction))
      return reduce_blocks(operands[0], *instruction.as_composite<ops::Pool>(),
                           instruction.type.shape);
    if (pools_exactly(source_, instruction)) {
      const Window& window = instruction.as_composite<ops::Pool>()->window;
      return cast(ops::pool(ScalarFn::add, cast(operands[0], DType::f32), window), DType::i32);
    }
    if (const auto* call = instruction.as<prim::Call>())
      return (inlined_[id] = call->composite->decompose(operands)).front();
    if (const auto* p = instruction.as<prim::Reduce>()) {
      return reduce(p->fn, reduce(p->fn, operands[0], {p->axes.back()}), p->axes);
    }
    if (instruction.type.dtype == DType::i32)
      return product_in_floats(instruction, operands[0], operands[1],
                               exact_channels(source_, instruction));
    return rewrite_conv(id, *instruction.as<prim::Conv>(), operands[0], operands[1]);
  }

 private:
  Value rewrite_conv(Id id, prim::Conv p, Value x, Value weights) {
    const Shape& shape = source_[id].type.shape;
    if (has_phases(p)) return (unwoven_[id] = phases_of(x, weights, p, shape)).woven();
    if (is_spread(p)) {
      const Dims none = Dims::filled(x.rank(), 0);
      Dims steps{1};
      for (WindowAxis& axis : p.window) steps.push_back(std::exchange(axis.input_dilation, 1));
      return conv(pad(x, scalar_like(x, 0), none, none, steps + Dims{1}), weights, p.window,
                  p.groups);
    }
    if (p.window.size() > 2) return without_first_axis(x, weights, p, shape);
    const Value copies =
        broadcast(reshape(x, x.shape() + Shape{1}), x.shape() + Shape{shape.back() / p.groups});
    return conv(reshape(copies, x.shape().with(-1, shape.back())), weights, p.window, shape.back());
  }

  /// Keeps a bias and an activation next to the convolution, where they fuse with it.
  Value before_weaving(Program& target, Id id, std::span<const Value> operands) {
    const Instruction& instruction = source_[id];
    const auto found = unwoven_.find(instruction.operands[0]);
    if (found == unwoven_.end() || uses_[found->first] > 1 ||
        instruction.type != operands[0].type())
      return {};
    Phases phases = found->second;
    std::vector<Value> moved{phases.channels};
    for (const Value operand : operands.subspan(1)) {
      if (!operand.is_constant() || !is_per_channel(operand.shape(), phases.shape)) return {};
      moved.push_back(phases.repeated(operand));
    }
    phases.channels = target.add({instruction.primitive, phases.channels.type()}, moved);
    return (unwoven_[id] = phases).woven();
  }

  const Program& source_;
  bool folds_constants_;
  std::vector<int> uses_;
  std::unordered_map<Id, Phases> unwoven_;
  std::unordered_map<Id, std::vector<Value>> inlined_;
};

bool is_all_legal(const Program& program, bool folds_constants) {
  const std::vector<int> uses = count_uses(program);
  for (Id id = 0; id < program.size(); ++id) {
    if (uses[id] > 0 && !is_legal(program, id, folds_constants)) return false;
  }
  return true;
}

}  // namespace

Program legalize(Program program, bool folds_constants) {
  while (!is_all_legal(program, folds_constants)) {
    Legalizer legalizer(program, folds_constants);
    program = rewritten(program, [&](Program& target, Id id, std::span<const Value> operands) {
      return legalizer.rewrite(target, id, operands);
    });
  }
  return program;
}

}  // namespace foveal::cpu
