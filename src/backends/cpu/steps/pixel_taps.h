#pragma once

#include "backends/cpu/kernels/pixels.h"
#include "ops/preprocess.h"

namespace foveal::cpu {

/// The filter's weights for one image, which each run works out from its recipe. Whatever numbers
/// that holds, they stay within the frame.
class TapTables {
 public:
  struct Axis {
    Range shown;  ///< The result's pixels that are not padding.
    PixelTaps taps;
  };
  struct Header {
    Axis down, across;
    bool is_picked;
    bool is_turned;
    ops::PaddingKind padding;
  };

  explicit TapTables(const ops::SampleFrame::Settings& settings);

  int64_t bytes() const { return bytes_; }
  /// `memory` then starts with a `Header`.
  void fill(const ops::ImageRecipe& recipe, std::byte* memory) const;

 private:
  int64_t taps_for(const ops::ImageRecipe::Axis& axis, int source_axis) const;
  Axis fill_axis(const ops::ImageRecipe::Axis& axis, int source_axis, int64_t extent,
                 bool is_picked, std::byte* memory) const;

  ops::SampleFrame::Settings settings_;
  // For each axis of the source.
  std::array<int64_t, 2> room_;  ///< For pixels.
  std::array<int64_t, 2> offsets_;
  int64_t bytes_;
};

}  // namespace foveal::cpu
