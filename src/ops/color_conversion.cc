#include "ops/color_conversion.h"

#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/rearrange.h"

namespace foveal::ops {
namespace {

using Components = std::array<Value, 3>;

bool is_grey(const PixelLayout& layout) { return !layout.is_yuv && layout.components[0].step == 1; }
bool is_subsampled(const PixelLayout& layout) { return layout.components[1].shared_by > 1; }
int chroma_rows(const PixelLayout& layout) {
  return layout.planes[layout.components[1].plane].block_height;
}
double opaque(DType dtype) { return is_float(dtype) ? 1 : highest_value(dtype); }

Value at_full_size(Value chroma, const Shape& size, int64_t rows, int64_t columns) {
  const Value widened = slice(repeat_each(chroma, 1, columns), 1, 0, size[1]);
  return slice(repeat_each(widened, 0, rows), 0, 0, size[0]);
}

Value every(Value x, int axis, int64_t first, int64_t step) {
  return strided_slice(x, axis, first, x.dim(axis), step);
}

/// The planes that lie in the rows of `x`, which tell the size.
std::vector<Value> stacked_planes(Value x, const PixelLayout& layout) {
  const int64_t rows = chroma_rows(layout);
  require(x.rank() == 2 && x.dim(0) % (rows + 1) == 0 && x.dim(1) % 2 == 0,
          "expected {} as [{}, width] with an even size, as its {} planes, or with a size; got {}",
          layout.name, rows == 2 ? "height * 3 / 2" : "height * 2", layout.plane_count, x.shape());
  const int64_t height = x.dim(0) / (rows + 1) * rows;
  if (layout.plane_count == 3) return split_planes(x, layout, {height, x.dim(1)});
  return {slice(x, 0, 0, height), slice(x, 0, height, x.dim(0))};
}

/// Each plane as [rows, bytes].
std::vector<Value> checked_planes(std::span<const Value> given, const Shape& size,
                                  const PixelLayout& layout) {
  require(given.size() == 1 || std::ssize(given) == layout.plane_count,
          "expected {} in one array{}, got {}", layout.name,
          layout.plane_count > 1 ? fmt::format(" or as {} planes", layout.plane_count) : "",
          given.size());
  std::vector<Value> planes(given.begin(), given.end());
  if (!size.empty()) {
    require(given.size() == 1, "a size goes with one array, but there are {}", given.size());
    Type{DType::u32, size}.check();
    planes = split_planes(given.front(), layout, size);
  } else if (std::ssize(given) < layout.plane_count) {
    planes = stacked_planes(given.front(), layout);
  }
  const Shape first = planes.front().shape();
  const int64_t channels = layout.components[0].step;
  require(first.size() == 3 ? first[2] == channels : first.size() == 2 && channels == 1,
          "expected {} as [height, width{}], got {}", layout.name,
          channels > 1 ? fmt::format(", {}", channels) : "", first);
  for (int i = 0; Value & plane : planes) {
    const Shape expected{layout.planes[i].rows(first[0]), layout.planes[i].row_bytes(first[1])};
    require(plane.rank() >= 2 && flatten(plane, 1).shape() == expected &&
                plane.dtype() == given.front().dtype(),
            "plane {} of {}: expected {} rows of {} {}, got {}", i, layout.name, expected[0],
            expected[1], given.front().dtype(), plane.type());
    plane = flatten(plane, 1);
    ++i;
  }
  return planes;
}

Value mixed(const MixColors& mix, const Components& x) {
  const Type type{x[0].dtype(), x[0].shape() + Shape{std::ssize(mix.matrix)}};
  return call(std::make_shared<MixColors>(mix), x, {type}).front();
}

/// Rows `first` to `last` of the matrix.
Value mixed(const ColorMatrix& matrix, int first, int last, const Components& x) {
  MixColors mix;
  mix.matrix = {matrix.begin() + first, matrix.begin() + last + 1};
  return mixed(mix, x);
}

/// What goes in each channel of `to`, which is not subsampled.
template <class T>
std::vector<T> by_channel(const PixelLayout& to, const std::array<T, 3>& components, T alpha) {
  std::vector<T> channels(to.components[0].step, alpha);
  for (int i = 0; i < 3; ++i) channels[to.components[i].offset] = components[i];
  return channels;
}

Value reordered(Value pixels, const PixelLayout& from, const PixelLayout& to) {
  const auto& [a, b, c] = from.components;
  const auto sources = by_channel<int>(to, {a.offset, b.offset, c.offset}, from.alpha_offset);
  const Type type{pixels.dtype(), pixels.shape().with(2, std::ssize(sources))};
  return call(std::make_shared<ReorderChannels>(sources), {{pixels}}, {type}).front();
}

/// From luma [H, W], and chroma [rows, W, 2] with the rows that `to` keeps. As in OpenCV, 4:2:0
/// keeps the first pixel of each block, and 4:2:2 the mean of the two.
Value subsampled(Value luma, Value chroma, const PixelLayout& to) {
  const int64_t width = luma.dim(1);
  Value kept = every(chroma, 1, 0, 2);
  if (chroma_rows(to) == 1 && width > 0) {
    const Value seconds = every(pad(chroma, {0, 0, 0}, {0, width % 2, 0}, PadMode::edge), 1, 1, 2);
    kept = from_floats((to_floats(kept) + to_floats(seconds)) * 0.5, DType::u8);
  }
  if (to.components[1].offset > to.components[2].offset) kept = flip(kept, {2});
  if (to.plane_count == 1) return stack({{luma, reshape(kept, luma.shape())}}, 2);
  if (to.plane_count == 3) kept = move_axis(kept, 2, 0);
  const Value bytes = concat({{merge_from(luma, 0), merge_from(kept, 0)}}, 0);
  const bool is_even = luma.dim(0) % chroma_rows(to) == 0 && width % 2 == 0;
  return is_even ? reshape(bytes, {luma.dim(0) + chroma.dim(0), width}) : bytes;
}

Value to_subsampled(Components x, const PixelLayout& from, const PixelLayout& to,
                    const ColorStandard& standard) {
  const Shape size = x[0].shape();
  const int64_t rows = chroma_rows(to);
  require(to.plane_count > 1 || size[1] % 2 == 0, "{} needs an even width, got {}", to.name,
          size[1]);
  if (from.is_yuv) {
    const Value chroma = at_full_size(stack({{x[1], x[2]}}, 2), size, chroma_rows(from),
                                      from.components[1].shared_by);
    return subsampled(x[0], every(chroma, 0, 0, rows), to);
  }
  const Value luma = reshape(mixed(standard.from_rgb(), 0, 0, x), size);
  for (Value& component : x) component = every(component, 0, 0, rows);
  return subsampled(luma, mixed(standard.from_rgb(), 1, 2, x), to);
}

}  // namespace

std::vector<Value> split_planes(Value x, const PixelLayout& layout, const Shape& size) {
  std::vector<Shape> shapes;
  std::vector<int64_t> counts;
  int64_t total = 0;
  for (const PlaneLayout& plane : std::span(layout.planes).first(layout.plane_count)) {
    shapes.push_back({plane.rows(size[0]), plane.row_bytes(size[1])});
    total += counts.emplace_back(shapes.back().product());
  }
  require(x.size() == total, "expected {} elements for {} of size {}, got {}", total, layout.name,
          size, x.shape());
  require(layout.planes[0].block_width == 1 || size[1] % 2 == 0, "{} needs an even width, got {}",
          layout.name, size[1]);
  shapes.front() = size + Shape{layout.components[0].step};
  std::vector<Value> planes = split(reshape(x, {total}), 0, counts);
  for (size_t i = 0; i < planes.size(); ++i) planes[i] = reshape(planes[i], shapes[i]);
  return planes;
}

Fingerprint MixColors::settings() const {
  Hasher hasher;
  hasher.bytes(matrix.data(), std::span(matrix).size_bytes());
  return hasher(least_first, row_shift, column_shift).result();
}

std::vector<Value> MixColors::decompose(std::span<const Value> operands) const {
  const DType dtype = operands[0].dtype();
  const auto chroma = [&](int i) {
    return to_floats(
        at_full_size(operands[i], operands[0].shape(), 1 << row_shift, 1 << column_shift));
  };
  const Value first = to_floats(is_float(dtype) ? operands[0] : maximum(operands[0], least_first));
  std::vector<Value> channels;
  for (const auto& m : matrix) {
    channels.push_back(
        from_floats(first * m[0] + (chroma(1) * m[1] + affine(chroma(2), m[2], m[3])), dtype));
  }
  return {stack(channels, 2)};
}

std::vector<Value> ReorderChannels::decompose(std::span<const Value> operands) const {
  const Value x = operands[0];
  std::vector<Value> channels;
  for (const int source : sources) {
    channels.push_back(source < 0
                           ? full(x.program(), {x.dtype(), x.shape().with(2, 1)}, opaque(x.dtype()))
                           : slice(x, 2, source, source + 1));
  }
  return {concat(channels, 2)};
}

Value convert_color(std::span<const Value> given, const Shape& given_size, const PixelLayout& from,
                    const PixelLayout& to, const ColorStandard& standard) {
  const std::vector<Value> planes = checked_planes(given, given_size, from);
  require(planes[0].dtype() == DType::u8 || (!from.is_yuv && !to.is_yuv),
          "expected uint8 for {}, got {}", from.is_yuv ? from.name : to.name, planes[0].dtype());
  Components x;
  for (int i = 0; const ComponentLayout& component : from.components)
    x[i++] = every(planes[component.plane], 1, component.offset, component.step);
  const Shape size = x[0].shape();
  if (is_subsampled(to)) return to_subsampled(x, from, to, standard);
  if (is_grey(to) && (from.is_yuv || is_grey(from))) return x[0];

  MixColors mix;
  if (is_grey(to)) {
    mix.matrix = {{standard.luma[0], standard.luma[1], standard.luma[2], 0}};
    return reshape(mixed(mix, x), size);
  }
  if (from.is_yuv == to.is_yuv && !is_subsampled(from))
    return reordered(reshape(planes[0], size + Shape{from.components[0].step}), from, to);
  ColorMatrix matrix{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
  if (from.is_yuv != to.is_yuv) matrix = from.is_yuv ? standard.to_rgb() : standard.from_rgb();
  mix.matrix = by_channel(to, matrix, {0, 0, 0, opaque(DType::u8)});
  mix.least_first = from.is_yuv && !to.is_yuv ? standard.black() : 0;
  mix.row_shift = chroma_rows(from) / 2;
  mix.column_shift = from.components[1].shared_by / 2;
  const Value y = mixed(mix, x);
  if (from.alpha_offset < 0 || to.alpha_offset < 0) return y;
  const Value alpha = unsqueeze(every(planes[0], 1, from.alpha_offset, 4), {2});
  return where(equal(iota(y.program(), 4), to.alpha_offset), alpha, y);
}

}  // namespace foveal::ops
