#include "backends/cpu/steps/window.h"

#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/steps/geometry.h"
#include "ops/composites.h"

namespace foveal::cpu {
namespace {

class WindowKernel final : public Kernel {
 public:
  WindowKernel(WindowJob::Kind kind, const Geometry& geometry, int64_t group_channels,
               std::span<const Place> inputs, const Place& output, const EpilogueOperands& epilogue)
      : kind_(kind),
        g_(geometry),
        group_channels_(group_channels),
        input_stride_(*inputs[0].row_stride()),
        output_stride_(*output.row_stride()),
        epilogue_(epilogue),
        output_(static_cast<int>(inputs.size())) {
    const bool convolves = kind == WindowJob::Kind::convolve;
    const int64_t elements = g_.pixels() * g_.filters;
    const auto vectors = static_cast<double>(g_.pixels() * ceil_div(g_.filters, target().lanes));
    const std::string_view convolution = group_channels == 1 ? "depthwise" : "grouped";
    traits_ = {
        .name = convolves ? convolution : "pool",
        .cycles = vectors * (3 + 0.6 * static_cast<double>(g_.taps() * group_channels)) +
                  epilogue.cycles(elements),
        .multiply_adds = convolves ? elements * g_.taps() * group_channels : 0,
        .scratch_bytes = g_.down.size > 1 ? g_.width * input_stride_ * size_of(DType::f32) : 0,
        .takes_bands = output.shape().size() == 4,
        .reads_around = true};
  }

  Range rows_read(Range rows) const override { return g_.rows_read(rows); }

  void run(const Work& work) const override {
    const bool by_columns = g_.lines() < work.share.count;
    const Epilogue epilogue = epilogue_.bind(work);
    g_.for_each_image(
        by_columns ? work.band.of(g_.lines()) : work.part(g_.lines()),
        [&](int64_t image, Range rows) {
          const WindowJob job{
              .kind = kind_,
              .vertical = g_.down,
              .horizontal = g_.across,
              .group_channels = group_channels_,
              .weights = kind_ == WindowJob::Kind::convolve ? work.operand<float>(1) : nullptr,
              .input = g_.input_image(work.operand<float>(0), input_stride_, image),
              .output = g_.output_image(work.operand<float>(output_), output_stride_, image),
              .rows = rows,
              .columns = by_columns ? work.share.of(g_.out_width) : Range{0, g_.out_width},
              .epilogue = epilogue.from(image * g_.out_height * g_.out_width, 0)};
          if (!try_square_depthwise(job, work.scratch_as<float>())) slide_window(job);
        });
  }

 private:
  WindowJob::Kind kind_;
  Geometry g_;
  int64_t group_channels_;
  int64_t input_stride_;
  int64_t output_stride_;
  EpilogueOperands epilogue_;
  int output_;
};

}  // namespace

void add_window_convolution(Builder& builder, const Group& group) {
  const Instruction& head = builder.program()[group.head()];
  const Shape& weights = builder.program()[head.operands[1]].type.shape;
  std::vector<Place> inputs{builder.matrix(head.operands[0]),
                            builder.packed(head.operands[1], window_packing(weights))};
  const EpilogueOperands epilogue(builder, group, inputs);
  const Place result = builder.matrix_result(group.root());
  const Geometry geometry(inputs[0].shape(), result.shape(), head.as<prim::Conv>()->window, true);
  auto kernel = std::make_unique<WindowKernel>(
      WindowJob::Kind::convolve, geometry, weights[weights.size() - 2], inputs, result, epilogue);
  builder.add(std::move(kernel), std::move(inputs), {result});
}

void add_pool(Builder& builder, Id id) {
  const Instruction& instruction = builder.program()[id];
  const ops::Pool& pool = *instruction.as_composite<ops::Pool>();
  const std::vector<Place> inputs{builder.matrix(instruction.operands[0])};
  const Place result = builder.matrix_result(id);
  const auto kind = pool.fn == ScalarFn::add ? WindowJob::Kind::sum : WindowJob::Kind::maximum;
  const Geometry geometry(inputs[0].shape(), result.shape(), pool.window, true);
  builder.add(std::make_unique<WindowKernel>(kind, geometry, 1, inputs, result, EpilogueOperands()),
              inputs, {result});
}

}  // namespace foveal::cpu
