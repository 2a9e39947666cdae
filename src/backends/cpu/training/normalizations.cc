#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/batch_norm.h"
#include "backends/cpu/kernels/row_gradients.h"
#include "backends/cpu/training/parts.h"
#include "ops/backward.h"

namespace foveal::cpu {
namespace {

/// Short sums lose little to rounding, and each thread gets as many.
int parts_for_rows(const Builder& builder, int64_t rows) {
  constexpr int64_t rows_in_part = 2048;
  constexpr int64_t most_parts = 256;
  return static_cast<int>(
      round_up(std::min(ceil_div(rows, rows_in_part), most_parts), builder.options().threads));
}

}  // namespace

void add_batch_statistics(Builder& builder, Id id) {
  const Instruction& call = builder.program()[id];
  const Place x = builder.dense(call.operands[0]);
  const int64_t channels = x.shape().back(), rows = x.shape().product() / channels;
  const Place sums = builder.temporary({DType::f32, {2, channels}});
  add_sum_in_parts(
      builder, {.name = "batch statistics", .cycles = cycles_for_vectors(rows * channels, 2)}, {x},
      sums, parts_for_rows(builder, rows), [=](const Work& work, Share part, float* partial) {
        sum_deviations(work.operand<float>(0), part.of(rows), channels, partial);
      });

  const auto epsilon = static_cast<float>(call.as_composite<ops::BatchStatistics>()->epsilon);
  const float share = 1 / static_cast<float>(rows);
  add_step(
      builder, {.name = "moments", .splits = false}, {x, sums}, {builder.dense_result(id)},
      [=](const Work& work) {
        using Row = ops::BatchStatistics::Row;
        const float* origin = work.operand<float>(0);
        const float* totals = work.operand<float>(1);
        auto* statistics = work.operand<float>(2);
        for (int64_t i = 0; i < channels; ++i) {
          const float offset = totals[i] * share;
          const float variance = std::max(totals[channels + i] * share - offset * offset, 0.0F);
          statistics[Row::mean * channels + i] = origin[i] + offset;
          statistics[Row::inverse_deviation * channels + i] = 1 / std::sqrt(variance + epsilon);
          statistics[Row::variance * channels + i] = variance;
        }
      });
}

void add_batch_norm(Builder& builder, Id id) {
  const ops::BatchNorm& norm = *builder.program()[id].as_composite<ops::BatchNorm>();
  const std::vector<Place> inputs = dense_operands(builder, id);
  const auto count = static_cast<int>(inputs.size());
  const int64_t channels = inputs[0].shape().back(), rows = inputs[0].shape().product() / channels;
  const BatchNormJob whole{norm.pass, static_cast<float>(norm.bounds.low),
                           static_cast<float>(norm.bounds.high), rows, channels};
  const auto run = [=](const Work& work, Range some, float* output) {
    const auto input = [&](int index) {
      return index < count ? work.operand<float>(index) : nullptr;
    };
    batch_norm_rows({whole.pass, whole.low, whole.high, rows, channels, some, input(0), input(1),
                     input(2), input(3), input(4), input(5), output});
  };
  const Kernel::Traits traits{
      .name = norm.pass == ops::BatchNorm::Pass::forward ? "batch norm" : "batch norm gradient",
      .cycles = cycles_for_vectors(rows * channels, 3),
      .takes_bands = norm.pass == ops::BatchNorm::Pass::forward && inputs[0].shape().size() == 4};
  const Place result = builder.dense_result(id);
  if (norm.pass == ops::BatchNorm::Pass::parameter_gradients) {
    add_sum_in_parts(
        builder, traits, inputs, result, parts_for_rows(builder, rows),
        [=](const Work& work, Share part, float* sums) { run(work, part.of(rows), sums); });
    return;
  }
  add_step(builder, traits, inputs, {result},
           [=](const Work& work) { run(work, work.part(rows), work.operand<float>(count)); });
}

void add_normalize_gradient(Builder& builder, Id id) {
  const Instruction& call = builder.program()[id];
  const auto& settings = *call.as_composite<ops::NormalizeGradient>();
  const int64_t columns = call.type.shape.back(), rows = call.type.size() / columns;
  const std::vector<Place> inputs = dense_operands(builder, id);
  add_step(builder, {.name = "normalize gradient", .cycles = cycles_for_vectors(rows * columns, 6)},
           inputs, {builder.dense_result(id)},
           [=, epsilon = static_cast<float>(settings.epsilon),
            centre = settings.centre](const Work& work) {
             const Range mine = work.part(rows);
             const int64_t first = mine.begin * columns;
             normalize_gradient_rows(
                 {work.operand<float>(0) + first, columns, work.operand<float>(2) + first, columns,
                  mine.size(), columns},
                 work.operand<float>(1) + first, epsilon, centre);
           });
}

}  // namespace foveal::cpu
