#include "backends/cpu/packing.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/walk.h"

namespace foveal::cpu {
namespace {

constexpr int64_t most_panel_columns = 32;

/// Reads `count` filters from `first` on as dense rows of `width`, padded with zeros and scaled.
/// `scratch` has the size of the result.
void read_filters(const WeightView& weights, int64_t first, int64_t count, int64_t width,
                  float* rows, float* scratch) {
  const int last = weights.layout.rank() - 1;
  const Layout source = weights.layout.sliced(last, 0, count);
  const Shape padded = source.shape.with(last, width);
  const int64_t size = padded.product();

  // First in the order of the source, which makes it one large transpose.
  Dims order = Dims::range(0, last);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int64_t axis) { return source.strides[axis]; });
  order.push_back(last);
  const bool is_in_order = std::ranges::is_sorted(order);
  float* staged = is_in_order ? rows : scratch;
  const Layout staging = Layout::dense(padded.permuted(order));
  if (count < width) std::fill_n(staged, size, 0);
  StridedCopy(source.transposed(order), staging.sliced(last, 0, count), sizeof(float))
      .run(weights.data + first * source.strides[last] * size_of(DType::f32), staged);

  std::array<float, most_panel_columns> scales{};
  for (int64_t i = 0; i < count; ++i)
    scales[i] = weights.scales != nullptr ? weights.scales[first + i] : 1;
  scale_rows(staged, scales.data(), size / width, width, staged, width);
  if (!is_in_order) {
    StridedCopy(staging.transposed(inverse_permutation(order)), Layout::dense(padded),
                sizeof(float))
        .run(staged, rows);
  }
}

int64_t filters_in(const MatrixFormat& format, int64_t panel) {
  return std::min(format.panel_columns(), format.columns - panel * format.panel_columns());
}

/// Weaves the rows of the last panel together, if it is to be folded.
void fold_last_panel(const MatrixFormat& format, float* matrix) {
  const int fold = format.last_fold;
  if (fold == 1) return;
  const int64_t panel = format.panels() - 1;
  const int64_t width = format.panel_width(panel);
  const int64_t kept = round_up(filters_in(format, panel), format.lanes / fold);
  float* rows = matrix + format.panel(panel);
  std::array<float, 4 * most_panel_columns> apart{};
  for (int64_t k = 0; k < format.depth; k += fold) {
    std::copy_n(rows + k * width, fold * width, apart.data());
    for (int i = 0; i < fold; ++i) {
      for (int64_t j = 0; j < kept; ++j) rows[k * kept + j * fold + i] = apart[i * width + j];
    }
  }
}

/// Spreads the rows of a panel out, with a row of zeros after each `run` of them.
void pad_runs(float* rows, int64_t width, int64_t run, int64_t runs) {
  for (int64_t i = runs - 1; i >= 0; --i) {
    float* end = rows + (i * (run + 1) + run) * width;
    std::memmove(end - run * width, rows + i * run * width, run * width * sizeof(float));
    std::fill_n(end, width, 0);
  }
}

bool needs_finishing(const MatrixFormat& format) {
  return format.is_balanced || format.last_fold > 1;
}

void finish(const MatrixFormat& format, float* matrix) {
  if (format.is_balanced) balance(format, matrix);
  fold_last_panel(format, matrix);
}

MatrixFormat widened(MatrixFormat format) {
  format.is_narrow = false;
  return format;
}

/// The matrices of `wide`, made in the scratch memory, in a narrow format.
Packing narrowed(const Packing& wide, const MatrixFormat& format) {
  const int64_t wide_size = widened(format).size();
  const int64_t matrices = wide.floats / wide_size;
  const auto fill = [=](const WeightView& weights, float* packed, float* scratch) {
    wide.fill(weights, scratch, scratch + wide.floats);
    for (int64_t i = 0; i < matrices; ++i)
      narrow(format, scratch + i * wide_size, packed + i * format.size());
  };
  return {fingerprint_of("narrow", wide.format), matrices * format.size(),
          wide.floats + wide.scratch_floats, fill};
}

}  // namespace

Packing matrix_packing(const MatrixFormat& format, int64_t groups) {
  if (format.is_narrow) return narrowed(matrix_packing(widened(format), groups), format);
  const auto fill = [=](const WeightView& weights, float* packed, float* scratch) {
    for (int64_t group = 0; group < groups; ++group, packed += format.size()) {
      const Range panels = weights.share.of(format.panels());
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        read_filters(weights, group * format.columns + panel * format.panel_columns(),
                     filters_in(format, panel), format.panel_width(panel),
                     packed + format.panel(panel), scratch);
        const int64_t rows = weights.layout.shape.product() / weights.layout.shape.back();
        if (const int64_t runs = format.depth - rows; runs > 0)
          pad_runs(packed + format.panel(panel), format.panel_width(panel), rows / runs, runs);
      }
      finish(format, packed);
    }
  };
  return {fingerprint_of("matrix", format.is_balanced, format.last_fold, format.depth, groups),
          groups * format.size(), format.depth * format.panel_columns(), fill,
          !needs_finishing(format)};
}

Packing winograd_packing(const MatrixFormat& format, WinogradShape shape) {
  if (format.is_narrow) return narrowed(winograd_packing(widened(format), shape), format);
  const int points = shape.points();
  const int64_t panel_floats = shape.taps() * format.depth * format.panel_columns();
  const auto fill = [=](const WeightView& weights, float* packed, float* scratch) {
    const Range panels = weights.share.of(format.panels());
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const int64_t width = format.panel_width(panel);
      read_filters(weights, panel * format.panel_columns(), filters_in(format, panel), width,
                   scratch, scratch + panel_floats);
      winograd_transforms(shape).weights(scratch, format.depth * width,
                                         packed + format.panel(panel), format.size());
    }
    for (int point = 0; point < points; ++point) finish(format, packed + point * format.size());
  };
  return {fingerprint_of("winograd", format.is_balanced, format.last_fold, points),
          points * format.size(), 2 * panel_floats, fill, !needs_finishing(format)};
}

Packing window_packing(const Shape& shape) {
  const int64_t lanes = target().lanes;
  const int64_t filters = shape.back();
  const int64_t vector_floats = shape.product() / filters * lanes;
  const auto fill = [=](const WeightView& weights, float* packed, float* scratch) {
    WeightView reordered = weights;
    if (weights.layout.rank() == 4) reordered.layout = weights.layout.transposed({0, 2, 1, 3});
    if (weights.layout.rank() == 3) reordered.layout = weights.layout.transposed({1, 0, 2});
    for (int64_t first = 0; first < filters; first += lanes, packed += vector_floats) {
      read_filters(reordered, first, std::min(lanes, filters - first), lanes, packed, scratch);
    }
  };
  return {fingerprint_of("window"), ceil_div(filters, lanes) * vector_floats, vector_floats, fill};
}

void pack_columns(const float* source, int64_t row_stride, int64_t column_stride,
                  const MatrixFormat& format, float* packed) {
  for (int64_t panel = 0; panel < format.panels(); ++panel) {
    const int64_t width = format.panel_width(panel);
    const int64_t count = filters_in(format, panel);
    float* rows = packed + format.panel(panel);
    if (count < width) std::fill_n(rows, format.depth * width, 0);
    copy_box(
        {1, format.depth, count}, sizeof(float),
        reinterpret_cast<const std::byte*>(source + panel * format.panel_columns() * column_stride),
        {0, row_stride, column_stride}, reinterpret_cast<std::byte*>(rows), {0, width, 1});
  }
}

}  // namespace foveal::cpu
