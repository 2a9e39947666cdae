#include <png.h>

#include <cstring>
#include <new>

#include "core/scope_exit.h"
#include "formats/image/codecs.h"

namespace foveal::image {
namespace {

void on_error(png_structp png, const char* message) {
  static_cast<ErrorTrap*>(png_get_error_ptr(png))->spring(message);
}

void on_warning(png_structp /*png*/, const char* /*message*/) {}

void on_read(png_structp png, png_bytep target, size_t count) {
  auto& rest = *static_cast<std::span<const std::byte>*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "the file is cut off");
  std::memcpy(target, rest.data(), count);
  rest = rest.subspan(count);
}

/// Text and profiles are compressed, and unpacking them could cost far more than the image.
void skip_metadata_but_exif(png_structp png) {
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                              reinterpret_cast<png_const_bytep>("eXIf"), 1);
}

}  // namespace

Decoded decode_png(std::span<const std::byte> bytes, const ImageOptions& options) {
  ErrorTrap trap;
  png_structp png = nullptr;
  png_infop info = nullptr;
  const ScopeExit destroy([&] { png_destroy_read_struct(&png, &info, nullptr); });

  trap.run("decode the PNG", [&] {
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &trap, on_error, on_warning);
    info = png_create_info_struct(png);
    if (info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png, &bytes, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    skip_metadata_but_exif(png);
    png_read_info(png, info);
  });
  const int64_t height = png_get_image_height(png, info);
  const int64_t width = png_get_image_width(png, info);
  check_size(height, width, options);
  const bool is_deep = options.keep_depth && png_get_bit_depth(png, info) == 16;
  Decoded decoded{new_pixels(is_deep ? DType::u16 : DType::u8, height, width)};

  trap.run("decode the PNG", [&] {
    png_set_expand(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    (is_deep ? png_set_swap : png_set_scale_16)(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    auto* pixels = reinterpret_cast<png_bytep>(decoded.pixels.data());
    const int64_t row_bytes = decoded.pixels.bytes() / height;
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t y = 0; y < height; ++y) png_read_row(png, pixels + y * row_bytes, nullptr);
    }
    png_read_end(png, info);
  });

  png_uint_32 size = 0;
  if (png_bytep exif = nullptr; png_get_eXIf_1(png, info, &size, &exif) != 0) {
    decoded.exif = std::string(exif_prefix).append(reinterpret_cast<const char*>(exif), size);
  }
  return decoded;
}

std::string encode_png(const Tensor& pixels) {
  const Shape& shape = pixels.shape();
  // The library counts the bytes of an image in 32 bits.
  require(pixels.bytes() <= INT32_MAX / 2, "an image of {} is too large to write as a PNG", shape);
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(shape[1]),
                .height = static_cast<png_uint_32>(shape[0]),
                .format = shape[2] == 1   ? PNG_FORMAT_GRAY
                          : shape[2] == 3 ? PNG_FORMAT_RGB
                                          : PNG_FORMAT_RGBA};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&png, file.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    fail("cannot encode the PNG: {}", &png.message[0]);
  }
  file.resize(size);
  return file;
}

}  // namespace foveal::image
