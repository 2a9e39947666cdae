#include "backends/cpu/steps/batched.h"

#include "backends/cpu/kernels/multiply.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/steps/blocks.h"
#include "backends/cpu/steps/geometry.h"
#include "backends/cpu/steps/matrices.h"
#include "ops/composites.h"

namespace foveal::cpu {
namespace {

class BatchedKernel final : public Kernel {
 public:
  BatchedKernel(std::span<const Place> inputs, const Place& output,
                const EpilogueOperands& epilogue)
      : left_(inputs[0].layout),
        right_(inputs[1].layout),
        count_(left_.batch.product()),
        output_stride_(*output.row_stride()),
        epilogue_(epilogue),
        output_(static_cast<int>(inputs.size())) {
    const MatrixFormat whole{right_.rows, right_.columns};
    const int64_t fitting = target().l2_bytes / 16 / right_.rows / whole.panel_columns();
    strip_ = std::clamp<int64_t>(fitting, 1, whole.panels()) * whole.panel_columns();
    traits_ = {.name = "batched product",
               .cycles = static_cast<double>(count_) * (multiply_cycles(whole, left_.rows) +
                                                        static_cast<double>(whole.size()) / 4),
               .multiply_adds = count_ * left_.rows * right_.rows * right_.columns,
               .scratch_bytes = right_.rows * strip_ * size_of(DType::f32)};
  }

  void run(const Work& work) const override {
    const bool by_columns = count_ == 1 && right_.columns > left_.rows;
    const Range columns = by_columns ? work.share.of(right_.columns) : Range{0, right_.columns};
    const Epilogue epilogue = epilogue_.bind(work);
    for_each_matrix(
        by_columns ? Range{0, left_.rows} : work.part(count_ * left_.rows), left_.rows,
        [&](int64_t matrix, Range rows) {
          const int64_t first_row = matrix * left_.rows + rows.begin;
          for (int64_t column = columns.begin; column < columns.end; column += strip_) {
            const MatrixFormat format{right_.rows, std::min(strip_, columns.end - column)};
            pack_columns(
                work.operand<float>(1) + right_.offset(matrix) + column * right_.column_stride,
                right_.row_stride, right_.column_stride, format, work.scratch_as<float>());
            multiply({.left = {work.operand<float>(0) + left_.offset(matrix, rows.begin),
                               rows.size(), left_.row_stride, left_.columns},
                      .format = format,
                      .right = work.scratch_as<float>(),
                      .panels = {0, format.panels()},
                      .output = work.operand<float>(output_) + first_row * output_stride_ + column,
                      .output_stride = output_stride_,
                      .epilogue = epilogue.from(first_row, column)},
                     nullptr);
          }
        });
  }

 private:
  Matrices left_, right_;
  int64_t count_;
  int64_t strip_;  // Columns packed at a time.
  int64_t output_stride_;
  EpilogueOperands epilogue_;
  int output_;
};

/// For each head: packs its keys and values, then takes a few queries at a time from scores to
/// results, so that the scores never leave the cache.
class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(const ops::Attention& attention, std::span<const Place> inputs,
                  const Place& output)
      : settings_{.scale = static_cast<float>(attention.scale),
                  .nan_as_zero = attention.nan_as_zero},
        queries_(inputs[0].layout),
        keys_(inputs[1].layout),
        values_(inputs[2].layout),
        output_(output.layout),
        key_format_{keys_.rows, keys_.columns},
        value_format_{values_.rows, values_.columns},
        score_stride_(odd_lines(keys_.columns)) {
    if (inputs.size() > 3) bias_.emplace(inputs[3].layout);
    const int64_t heads = queries_.batch.product();
    const int64_t scores = queries_.rows * keys_.columns;
    const int64_t packed = key_format_.size() + value_format_.size();
    const double per_head = multiply_cycles(key_format_, queries_.rows) +
                            multiply_cycles(value_format_, queries_.rows) +
                            static_cast<double>(packed) / 4 +
                            10 * static_cast<double>(ceil_div(scores, target().lanes));
    traits_ = {.name = "attention",
               .cycles = static_cast<double>(heads) * per_head,
               .multiply_adds = heads * scores * (keys_.rows + values_.columns),
               .scratch_bytes = (packed + block_rows * score_stride_) * size_of(DType::f32)};
  }

  void run(const Work& work) const override {
    auto* scores = work.scratch_as<float>();
    float* keys = scores + block_rows * score_stride_;
    float* values = keys + key_format_.size();
    for_each_matrix(
        work.part(queries_.batch.product() * queries_.rows), queries_.rows,
        [&](int64_t head, Range rows) {
          pack_columns(work.operand<float>(1) + keys_.offset(head), keys_.row_stride,
                       keys_.column_stride, key_format_, keys);
          pack_columns(work.operand<float>(2) + values_.offset(head), values_.row_stride,
                       values_.column_stride, value_format_, values);
          for (int64_t row = rows.begin; row < rows.end; row += block_rows) {
            const int64_t count = std::min(block_rows, rows.end - row);
            multiply({{work.operand<float>(0) + queries_.offset(head, row), count,
                       queries_.row_stride, queries_.columns},
                      key_format_,
                      keys,
                      {0, key_format_.panels()},
                      scores,
                      score_stride_},
                     nullptr);
            SoftmaxSettings settings = settings_;
            if (bias_) {
              settings.bias = work.operand<float>(3) + bias_->offset(head, row);
              settings.bias_stride = bias_->row_stride;
            }
            softmax_rows({scores, score_stride_, scores, score_stride_, count, keys_.columns},
                         settings);
            multiply({{scores, count, score_stride_, keys_.columns},
                      value_format_,
                      values,
                      {0, value_format_.panels()},
                      work.operand<float>(bias_ ? 4 : 3) + output_.offset(head, row),
                      output_.row_stride},
                     nullptr);
          }
        });
  }

 private:
  static constexpr int64_t block_rows = 30;

  SoftmaxSettings settings_;
  Matrices queries_, keys_, values_, output_;
  std::optional<Matrices> bias_;
  MatrixFormat key_format_, value_format_;
  int64_t score_stride_;
};

}  // namespace

void add_batched_product(Builder& builder, const Group& group) {
  const std::vector<Id>& operands = builder.program()[group.head()].operands;
  std::vector<Place> inputs{with_contiguous_rows(builder, operands[0]), builder.any(operands[1])};
  if (inputs[1].layout.rank() == 2) {
    // One right-hand side serves all rows.
    const Place left = builder.matrix(operands[0]);
    const int64_t depth = left.shape().back();
    inputs[0] = left.with(
        {{left.shape().product() / depth, depth}, {*left.row_stride(), 1}, left.layout.offset});
  }
  const EpilogueOperands epilogue(builder, group, inputs);
  const Place result = builder.matrix_result(group.root());
  auto kernel = std::make_unique<BatchedKernel>(inputs, result, epilogue);
  builder.add(std::move(kernel), std::move(inputs), {result});
}

void add_attention(Builder& builder, Id id) {
  const Instruction& instruction = builder.program()[id];
  const std::vector<Id>& operands = instruction.operands;
  std::vector<Place> inputs{with_contiguous_rows(builder, operands[0]), builder.any(operands[1]),
                            builder.any(operands[2])};
  if (operands.size() > 3) inputs.push_back(with_contiguous_rows(builder, operands[3]));
  const Place result = builder.strided_result(id);
  auto kernel = std::make_unique<AttentionKernel>(*instruction.as_composite<ops::Attention>(),
                                                  inputs, result);
  builder.add(std::move(kernel), std::move(inputs), {result});
}

}  // namespace foveal::cpu
