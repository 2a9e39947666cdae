#include "backends/cpu/steps/structure.h"

#include <cstring>
#include <utility>

#include "backends/cpu/plan.h"
#include "core/memory.h"
#include "ir/evaluate.h"
#include "passes/rewriter.h"

namespace foveal::cpu {
namespace {

class EvaluatedKernel final : public Kernel {
 public:
  EvaluatedKernel(const Program& program, Id id) : instruction_(program[id]) {
    for (const Id operand : instruction_.operands) types_.push_back(program[operand].type);
    traits_ = {.name = instruction_.name(), .splits = false};
  }

  void run(const Work& work) const override {
    int index = 0;
    std::vector<Tensor> operands;
    for (const Type& type : types_) operands.emplace_back(type, work.operand<std::byte>(index++));
    for (const Tensor& result : evaluate(instruction_, operands)) {
      std::memcpy(work.operand<std::byte>(index++), result.data(), result.bytes());
    }
  }

 private:
  Instruction instruction_;
  std::vector<Type> types_;
};

/// Runs the plan of a body. The carried values go back and forth between the results and scratch
/// memory, and emitted ones are computed straight into their stacks.
class LoopKernel final : public Kernel {
 public:
  LoopKernel(const prim::Loop& loop, const PlanOptions& options)
      : body_(extract(*loop.body, loop.body->inputs(), loop.body->outputs()), options),
        max_trips_(loop.max_trips),
        carried_(loop.carried),
        inputs_(static_cast<int>(loop.body->inputs().size())) {
    for (const Id id : loop.body->outputs()) bytes_.push_back((*loop.body)[id].type.bytes());
    int64_t bytes = 0;
    const auto reserve = [&](int64_t more) {
      return std::exchange(bytes, bytes + round_up(more, cache_line_bytes));
    };
    reserve(body_.workspace_bytes());
    pointers_ = reserve(static_cast<int64_t>((inputs_ + bytes_.size()) * sizeof(void*)));
    for (int i = 0; i <= carried_; ++i) spares_.push_back(reserve(bytes_[i]));
    // A loop that only its condition ends allows INT64_MAX trips.
    const double products = 1.0 * body_.multiply_adds() * max_trips_;
    traits_ = {.name = "loop",
               .multiply_adds = static_cast<int64_t>(std::min(products, 0x1p42)),
               .scratch_bytes = bytes,
               .splits = false};
  }

  void prepare() override { body_.prepare(); }

  // Position 0 is the trip among the body's inputs, whether to go on among its outputs, and the
  // number of trips among the step's outputs. After it, all three line up.
  void run(const Work& work) const override {
    const auto outputs = static_cast<int>(bytes_.size());
    const std::span from(reinterpret_cast<const void**>(work.scratch + pointers_), inputs_);
    const std::span to(reinterpret_cast<void**>(work.scratch + pointers_) + inputs_, outputs);
    const auto result = [&](int i) { return work.operand<std::byte>(inputs_ - 1 + i); };
    auto& trip = *reinterpret_cast<int64_t*>(result(0));
    std::byte& keep_going = work.scratch[spares_[0]];
    from[0] = &trip;
    to[0] = &keep_going;
    for (int i = 1; i < inputs_; ++i) from[i] = work.operand<std::byte>(i - 1);

    for (trip = 0, keep_going = std::byte{1}; trip < max_trips_ && keep_going != std::byte{0};
         ++trip) {
      for (int i = 1; i <= carried_; ++i)
        to[i] = trip % 2 == 0 ? result(i) : work.scratch + spares_[i];
      for (int i = carried_ + 1; i < outputs; ++i) to[i] = result(i) + trip * bytes_[i];
      body_.run(from, to, work.scratch, nullptr);
      for (int i = 1; i <= carried_; ++i) from[i] = to[i];
    }
    for (int i = 1; i <= carried_; ++i) std::memmove(result(i), from[i], bytes_[i]);
    for (int i = carried_ + 1; i < outputs; ++i) {
      std::memset(result(i) + trip * bytes_[i], 0, (max_trips_ - trip) * bytes_[i]);
    }
  }

 private:
  CpuPlan body_;
  int64_t max_trips_;
  int carried_;
  int inputs_;
  std::vector<int64_t> bytes_;  // Of the body's outputs.
  // Offsets in scratch memory, after the body's workspace.
  int64_t pointers_;
  std::vector<int64_t> spares_;
};

void add_with_dense_operands(Builder& builder, Id id, std::unique_ptr<Kernel> kernel) {
  const Program& program = builder.program();
  std::vector<Place> inputs;
  for (const Id operand : program[id].operands) inputs.push_back(builder.dense(operand));
  std::vector<Place> outputs;
  if (program[id].results.empty()) outputs.push_back(builder.dense_result(id));
  for (const Type& type : program[id].results) outputs.push_back(builder.temporary(type));
  builder.define_results(id, outputs);
  builder.add(std::move(kernel), std::move(inputs), std::move(outputs));
}

}  // namespace

void add_loop(Builder& builder, Id id) {
  add_with_dense_operands(
      builder, id,
      std::make_unique<LoopKernel>(*builder.program()[id].as<prim::Loop>(), builder.options()));
}

void add_evaluated(Builder& builder, Id id) {
  add_with_dense_operands(builder, id, std::make_unique<EvaluatedKernel>(builder.program(), id));
}

}  // namespace foveal::cpu
