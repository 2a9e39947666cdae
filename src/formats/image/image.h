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
  /// If either is set, a JPEG is decoded at the least of 1/8, 1/4, 1/2 and its whole size that is
  /// this high and wide when upright.
  int64_t min_height = 0;
  int64_t min_width = 0;
};

/// A JPEG, PNG or WebP, as upright RGB of shape [height, width, 3]. Alpha is dropped, and gamma and
/// colour profiles are ignored, as they are when models are trained.
Tensor read_image(std::span<const std::byte> bytes, const ImageOptions& options);
/// Writes uint8 grey, RGB or RGBA in the format that the path's extension names.
void write_image(const std::string& path, const Tensor& image, int quality);

}  // namespace foveal
