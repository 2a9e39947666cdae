#include "formats/tflite/sparsity.h"

#include <algorithm>

#include "core/error.h"
#include "formats/tflite/fields.h"

namespace foveal::tflite {
namespace {

void require_sound(bool condition) {
  require(condition, "its sparse indices do not fit its shape and its elements");
}

/// A union of vectors, whose kind is told by the field before it.
std::vector<int64_t> index_vector(const Table& level, int field) {
  const auto widened = [](const auto& values) {
    return std::vector<int64_t>(values.begin(), values.end());
  };
  const Table vector = level.table(field);
  switch (level.scalar<uint8_t>(field - 1)) {
    case 1: return widened(vector.numbers<int32_t>(0));
    case 2: return widened(vector.numbers<uint16_t>(0));
    default: return widened(vector.numbers<uint8_t>(0));
  }
}

/// The places of the next level, which has `extent` indices that lie `stride` apart.
std::vector<int64_t> refined(std::span<const int64_t> places, const Table& level, int64_t extent,
                             int64_t stride, int64_t most) {
  std::vector<int64_t> next;
  if (level.scalar<uint8_t>(field::level::is_compressed) == 0) {
    require_sound(std::ssize(places) <= most / extent);
    for (const int64_t place : places) {
      for (int64_t index = 0; index < extent; ++index) next.push_back(place + index * stride);
    }
    return next;
  }
  const std::vector<int64_t> segments = index_vector(level, field::level::segments);
  const std::vector<int64_t> indices = index_vector(level, field::level::indices);
  require_sound(segments.size() == places.size() + 1 && std::ranges::is_sorted(segments) &&
                segments.front() == 0 && segments.back() <= std::ssize(indices));
  for (size_t row = 0; row < places.size(); ++row) {
    for (int64_t at = segments[row]; at < segments[row + 1]; ++at) {
      require_sound(indices[at] >= 0 && indices[at] < extent);
      next.push_back(places[row] + indices[at] * stride);
    }
  }
  return next;
}

}  // namespace

std::vector<int64_t> stored_places(const Table& sparsity, const Shape& shape, int64_t most) {
  const auto order = sparsity.numbers<int32_t>(field::sparsity::order);
  const auto block_axes = sparsity.numbers<int32_t>(field::sparsity::block_axes);
  const std::vector<Table> levels = sparsity.tables(field::sparsity::levels);
  const Dims all_axes = Dims::range(0, shape.size() + static_cast<int>(block_axes.size()));
  require_sound(levels.size() == order.size() && std::ranges::is_permutation(order, all_axes));

  // An axis with blocks counts those, and an axis after all others counts within one.
  Shape extents = shape;
  Dims strides = row_major_strides(shape);
  for (const int32_t axis : block_axes) {
    const Table& level = levels[std::ranges::find(order, extents.size()) - order.begin()];
    const auto block = level.scalar<int32_t>(field::level::extent);
    require_sound(axis >= 0 && axis < shape.size() && block > 0 && extents[axis] % block == 0);
    extents.push_back(block);
    strides.push_back(strides[axis]);
    extents[axis] /= block;
    strides[axis] *= block;
  }
  std::vector<int64_t> places{0};
  for (size_t i = 0; i < levels.size(); ++i) {
    places = refined(places, levels[i], extents[order[i]], strides[order[i]], most);
  }
  return places;
}

}  // namespace foveal::tflite
