#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/tensor.h"

namespace foveal {

struct ImageOptions {
  int64_t max_pixels = int64_t{1} << 28;
  /// Gives uint16 for a file of 16 bits, rather than scaling it to 8.
  bool keep_depth = false;
};

/// A JPEG or PNG, as upright RGB of shape [height, width, 3]. Alpha is dropped, and gamma and
/// colour profiles are ignored, as they are when models are trained.
Tensor read_image(std::span<const std::byte> bytes, const ImageOptions& options);

}  // namespace foveal
