#include "backends/cpu/plan.h"

#include <algorithm>
#include <unordered_set>

#include "backends/cpu/choose_steps.h"
#include "backends/cpu/legalize.h"
#include "backends/cpu/steps/pointwise.h"
#include "backends/cpu/training/steps.h"
#include "passes/integers.h"
#include "passes/simplify.h"
#include "passes/sink_transposes.h"

namespace foveal::cpu {
namespace {

/// An update may replace the state that no later step reads.
void add_updated_state(const Steps& steps, const BufferUses& uses, int64_t index,
                       std::vector<std::pair<int, int>>& pairs) {
  const Step& step = steps.steps[index];
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    const int from = step.inputs[step.inputs.size() - step.outputs.size() + i].buffer;
    const int to = step.outputs[i].buffer;
    if (steps.buffers[from].kind == Buffer::Kind::input && uses[from].end == index + 1 &&
        steps.buffers[to].kind == Buffer::Kind::output && uses[to].begin == index) {
      pairs.emplace_back(steps.buffers[from].index, steps.buffers[to].index);
    }
  }
}

/// The inputs and outputs that one pointwise step alone touches, element for element, and those of
/// updates.
std::vector<std::pair<int, int>> find_overwrites(const Steps& steps) {
  std::vector<std::pair<int, int>> pairs;
  const BufferUses uses = find_uses(steps);
  for (const Step& step : steps.steps) {
    if (step.kernel->traits().name == update_kernel_name)
      add_updated_state(steps, uses, &step - steps.steps.data(), pairs);
    if (step.kernel->traits().name != pointwise_kernel_name) continue;
    const Place& output = step.outputs.front();
    const auto is_own = [&](const Place& place, Buffer::Kind kind) {
      return steps.buffers[place.buffer].kind == kind && uses[place.buffer].size() == 1;
    };
    for (const Place& input : step.inputs) {
      const Place alike = input.with(output.layout);
      const auto lies_alike = [&](const Place& other) {
        return other.buffer != input.buffer ||
               (other.is_same_as(alike) && size_of(other.dtype) == size_of(output.dtype));
      };
      if (is_own(input, Buffer::Kind::input) && is_own(output, Buffer::Kind::output) &&
          std::ranges::all_of(step.inputs, lies_alike)) {
        pairs.emplace_back(steps.buffers[input.buffer].index, steps.buffers[output.buffer].index);
      }
    }
  }
  return pairs;
}

}  // namespace

CpuPlan::CpuPlan(Program program, const PlanOptions& options) : weights_(options.weights) {
  program = to_integers(sink_transposes(program), Averages::in_floats);
  program = simplify(program);
  program_ = std::make_unique<Program>(legalize(std::move(program), weights_ != nullptr));
  Builder builder(*program_, options);
  choose_steps(builder);
  steps_ = builder.finish();
  overwrites_ = find_overwrites(steps_);
  requests_ = std::move(builder.requests());
  schedule_ = make_schedule(steps_, static_cast<int>(program_->inputs().size()),
                            static_cast<int>(program_->outputs().size()), options.threads);
}

int64_t CpuPlan::weight_bytes() const {
  std::unordered_set<const Weight*> counted;
  int64_t bytes = 0;
  for (const Buffer& buffer : steps_.buffers) {
    if (buffer.weight && counted.insert(buffer.weight.get()).second) bytes += buffer.bytes;
  }
  return bytes;
}

int64_t CpuPlan::multiply_adds() const {
  int64_t total = 0;
  for (const Step& step : steps_.steps) total += step.kernel->traits().multiply_adds;
  return total;
}

bool CpuPlan::can_overwrite(int input, int output) const {
  return std::ranges::count(overwrites_, std::pair(input, output)) > 0;
}

void CpuPlan::prepare() {
  if (!requests_.empty()) weights_->fill(requests_);
  for (Step& step : steps_.steps) {
    step.kernel->prepare();
    step.inputs = std::vector<Place>();
  }
  requests_ = std::vector<WeightRequest>();
  program_.reset();
}

void CpuPlan::run(std::span<const void* const> inputs, std::span<void* const> outputs,
                  std::byte* workspace, Profile* profile) const {
  auto* base = reinterpret_cast<std::byte**>(workspace);
  *base++ = workspace;
  for (const void* input : inputs) *base++ = static_cast<std::byte*>(const_cast<void*>(input));
  for (void* output : outputs) *base++ = static_cast<std::byte*>(output);

  StopSignal* const stop = StopSignal::current();
  check_stop(stop);
  FloatMode mode;
  for (const Phase& phase : schedule_.phases) {
    if (profile != nullptr) profile->push_back(describe(phase));
    if (phase.shares.size() == 1) {
      run_share(phase, 0, workspace, mode, stop);
    } else {
      parallel_for(static_cast<int>(phase.shares.size()),
                   [this, &phase, workspace, stop](Share share) {
                     const StopSignal::Scope scope(stop);  // For the bodies of loops.
                     FloatMode own_mode;
                     run_share(phase, share.index, workspace, own_mode, stop);
                   });
    }
    if (profile != nullptr)
      profile->back().duration = std::chrono::steady_clock::now() - profile->back().start;
  }
}

void CpuPlan::run_share(const Phase& phase, int share, std::byte* workspace, FloatMode& mode,
                        StopSignal* stop) const {
  std::byte* scratch = workspace + schedule_.own_memory + share * schedule_.own_bytes;
  for (const Task& task : phase.shares[share]) {
    check_stop(stop);
    // Elsewhere denormals are kept: they may be the very result, and switching has its cost.
    constexpr int64_t many_products = 1 << 15;
    mode.flush_denormals(task.kernel->traits().multiply_adds >= many_products);
    try {
      task.kernel->run({&schedule_.addresses[task.addresses],
                        reinterpret_cast<std::byte**>(workspace), task.band, task.share, scratch});
    } catch (const Error& error) {
      throw task.origin != nullptr ? error.within(*task.origin) : error;
    }
  }
}

StepTime CpuPlan::describe(const Phase& phase) const {
  StepTime time;
  for (const Step& step : steps_.in(phase.steps)) {
    time.kernel += (time.kernel.empty() ? "" : " > ") + std::string(step.kernel->traits().name);
    time.multiply_adds += step.kernel->traits().multiply_adds;
    time.result = {step.outputs.back().dtype, step.outputs.back().shape()};
    if (time.node.empty() && step.origin != nullptr) time.node = *step.origin;
  }
  time.start = std::chrono::steady_clock::now();
  return time;
}

}  // namespace foveal::cpu
