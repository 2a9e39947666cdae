#include "formats/image/image.h"

#include <filesystem>

#include "core/atomic_file.h"
#include "formats/image/codecs.h"

namespace foveal {
namespace {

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
  return Tensor::copy_of({pixels.dtype(), shape}, first, strides);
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
