#pragma once

#include "backends/cpu/kernels/epilogue.h"
#include "core/thread_pool.h"
#include "ir/instruction.h"

namespace foveal::cpu {

/// One channels-last image.
template <class T>
struct Image {
  T* data;
  int64_t height;
  int64_t width;
  int64_t channels;
  int64_t stride;  ///< From pixel to pixel; rows follow one another.

  T* pixel(int64_t y, int64_t x) const { return data + (y * width + x) * stride; }
};

/// A window that keeps each channel, or each small group of channels, to itself: depthwise
/// convolution, narrow grouped convolution and pooling.
struct WindowJob {
  enum class Kind : uint8_t { convolve, sum, maximum };

  Kind kind;
  WindowAxis vertical;
  WindowAxis horizontal;
  /// Channels in a group, in and out alike. It divides the lanes of a vector.
  int64_t group_channels;
  /// [vector of output channels, window row, channel in group, window column, lane].
  const float* weights;
  Image<const float> input;
  Image<float> output;
  Range rows;     ///< Of the output.
  Range columns;  ///< Likewise.
  Epilogue epilogue;
};

void slide_window(const WindowJob& job);

}  // namespace foveal::cpu
