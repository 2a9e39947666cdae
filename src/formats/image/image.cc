#include "formats/image/image.h"

#include <cstring>
#include <filesystem>

#include "core/atomic_file.h"
#include "formats/image/codecs.h"

namespace foveal {
namespace {

/// In tiles, so that reading down the source's columns stays in cache.
template <size_t pixel_bytes>
void copy_pixels(const std::byte* first, const Dims& strides, const Tensor& target) {
  constexpr int64_t tile = 64;
  const int64_t height = target.shape()[0];
  const int64_t width = target.shape()[1];
  const int64_t step = strides[1];
  for (int64_t top = 0; top < height; top += tile) {
    for (int64_t left = 0; left < width; left += tile) {
      for (int64_t y = top; y < std::min(top + tile, height); ++y) {
        const std::byte* from = first + y * strides[0] + left * step;
        std::byte* to = target.data() + (y * width + left) * pixel_bytes;
        for (int64_t x = 0, count = std::min(tile, width - left); x < count; ++x) {
          std::memcpy(to + x * pixel_bytes, from + x * step, pixel_bytes);
        }
      }
    }
  }
}

Tensor upright(const Tensor& pixels, int orientation) {
  if (orientation == 1) return pixels;
  struct Turn {
    bool swaps_axes, flips_rows, flips_columns;
  };
  // From orientation 2 on. The flips come after the swap.
  constexpr auto turns = std::to_array<Turn>({{false, false, true},
                                              {false, true, true},
                                              {false, true, false},
                                              {true, false, false},
                                              {true, false, true},
                                              {true, true, true},
                                              {true, true, false}});
  const Turn turn = turns[orientation - 2];
  const Dims order = turn.swaps_axes ? Dims{1, 0, 2} : Dims{0, 1, 2};
  const Shape shape = pixels.shape().permuted(order);
  Dims strides = row_major_strides(pixels.shape()).permuted(order);
  for (int64_t& stride : strides) stride *= size_of(pixels.dtype());
  const std::byte* first = pixels.data();
  for (const int axis : {0, 1}) {
    if (!(axis == 0 ? turn.flips_rows : turn.flips_columns)) continue;
    first += (shape[axis] - 1) * strides[axis];
    strides[axis] = -strides[axis];
  }
  Tensor result = image::new_pixels(pixels.dtype(), shape[0], shape[1]);
  (pixels.dtype() == DType::u8 ? copy_pixels<3> : copy_pixels<6>)(first, strides, result);
  return result;
}

}  // namespace

Tensor read_image(std::span<const std::byte> bytes, const ImageOptions& options) {
  const std::string_view content(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  auto* decode = image::decode_jpeg;
  if (content.starts_with("\x89PNG")) {
    decode = image::decode_png;
  } else if (content.starts_with("RIFF") && content.size() >= 12 &&
             content.substr(8, 4) == "WEBP") {
    decode = image::decode_webp;
  } else if (!content.starts_with("\xff\xd8\xff")) {
    fail(ErrorCode::unsupported, "not a JPEG, PNG or WebP image");
  }
  const image::Decoded decoded = decode(bytes, options);
  return upright(decoded.pixels, image::orientation_in(decoded.exif));
}

void write_image(const std::string& path, const Tensor& image, int quality) {
  const Shape shape = image.rank() == 2 ? image.shape() + Shape{1} : image.shape();
  require(image.dtype() == DType::u8 && shape.size() == 3 && image.size() > 0 &&
              (shape[2] == 1 || shape[2] == 3 || shape[2] == 4),
          "expected uint8 grey, RGB or RGBA as [height, width, channels], got {}", image.type());
  require(quality >= 1 && quality <= 100, "quality: expected 1 to 100, got {}", quality);
  std::string kind = std::filesystem::path(path).extension();
  for (char& letter : kind) letter = static_cast<char>(std::tolower(uint8_t(letter)));
  require(kind == ".jpg" || kind == ".jpeg" || kind == ".png" || kind == ".webp",
          "{}: expected a name that ends in .jpg, .jpeg, .png or .webp", path);
  const Tensor pixels = image.reshaped(shape);
  const std::string bytes = kind == ".png"    ? image::encode_png(pixels)
                            : kind == ".webp" ? image::encode_webp(pixels, quality)
                                              : image::encode_jpeg(pixels, quality);
  write_atomically(path, {std::as_bytes(std::span(bytes))});
}

}  // namespace foveal
