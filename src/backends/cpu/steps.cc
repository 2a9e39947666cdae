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

}  // namespace foveal::cpu
