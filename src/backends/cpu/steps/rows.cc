#include "backends/cpu/steps/rows.h"

#include "backends/cpu/kernels/rows.h"
#include "ops/composites.h"

namespace foveal::cpu {
namespace {

double vector_cycles(int64_t rows, int64_t columns, double per_vector) {
  return static_cast<double>(rows) *
         (20 + per_vector * static_cast<double>(ceil_div(columns, target().lanes)));
}

/// Maps each row of the first input to a row of the output, by `body(work, job)`.
template <class Body>
class RowsKernel final : public Kernel {
 public:
  RowsKernel(std::string_view name, const RowsJob& whole, int output, double per_vector, Body body)
      : whole_(whole), output_(output), body_(std::move(body)) {
    traits_ = {.name = name, .cycles = vector_cycles(whole.rows, whole.columns, per_vector)};
  }

  void run(const Work& work) const override {
    const Range rows = work.part(whole_.rows);
    RowsJob job = whole_;
    job.input = work.operand<float>(0) + rows.begin * job.input_stride;
    job.output = work.operand<float>(output_) + rows.begin * job.output_stride;
    job.rows = rows.size();
    body_(work, job);
  }

 private:
  RowsJob whole_;
  int output_;
  Body body_;
};

template <class Body>
void add_rows(Builder& builder, std::string_view name, const RowsJob& whole,
              std::vector<Place> inputs, const Place& result, double per_vector, Body body) {
  auto kernel =
      std::make_unique<RowsKernel<Body>>(name, whole, inputs.size(), per_vector, std::move(body));
  builder.add(std::move(kernel), std::move(inputs), {result});
}

RowsJob job_between(const Place& input, const Place& output) {
  const int64_t columns = input.shape().back();
  return {nullptr,
          *input.row_stride(),
          nullptr,
          *output.row_stride(),
          input.shape().product() / columns,
          columns};
}

/// Reduces the middle axis of [outer, rows, columns].
class ColumnsKernel final : public Kernel {
 public:
  ColumnsKernel(ScalarFn fn, const Layout& input, bool takes_bands) : fn_(fn), input_(input) {
    traits_ = {.name = "reduce",
               .cycles = static_cast<double>(ceil_div(input.shape.product(), target().lanes)) * 1.5,
               .takes_bands = takes_bands};
  }

  void run(const Work& work) const override {
    const int64_t outer = input_.shape[0];
    const int64_t columns = input_.shape[2];
    const bool by_columns = outer < work.share.count;
    const int64_t lanes = target().lanes;
    const Range vectors = (by_columns ? work.share : Share{}).of(ceil_div(columns, lanes));
    const int64_t first = vectors.begin * lanes;
    const Range mine = by_columns ? Range{0, outer} : work.part(outer);
    for (int64_t i = mine.begin; i < mine.end && vectors.size() > 0; ++i) {
      reduce_columns(fn_, {work.operand<float>(0) + i * input_.strides[0] + first,
                           input_.strides[1], work.operand<float>(1) + i * columns + first, 0,
                           input_.shape[1], std::min(vectors.end * lanes, columns) - first});
    }
  }

 private:
  ScalarFn fn_;
  Layout input_;
};

}  // namespace

void add_softmax(Builder& builder, Id id) {
  const Place x = builder.matrix(builder.program()[id].operands[0]);
  const Place result = builder.matrix_result(id);
  add_rows(builder, "softmax", job_between(x, result), {x}, result, 10,
           [](const Work&, const RowsJob& job) { softmax_rows(job, {}); });
}

void add_log_softmax(Builder& builder, Id id) {
  const Place x = builder.matrix(builder.program()[id].operands[0]);
  const Place result = builder.matrix_result(id);
  add_rows(builder, "log softmax", job_between(x, result), {x}, result, 10,
           [](const Work&, const RowsJob& job) { log_softmax_rows(job); });
}

void add_normalize(Builder& builder, const Group& group) {
  const Instruction& head = builder.program()[group.head()];
  const ops::Normalize& normalize = *head.as_composite<ops::Normalize>();
  const bool has_one_axis = normalize.axes.size() == 1;
  std::vector<Place> inputs{has_one_axis ? builder.matrix(head.operands[0])
                                         : builder.dense(head.operands[0])};
  const Place result =
      has_one_axis ? builder.matrix_result(group.root()) : builder.dense_result(group.root());
  const int64_t columns = head.type.shape.permuted(normalize.axes).product();
  const RowsJob whole =
      has_one_axis
          ? job_between(inputs[0], result)
          : RowsJob{nullptr, columns, nullptr, columns, head.type.size() / columns, columns};
  const int scales = group.scales ? 1 : 0;
  const int biases = group.bias ? scales + 1 : 0;
  if (group.scales) inputs.push_back(builder.per_channel(*group.scales, columns));
  if (group.bias) inputs.push_back(builder.per_channel(*group.bias, columns));
  add_rows(builder, "normalize", whole, std::move(inputs), result, 4,
           [=, epsilon = static_cast<float>(normalize.epsilon), centre = normalize.centre](
               const Work& work, const RowsJob& job) {
             normalize_rows(job,
                            {epsilon, centre, scales > 0 ? work.operand<float>(scales) : nullptr,
                             biases > 0 ? work.operand<float>(biases) : nullptr});
           });
}

void add_reduce(Builder& builder, Id id) {
  const Instruction& instruction = builder.program()[id];
  const prim::Reduce& reduce = *instruction.as<prim::Reduce>();
  Place x = builder.any(instruction.operands[0]);
  const int64_t outer = x.shape().slice(0, static_cast<int>(reduce.axes[0])).product();
  const int64_t inner = instruction.type.size() / outer;
  const Shape shape{outer, x.shape().product() / outer / inner, inner};
  std::optional<Layout> layout = x.layout.reshaped(shape);
  if (!layout || layout->strides[inner > 1 ? 2 : 1] != 1) {
    x = builder.dense(instruction.operands[0]);
    layout = Layout::dense(shape);
  }
  const Place result = builder.dense_result(id);
  if (inner > 1) {
    builder.add(std::make_unique<ColumnsKernel>(reduce.fn, *layout, reduce.axes[0] >= 2), {x},
                {result});
    return;
  }
  add_rows(builder, "reduce", {nullptr, layout->strides[0], nullptr, 1, outer, shape[1]}, {x},
           result, 1, [fn = reduce.fn](const Work&, const RowsJob& job) { reduce_rows(fn, job); });
}

}  // namespace foveal::cpu
