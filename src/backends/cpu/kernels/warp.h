#pragma once

#include <cstddef>
#include <cstdint>

namespace foveal::cpu {

/// The image is float32, or uint8 with up to four channels. Its offsets fit int32.
struct WarpJob {
  const std::byte* image;
  int64_t row_bytes;  ///< From row to row.
  int64_t height, width, channels;
  bool is_float;
  const float* matrix;  ///< 3 x 3, from the result to the image.
  bool has_perspective;
  bool is_nearest;
  bool repeats_edge;
  float fill;
  int64_t result_width;
};

int64_t warp_scratch_bytes(int64_t channels);
void warp_row(const WarpJob& job, int64_t row, std::byte* result, std::byte* scratch);

}  // namespace foveal::cpu
