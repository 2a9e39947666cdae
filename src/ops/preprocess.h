#pragma once

#include <vector>

#include "ir/primitives.h"

namespace foveal::ops {

enum class PixelFormat : uint8_t { rgb, bgr, grey };
enum class Fit : uint8_t { stretch, crop };

struct PreprocessOptions {
  PixelFormat from = PixelFormat::rgb;
  PixelFormat to = PixelFormat::rgb;
  Shape size;  ///< Height and width; empty to keep the image's.
  Fit fit = Fit::stretch;
  bool channels_last = false;
  /// One number, or one for each of the result's channels.
  std::vector<double> mean{0};
  std::vector<double> std{1};

  /// Throws for options that suit no image.
  void check() const;
};

/// From an image of [height, width, channels] to a float32 batch of one: (pixel - mean) / std.
Value preprocess(Value image, const PreprocessOptions& options);

}  // namespace foveal::ops
