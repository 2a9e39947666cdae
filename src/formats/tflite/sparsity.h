#pragma once

#include "core/dims.h"
#include "formats/tflite/flatbuffer.h"

namespace foveal::tflite {

/// The row-major positions, in a tensor of `shape`, of the elements that a sparse one stores.
/// More than `most` of them are an error.
std::vector<int64_t> stored_places(const Table& sparsity, const Shape& shape, int64_t most);

}  // namespace foveal::tflite
