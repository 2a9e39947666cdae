#include "backends/cpu/training/steps.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/kernels/row_gradients.h"
#include "backends/cpu/training/parts.h"
#include "ops/backward.h"
#include "ops/batch_statistics.h"
#include "ops/markers.h"

namespace foveal::cpu {
namespace {

void add_update(Builder& builder, Id id) {
  const Program& program = builder.program();
  const std::vector<Place> inputs = dense_operands(builder, id);
  const auto arrays = static_cast<int>(inputs.size()) - 2;
  std::vector<Place> outputs(arrays);
  if (arrays == 1) outputs[0] = builder.dense_result(id);
  // The results that are used follow their instruction.
  for (Id next = id + 1; next < program.size() && next <= id + arrays; ++next) {
    const auto* result = program[next].as<prim::Result>();
    if (result != nullptr && program[next].operands[0] == id)
      outputs[result->index] = builder.dense_result(next);
  }
  for (Place& output : outputs) {
    if (output.buffer < 0) output = builder.temporary(program[id].results.front());
  }
  builder.define_results(id, outputs);

  const int64_t size = inputs[1].shape().product();
  add_step(builder, {.name = update_kernel_name, .cycles = cycles_for_vectors(size, 6 * arrays)},
           inputs, outputs, [=](const Work& work) {
             ops::UpdateTerms<float> terms{};
             std::memcpy(&terms, work.operand<float>(0), sizeof terms);
             std::array<const float*, 3> state{};
             std::array<float*, 3> next{};
             for (int i = 0; i < arrays; ++i) {
               state[i] = work.operand<float>(2 + i);
               next[i] = work.operand<float>(2 + arrays + i);
             }
             update_elements(terms, work.operand<float>(1), std::span(state).first(arrays),
                             std::span(next).first(arrays), work.part(size));
           });
}

void add_sum_of_squares(Builder& builder, Id id) {
  const std::vector<Place> inputs = dense_operands(builder, id);
  const int64_t size = inputs[0].shape().product();
  constexpr int64_t least_to_divide = 1 << 15;
  add_sum_in_parts(builder, {.name = "sum of squares", .cycles = cycles_for_vectors(size, 2)},
                   inputs, builder.dense_result(id),
                   size < least_to_divide ? 1 : builder.options().threads,
                   [size](const Work& work, Share part, float* sum) {
                     const Range mine = part.of(size);
                     *sum = sum_of_squares(work.operand<float>(0) + mine.begin, mine.size());
                   });
}

void add_again(Builder& builder, Id id) {
  builder.define(id, builder.any(builder.program()[id].operands[0]));
}

using AddStep = void (*)(Builder&, Id);

template <class T>
bool is_composite(const Instruction& call) {
  const T* composite = call.as_composite<T>();
  if constexpr (requires { composite->window; }) {
    return composite != nullptr && composite->window.size() <= 2;
  }
  return composite != nullptr;
}

AddStep training_step_for(const Instruction& call) {
  static constexpr std::pair<bool (*)(const Instruction&), AddStep> table[] = {
      {is_composite<ops::WeightGradient>, add_weight_gradient},
      {is_composite<ops::DepthwiseGradient>, add_depthwise_gradient},
      {is_composite<ops::MaxPoolGradient>, add_max_pool_gradient},
      {is_composite<ops::NormalizeGradient>, add_normalize_gradient},
      {is_composite<ops::AttentionGradient>, add_attention_gradient},
      {is_composite<ops::BatchStatistics>, add_batch_statistics},
      {is_composite<ops::BatchNorm>, add_batch_norm},
      {is_composite<ops::SumOfSquares>, add_sum_of_squares},
      {is_composite<ops::Update>, add_update},
      {is_composite<ops::Again>, add_again},
  };
  for (const auto& [matches, add] : table) {
    if (matches(call)) return add;
  }
  return nullptr;
}

}  // namespace

bool has_training_step(const Instruction& call) {
  if (call.result_types().front().dtype != DType::f32) return false;
  if (const auto* depthwise = call.as_composite<ops::DepthwiseGradient>()) {
    const auto is_spread = [](const WindowAxis& along) { return along.input_dilation > 1; };
    if (std::ranges::any_of(depthwise->window, is_spread)) return false;
  }
  return training_step_for(call) != nullptr;
}

void add_training_step(Builder& builder, Id id) {
  training_step_for(builder.program()[id])(builder, id);
}

}  // namespace foveal::cpu
