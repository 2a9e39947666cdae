#include <algorithm>
#include <utility>

#include "backends/cpu/kernels/multiply.h"
#include "backends/cpu/kernels/row_gradients.h"
#include "backends/cpu/kernels/transposed_product.h"
#include "backends/cpu/steps/blocks.h"
#include "backends/cpu/steps/matrices.h"
#include "backends/cpu/training/parts.h"
#include "ops/backward.h"

namespace foveal::cpu {
namespace {

/// For each head, takes a few queries at a time from their scores, which it computes again, to all
/// three gradients.
class AttentionGradientKernel final : public Kernel {
 public:
  AttentionGradientKernel(const ops::AttentionGradient& attention, std::span<const Place> inputs,
                          std::span<const Place> outputs)
      : settings_{.scale = static_cast<float>(attention.scale),
                  .nan_as_zero = attention.nan_as_zero},
        first_output_(static_cast<int>(inputs.size())),
        key_count_(inputs[keys].shape().back()),
        depth_(inputs[query].shape().back()),
        width_(inputs[values].shape().back()),
        stride_(odd_lines(key_count_)) {
    for (const std::span places : {inputs, outputs}) {
      for (const Place& place : places) arrays_.emplace_back(place.layout);
    }
    const int64_t products = arrays_[query].batch.product() * arrays_[query].rows * key_count_ *
                             (3 * depth_ + 2 * width_);
    const int64_t floats = 2 * block_rows * stride_ + MatrixFormat{depth_, key_count_}.size() +
                           MatrixFormat{width_, key_count_}.size() +
                           MatrixFormat{key_count_, depth_}.size() +
                           transposed_product_scratch_floats(block_rows);
    traits_ = {.name = "attention gradient",
               .cycles = cycles_for_vectors(products, 0.7),
               .multiply_adds = products,
               .scratch_bytes = floats * size_of(DType::f32)};
  }

  void run(const Work& work) const override {
    const Range heads = work.part(arrays_[query].batch.product());
    for (int64_t head = heads.begin; head < heads.end; ++head) run_head(work, head);
  }

 private:
  enum Input : uint8_t { cotangent, query, keys, values, bias };
  static constexpr int64_t block_rows = 80;

  struct Packed {
    MatrixFormat format;
    const float* data;

    void multiply_into(const float* left, int64_t rows, int64_t stride, float* output,
                       int64_t output_stride) const {
      multiply({{left, rows, stride, format.depth},
                format,
                data,
                {0, format.panels()},
                output,
                output_stride},
               nullptr);
    }
  };

  void run_head(const Work& work, int64_t head) const {
    const auto start = [&](int index, int64_t row = 0) {
      return work.operand<float>(index) + arrays_[index].offset(head, row);
    };
    const auto stride = [&](int index) { return arrays_[index].row_stride; };
    auto* shares = work.scratch_as<float>();
    float* by_score = shares + block_rows * stride_;
    float* spare = by_score + block_rows * stride_;
    const auto pack = [&](int index, bool transposes) {
      const Matrices& m = arrays_[index];
      const MatrixFormat format{transposes ? m.columns : m.rows, transposes ? m.rows : m.columns};
      pack_columns(start(index), transposes ? m.column_stride : m.row_stride,
                   transposes ? m.row_stride : m.column_stride, format, spare);
      return Packed{format, std::exchange(spare, spare + format.size())};
    };
    const Packed for_scores = pack(keys, false), for_shares = pack(values, true);
    const Packed for_queries = pack(keys, true);

    for (int64_t row = 0; row < arrays_[query].rows; row += block_rows) {
      const int64_t count = std::min(block_rows, arrays_[query].rows - row);
      for_scores.multiply_into(start(query, row), count, stride(query), shares, stride_);
      SoftmaxSettings settings = settings_;
      if (first_output_ > bias) {
        settings.bias = start(bias, row);
        settings.bias_stride = stride(bias);
      }
      softmax_rows({shares, stride_, shares, stride_, count, key_count_}, settings);
      for_shares.multiply_into(start(cotangent, row), count, stride(cotangent), by_score, stride_);
      softmax_gradient_rows({shares, stride_, by_score, stride_, count, key_count_},
                            settings.scale);
      for_queries.multiply_into(by_score, count, stride_, start(first_output_, row),
                                stride(first_output_));

      const auto add_by_key = [&](const float* left, Input right, int output) {
        multiply_transposed({left, stride_, start(right, row), stride(right), count, key_count_,
                             arrays_[right].columns, start(output), stride(output), row > 0},
                            spare);
      };
      add_by_key(by_score, query, first_output_ + 1);
      add_by_key(shares, cotangent, first_output_ + 2);
    }
  }

  SoftmaxSettings settings_;
  int first_output_;
  int64_t key_count_, depth_, width_;
  int64_t stride_;                // Of the scores.
  std::vector<Matrices> arrays_;  // The inputs, then the outputs.
};

/// A new array whose leading axes are in the order of `like`'s. So heads that were split from one
/// matrix have their gradients side by side again, with no copy.
Place temporary_in_order_of(Builder& builder, const Layout& like) {
  Dims order = Dims::range(0, like.rank());
  std::stable_sort(order.begin(), order.end() - 1,
                   [&](int64_t a, int64_t b) { return like.strides[a] > like.strides[b]; });
  const Place place = builder.temporary({DType::f32, like.shape.permuted(order)});
  return place.with(place.layout.transposed(inverse_permutation(order)));
}

}  // namespace

void add_attention_gradient(Builder& builder, Id id) {
  const Instruction& call = builder.program()[id];
  std::vector<Place> inputs;
  for (const Id operand : call.operands) {
    const bool is_packed = inputs.size() == 2 || inputs.size() == 3;
    inputs.push_back(is_packed ? builder.any(operand) : with_contiguous_rows(builder, operand));
  }
  const int rank = inputs[2].layout.rank();
  const Layout by_key =
      inputs[2].layout.transposed(Dims::range(0, rank - 2) + Dims{rank - 1, rank - 2});
  const std::vector<Place> outputs{temporary_in_order_of(builder, inputs[1].layout),
                                   temporary_in_order_of(builder, by_key),
                                   temporary_in_order_of(builder, inputs[3].layout)};
  builder.define_results(id, outputs);
  builder.add(std::make_unique<AttentionGradientKernel>(
                  *call.as_composite<ops::AttentionGradient>(), inputs, outputs),
              inputs, outputs);
}

}  // namespace foveal::cpu
