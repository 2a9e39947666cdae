#include "backends/gpu/legalize.h"

#include <algorithm>
#include <map>

#include "backends/gpu/kernels/kernels.h"
#include "backends/gpu/operations.h"
#include "ir/evaluate.h"
#include "ops/arithmetic.h"
#include "ops/composites.h"
#include "passes/phases.h"
#include "passes/rewriter.h"
#include "passes/simplify.h"
#include "passes/sink_transposes.h"

namespace foveal::gpu {
namespace {

/// The steps of a loop's body are queued once for each trip.
constexpr int64_t most_unrolled_instructions = 1 << 17;

/// In float32, cut towards zero and made odd unless it is exact. Rounding that again to fewer bits
/// gives what rounding `x` would.
Value rounded_to_odd(Value x) {
  if (x.dtype() == DType::f32 || size_of(x.dtype()) <= 2) return cast(x, DType::f32);
  const Value wide = cast(x, DType::f64), near = cast(wide, DType::f32),
              back = cast(near, DType::f64);
  const Value cut = bitcast(near, DType::u32) - cast(ops::abs(back) > ops::abs(wide), DType::u32);
  return bitcast(cut | cast(ops::logical_not(ops::equal(back, wide)), DType::u32), DType::f32);
}

/// `to` of each of the `codes` of a narrow type, from a table that is folded on the CPU.
Value looked_up(Value codes, DType narrow, DType to) {
  const Value all = cast(iota(codes.program(), 1 << (8 * size_of(narrow))), codes.dtype());
  return gather(cast(bitcast(all, narrow), to), cast(codes, DType::i64), 0);
}

/// A cast from or to a narrow type, by way of those that kernels know.
Value narrow_cast(Value x, DType to) {
  const DType from = x.dtype();
  if (!loops::has_spelling(from) && size_of(from) == 1)
    return looked_up(bitcast(x, DType::u8), from, to);
  if (is_integer(to) && !loops::has_spelling(to))
    return bitcast(cast(cast(x, DType::i64) & ((1 << info(to).bits) - 1), DType::u8), to);
  if (loops::has_spelling(to) || size_of(to) == 2) return cast(rounded_to_odd(x), to);
  // The upper half of the bits, made odd in the same way, is enough for a float of one byte.
  const Value bits = bitcast(rounded_to_odd(x), DType::u32);
  const Value upper = bits / 65536 | cast((bits & 65535) > 0, DType::u32);
  return looked_up(cast(upper, DType::u16), DType::bf16, to);
}

/// Tiles would be nearly empty.
bool is_tiny_product(const Program& program, const Instruction& instruction) {
  const Shape& shape = instruction.type.shape;
  return instruction.as<prim::Dot>() != nullptr && shape.size() > 2 &&
         shape.size() < Dims::capacity && program[instruction.operands[1]].type.shape.size() > 2 &&
         shape[shape.size() - 2] * shape.back() <= 32;
}

Value as_reduction(Value a, Value b, const Shape& shape) {
  Shape right = b.shape();
  right.insert(b.rank() - 2, 1);
  return reshape(reduce(ScalarFn::add, reshape(a, a.shape() + Shape{1}) * reshape(b, right), {-2}),
                 shape);
}

/// Joins the resampling before it, if a thread then has few taps.
Value as_resize(int axis, std::span<const Value> operands, const Type& type, bool may_join) {
  constexpr int64_t most_taps = 16;
  const Value x = operands[0];
  Dims axes;
  std::vector<Value> all{x};
  if (const auto* earlier = x->as_composite<Resize>();
      earlier != nullptr && may_join && !earlier->axes.contains(axis)) {
    int64_t taps = operands[1].dim(1);
    for (int i = 0; i < earlier->axes.size(); ++i) taps *= x.operand(1 + 2 * i).dim(1);
    if (taps <= most_taps) {
      axes = earlier->axes;
      all.clear();
      for (const Id id : x->operands) all.push_back(x.program().value(id));
    }
  }
  all.insert(all.end(), {operands[1], operands[2]});
  return call(std::make_shared<Resize>(axes + Dims{axis}), all, {type}).front();
}

/// One round of rewriting towards what kernels take.
class KernelLegalizer {
 public:
  KernelLegalizer(const Program& source, const Target& target)
      : source_(source), target_(target), uses_(count_uses(source)) {}

  /// Nothing if all is as it should be.
  std::optional<Program> run() && {
    Program program =
        rewritten(source_, [&](Program& /*into*/, Id id, std::span<const Value> operands) {
          const Value replacement = source_[id].is_constant ? Value() : rewrite(id, operands);
          has_changed_ |= static_cast<bool>(replacement);
          return replacement;
        });
    return has_changed_ ? std::optional(std::move(program)) : std::nullopt;
  }

 private:
  Value rewrite(Id id, std::span<const Value> operands) {
    const Instruction& instruction = source_[id];
    if (const auto* result = instruction.as<prim::Result>()) {
      const auto found = inlined_.find(instruction.operands[0]);
      return found != inlined_.end() ? found->second[result->index] : Value();
    }
    if (const auto* resample = instruction.as_composite<ops::Resample>())
      return as_resize(resample->axis, operands, instruction.type,
                       uses_[instruction.operands[0]] == 1);
    if (const auto* conv = instruction.as<prim::Conv>();
        conv != nullptr && has_phases(*conv) && !is_window(instruction) &&
        2 * std::ssize(conv->window) + 3 <= Dims::capacity) {
      return phases_of(operands[0], operands[1], *conv, instruction.type.shape).woven();
    }
    if (is_tiny_product(source_, instruction))
      return as_reduction(operands[0], operands[1], instruction.type.shape);
    if (instruction.applies(ScalarFn::cast) &&
        !can_cast(operands[0].dtype(), instruction.type.dtype))
      return narrow_cast(operands[0], instruction.type.dtype);
    const auto* call = instruction.as<prim::Call>();
    if (call == nullptr || can_write(target_, source_, instruction)) return {};
    return (inlined_[id] = call->composite->decompose(operands)).front();
  }

  const Program& source_;
  const Target& target_;
  std::vector<int> uses_;
  std::map<Id, std::vector<Value>> inlined_;
  bool has_changed_ = false;
};

int64_t unrolled_size(const prim::Loop& loop) {
  int64_t size = 0;
  for (Id id = 0; id < loop.body->size(); ++id) {
    const auto* inner = (*loop.body)[id].as<prim::Loop>();
    size += inner != nullptr ? unrolled_size(*inner) : 1;
  }
  const int64_t too_many = most_unrolled_instructions + 1;
  return std::min(std::min(size, too_many) * std::min(loop.max_trips, too_many), too_many);
}

std::string obstacle_to_trips(const prim::Loop& loop) {
  const Program& body = *loop.body;
  const Id keeps_going = body.outputs().front();
  if (!body[keeps_going].is_constant || evaluate_constant(body, keeps_going).to_ints().front() == 0)
    return "the loop may end early";
  return unrolled_size(loop) > most_unrolled_instructions ? "the loop is too long to unroll" : "";
}

std::string obstacle_in_body(const Target& target, const Program& body) {
  for (const Id id :
       dependencies(body, body.outputs(), [&](Id id) { return body[id].is_constant; })) {
    if (std::string reason = obstacle_to(target, body, id); !reason.empty()) return reason;
  }
  return {};
}

/// A loop that stays on the CPU keeps the body that it has.
Program with_legal_loops(Program program, const devices::Accelerator& device,
                         const Target& target) {
  return rewritten(program, [&](Program& into, Id id, std::span<const Value> operands) {
    const auto* loop = program[id].as<prim::Loop>();
    if (loop == nullptr || program[id].is_constant || !obstacle_to_trips(*loop).empty())
      return Value();
    prim::Loop legal = *loop;
    legal.body = std::make_shared<Program>(legalize(*loop->body, device, target));
    if (!obstacle_to_trips(legal).empty() || !obstacle_in_body(target, *legal.body).empty())
      return Value();
    return into.add({std::move(legal), program[id].type, {}, program[id].results}, operands);
  });
}

}  // namespace

Program legalize(const Program& program, const devices::Accelerator& device, const Target& target) {
  Program legal = simplify(sink_transposes(program));
  if (target.has_kernels) {
    while (std::optional<Program> next = KernelLegalizer(legal, target).run())
      legal = std::move(*next);
    legal = with_legal_loops(std::move(legal), device, target);
  }
  return with_operations(std::move(legal), device, target);
}

std::string obstacle_to(const Target& target, const Program& program, Id id) {
  const Instruction& instruction = program[id];
  if (instruction.is_constant || instruction.as<prim::Input>() != nullptr ||
      instruction.as<prim::Result>() != nullptr ||
      instruction.as_composite<Operation>() != nullptr) {
    return {};
  }
  if (instruction.as<prim::Host>() != nullptr) return "it is a host function";
  if (!target.has_kernels)
    return instruction.as<prim::Reshape>() != nullptr ? "" : "the device has no operation for it";
  std::vector<Type> types(instruction.result_types().begin(), instruction.result_types().end());
  for (const Id operand : instruction.operands) types.push_back(program[operand].type);
  for (const Type& type : types) {
    if (!can_hold(target, type)) return fmt::format("the device has no kernels for {}", type);
  }
  if (const auto* loop = instruction.as<prim::Loop>()) {
    if (loop->max_trips == 0) return "the loop makes no trip";
    const std::string reason = obstacle_to_trips(*loop);
    return reason.empty() ? obstacle_in_body(target, *loop->body) : reason;
  }
  return can_write(target, program, instruction) ? "" : "the device has no kernel for it";
}

}  // namespace foveal::gpu
