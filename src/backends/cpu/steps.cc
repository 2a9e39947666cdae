#include "backends/cpu/steps.h"

namespace foveal::cpu {

std::optional<int64_t> Place::row_stride() const {
  const int64_t columns = shape().empty() ? 1 : shape().back();
  if (layout.is_dense()) return columns;
  const auto matrix = layout.reshaped({shape().product() / columns, columns});
  if (!matrix || (columns > 1 && matrix->strides[1] != 1)) return std::nullopt;
  return matrix->strides[0];
}

bool Place::is_same_as(const Place& other) const {
  if (buffer != other.buffer || layout.offset != other.layout.offset || shape() != other.shape())
    return false;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (shape()[axis] > 1 && layout.strides[axis] != other.layout.strides[axis]) return false;
  }
  return true;
}

Place Place::as_images() const {
  const int rank = layout.rank();
  if (rank != 2 && rank != 3) return *this;
  const Dims channels = Dims::filled(3 - rank, 1);
  return with({Shape{1} + shape() + channels, Dims{0} + layout.strides + channels, layout.offset});
}

BufferUses find_uses(const Steps& steps) {
  BufferUses uses(steps.buffers.size(), Range::none());
  for (int64_t index = 0; const Step& step : steps.steps) {
    for (const std::vector<Place>* places : {&step.inputs, &step.outputs}) {
      for (const Place& place : *places)
        uses[place.buffer] = uses[place.buffer].hull({index, index + 1});
    }
    ++index;
  }
  return uses;
}

}  // namespace foveal::cpu
