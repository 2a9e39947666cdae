#pragma once

#include <array>
#include <csetjmp>
#include <string>

#include "core/function_ref.h"
#include "formats/image/image.h"

namespace foveal::image {

struct Decoded {
  Tensor pixels;     ///< As they are stored, which may not be upright.
  std::string exif;  ///< Starts with `exif_prefix`, unless it is empty.
};
inline constexpr std::string_view exif_prefix{"Exif\0\0", 6};

Decoded decode_jpeg(std::span<const std::byte> bytes, const ImageOptions& options);
Decoded decode_png(std::span<const std::byte> bytes, const ImageOptions& options);
Decoded decode_webp(std::span<const std::byte> bytes, const ImageOptions& options);

// For uint8 [height, width, channels], with 1, 3 or 4 channels.
std::string encode_jpeg(const Tensor& pixels, int quality);
std::string encode_png(const Tensor& pixels);
std::string encode_webp(const Tensor& pixels, int quality);

/// From 1, for upright, to 8. From 5 on, the stored rows are the picture's columns.
int orientation_in(const std::string& exif);
void check_size(int64_t height, int64_t width, const ImageOptions& options);
/// Room for RGB.
Tensor new_pixels(DType dtype, int64_t height, int64_t width);

/// Turns the errors of a C library, whose handlers may neither return nor throw, into exceptions.
class ErrorTrap {
 public:
  /// `job` is such as "decode the PNG". While in the library, `calls` must hold nothing that has a
  /// destructor.
  void run(std::string_view job, FunctionRef<void()> calls);
  /// For the library's error handler: makes `run` throw.
  [[noreturn]] void spring(const char* message);

 private:
  std::jmp_buf landing_{};
  std::array<char, 256> message_{};
};

}  // namespace foveal::image
