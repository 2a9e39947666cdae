#include "backends/cpu/steps/geometry.h"

namespace foveal::cpu {

EpilogueOperands::EpilogueOperands(Builder& builder, const Group& group, std::vector<Place>& inputs)
    : settings_{.low = group.low, .high = group.high, .function = group.function} {
  const int64_t channels = builder.program()[group.root()].type.shape.back();
  const auto append = [&](const Place& place) {
    inputs.push_back(place);
    return static_cast<int>(inputs.size()) - 1;
  };
  if (group.bias) bias_ = append(builder.per_channel(*group.bias, channels));
  if (group.slopes) slopes_ = append(builder.per_channel(*group.slopes, channels));
  if (group.residual) {
    residual_ = append(builder.matrix(*group.residual));
    settings_.residual_stride = *inputs.back().row_stride();
  }
}

Epilogue EpilogueOperands::bind(const Work& work) const {
  Epilogue epilogue = settings_;
  if (bias_ >= 0) epilogue.bias = work.operand<float>(bias_);
  if (slopes_ >= 0) epilogue.slopes = work.operand<float>(slopes_);
  if (residual_ >= 0) epilogue.residual = work.operand<float>(residual_);
  return epilogue;
}

double EpilogueOperands::cycles(int64_t elements) const {
  return settings_.function
             ? 6 * static_cast<double>(elements) / static_cast<double>(target().lanes)
             : 0;
}

Geometry::Geometry(const Shape& input, const Shape& output, Window window, bool is_wide) {
  Shape from = input;
  Shape to = output;
  while (window.size() < 2) {
    const int axis = is_wide ? 0 : static_cast<int>(window.size());
    window.insert(window.begin() + axis, WindowAxis{});
    from.insert(axis + 1, 1);
    to.insert(axis + 1, 1);
  }
  batch = from[0];
  height = from[1];
  width = from[2];
  channels = from[3];
  out_height = to[1];
  out_width = to[2];
  filters = to[3];
  down = window[0];
  across = window[1];
}

Geometry Geometry::of_product(const Shape& input, const Shape& output, const Window& window) {
  if (std::ranges::count(window, WindowAxis{}) < std::ssize(window))
    return {input, output, window, false};
  const int64_t pixels = output.product() / output.back();
  return {{1, pixels, input.back()}, {1, pixels, output.back()}, {{}}, false};
}

Range Geometry::rows_read(Range lines) const {
  const auto row = [&](int64_t line, int64_t offset) {
    const int64_t y = line % out_height * down.stride - down.pad_low + offset;
    return line / out_height * height + std::clamp<int64_t>(y, 0, height);
  };
  return {row(lines.begin, 0), row(lines.end - 1, down.span())};
}

bool splits_by_columns(const ProductSize& size, int threads) {
  if (threads == 1) return false;
  const auto longest_share = [&](int64_t units) {
    return size.cycles * static_cast<double>(ceil_div(units, threads)) / static_cast<double>(units);
  };
  const double sharing =
      shared_byte_cycles * static_cast<double>(size.input_floats * size_of(DType::f32));
  return cycles_with_weights(longest_share(size.panels), size.weight_floats / threads) +
             size.preparing_cycles + sharing <
         cycles_with_weights(longest_share(size.lines), size.weight_floats);
}

MatrixFormat weight_format(const Geometry& geometry, int64_t depth, int64_t rows,
                           Precision precision) {
  constexpr int64_t rows_worth_balancing = 1000;
  if (geometry.packs_every_run && rows < rows_worth_balancing) return {depth, geometry.filters};
  return MatrixFormat::for_weights(depth, geometry.filters, geometry.channels, precision);
}

double packing_cycles(const Geometry& geometry, int64_t weight_floats) {
  return geometry.packs_every_run ? static_cast<double>(weight_floats) : 0;
}

double cycles_with_weights(double cycles, int64_t weight_floats) {
  constexpr double floats_per_cycle = 2.5;
  const double streaming = static_cast<double>(weight_floats) / floats_per_cycle;
  return std::max(cycles, streaming) + 0.3 * std::min(cycles, streaming);
}

}  // namespace foveal::cpu
