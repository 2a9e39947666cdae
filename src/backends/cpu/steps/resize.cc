#include "backends/cpu/steps/resize.h"

#include <algorithm>

#include "backends/cpu/kernels/rows.h"

namespace foveal::cpu {
namespace {

/// Which input elements each output element along one axis is made of.
struct Taps {
  int axis = 0;
  int64_t from = 1;
  int64_t to = 1;
  int64_t count = 1;
  std::vector<int64_t> indices{0};
  std::vector<float> weights;  ///< None for a gather.

  const float* weights_at(int64_t index) const {
    return weights.empty() ? nullptr : &weights[index * count];
  }
};

Taps taps_of(const Program& program, const Instruction& instruction) {
  const auto table = [&](int operand) {
    return program[instruction.operands[operand]].as<prim::Constant>()->tensor;
  };
  Taps taps{.axis = *resized_axis(program, instruction), .indices = table(1).to_ints()};
  taps.from = program[instruction.operands[0]].type.shape[taps.axis];
  taps.to = instruction.type.shape[taps.axis];
  taps.count = std::ssize(taps.indices) / taps.to;
  for (int64_t& index : taps.indices) index = checked_index(index, taps.from);
  if (instruction.operands.size() > 2) {
    const std::vector<double> weights = table(2).to_doubles();
    taps.weights.assign(weights.begin(), weights.end());
  }
  return taps;
}

/// For [images, rows, pixels, channels]: blends rows into scratch memory, then pixels from there.
class ResizeKernel final : public Kernel {
 public:
  ResizeKernel(Taps down, Taps across, int64_t images, int64_t channels, int64_t output_stride,
               bool takes_bands)
      : down_(std::move(down)),
        across_(std::move(across)),
        lines_(images * down_.to),
        channels_(channels),
        output_stride_(output_stride) {
    const int64_t vectors = ceil_div(channels, target().lanes);
    traits_ = {.name = "resize",
               .cycles = static_cast<double>(lines_ * across_.to *
                                             (2 + vectors * (across_.count + down_.count))),
               .scratch_bytes = across_.from * channels * size_of(DType::f32),
               .takes_bands = takes_bands && rises(),
               .reads_around = true};
  }

  Range rows_read(Range rows) const override {
    const auto bounds = [&](int64_t line) {
      const auto [low, high] = std::ranges::minmax(
          std::span(&down_.indices[line % down_.to * down_.count], down_.count));
      return Range{line / down_.to * down_.from + low, line / down_.to * down_.from + high + 1};
    };
    return {bounds(rows.begin).begin, bounds(rows.end - 1).end};
  }

  void run(const Work& work) const override {
    const int64_t row_floats = across_.from * channels_;
    const Range lines = work.part(lines_);
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const int64_t y = line % down_.to;
      const float* image = work.operand<float>(0) + line / down_.to * down_.from * row_floats;
      const float* row = image + down_.indices[y * down_.count] * row_floats;
      if (!down_.weights.empty()) {
        blend_rows({image, row_floats, work.scratch_as<float>(), 0, 1, row_floats},
                   &down_.indices[y * down_.count], down_.weights_at(y), down_.count);
        row = work.scratch_as<float>();
      }
      blend_rows({row, channels_, work.operand<float>(1) + line * across_.to * output_stride_,
                  output_stride_, across_.to, channels_},
                 across_.indices.data(), across_.weights_at(0), across_.count);
    }
  }

 private:
  /// Whether later output rows never read earlier input rows.
  bool rises() const {
    for (int64_t y = 1; y < down_.to; ++y) {
      const Range above = rows_read({y - 1, y});
      const Range here = rows_read({y, y + 1});
      if (here.begin < above.begin || here.end < above.end) return false;
    }
    return true;
  }

  Taps down_, across_;
  int64_t lines_;
  int64_t channels_;
  int64_t output_stride_;
};

}  // namespace

void add_resize(Builder& builder, const Group& group) {
  const Program& program = builder.program();
  const Shape& shape = program[group.root()].type.shape;
  Taps across = taps_of(program, program[group.root()]);
  Taps down{.axis = across.axis};
  if (group.members.size() == 2) down = taps_of(program, program[group.head()]);
  if (down.axis > across.axis) std::swap(down, across);

  const bool has_pixels = across.axis == shape.size() - 2;
  const int64_t channels = shape.slice(across.axis + 1, shape.size()).product();
  const int64_t images = shape.slice(0, down.axis).product();
  const bool takes_bands = down.axis == 1 && across.axis == 2;
  const Place x = builder.dense(program[group.head()].operands[0]);
  const Place result =
      has_pixels ? builder.matrix_result(group.root()) : builder.dense_result(group.root());
  builder.add(
      std::make_unique<ResizeKernel>(std::move(down), std::move(across), images, channels,
                                     has_pixels ? *result.row_stride() : channels, takes_bands),
      {x}, {result});
}

}  // namespace foveal::cpu
