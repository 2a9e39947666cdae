#include <cstdio>  // jpeglib.h needs it first.

#include <jpeglib.h>

#include <jerror.h>

#include <cstdlib>

#include "core/arithmetic.h"
#include "core/scope_exit.h"
#include "formats/image/codecs.h"
#include "formats/image/jpeg_means.h"

namespace foveal::image {
namespace {

/// Each scan of a progressive file costs a pass over the image. Encoders write about ten.
constexpr int most_scans = 256;

ErrorTrap& trap_of(j_common_ptr jpeg) { return *static_cast<ErrorTrap*>(jpeg->client_data); }
j_decompress_ptr decoder_of(j_common_ptr jpeg) { return reinterpret_cast<j_decompress_ptr>(jpeg); }

void on_error(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  trap_of(jpeg).spring(message.data());
}

/// The library only warns when it makes up pixels.
void on_message(j_common_ptr jpeg, int /*level*/) {
  switch (jpeg->err->msg_code) {
    case JWRN_JPEG_EOF:
      // With one scan, a file that lacks only its end marker is whole.
      if (decoder_of(jpeg)->output_scan_number > 0) break;
      [[fallthrough]];
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_MUST_RESYNC: on_error(jpeg); break;
    default: break;
  }
}

void on_progress(j_common_ptr jpeg) {
  if (decoder_of(jpeg)->input_scan_number > most_scans) {
    trap_of(jpeg).spring("it has more scans than the limit of 256");
  }
}

std::string exif_of(const jpeg_decompress_struct& jpeg) {
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view content(reinterpret_cast<char*>(marker->data), marker->data_length);
    if (content.starts_with(exif_prefix)) return std::string(content);
  }
  return {};
}

/// Adobe's files store the light that each ink leaves, and others the ink.
void cmyk_to_rgb(std::span<const uint8_t> cmyk, bool stores_light, uint8_t* rgb) {
  const auto light = [&](size_t i) { return stores_light ? cmyk[i] : 255 - cmyk[i]; };
  for (size_t pixel = 0; pixel < cmyk.size(); pixel += 4) {
    for (size_t ink = 0; ink < 3; ++ink)
      *rgb++ = (light(pixel + ink) * light(pixel + 3) + 127) / 255;
  }
}

/// The transform of a block can give its pixels at 1/2, 1/4 or 1/8 of their size.
int reduction_for(int64_t height, int64_t width, bool is_turned, const ImageOptions& options) {
  if (options.min_height == 0 && options.min_width == 0) return 1;
  if (is_turned) std::swap(height, width);
  int reduction = 8;
  while (reduction > 1 && (ceil_div(height, reduction) < options.min_height ||
                           ceil_div(width, reduction) < options.min_width)) {
    reduction /= 2;
  }
  return reduction;
}

}  // namespace

Decoded decode_jpeg(std::span<const std::byte> bytes, const ImageOptions& options) {
  ErrorTrap trap;
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{.progress_monitor = on_progress};
  jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors), .client_data = &trap};
  errors.error_exit = on_error;
  errors.emit_message = on_message;
  const ScopeExit destroy([&] { jpeg_destroy_decompress(&jpeg); });

  trap.run("decode the JPEG", [&] {
    jpeg_create_decompress(&jpeg);
    jpeg.progress = &progress;
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&jpeg, TRUE);
  });
  check_size(jpeg.image_height, jpeg.image_width, options);
  const std::string exif = exif_of(jpeg);
  jpeg.scale_denom =
      reduction_for(jpeg.image_height, jpeg.image_width, orientation_in(exif) >= 5, options);
  trap.run("decode the JPEG", [&] { jpeg_calc_output_dimensions(&jpeg); });
  const int64_t height = jpeg.output_height;
  const int64_t width = jpeg.output_width;
  Decoded decoded{new_pixels(DType::u8, height, width), exif};
  const bool is_eighth = jpeg.scale_denom == DCTSIZE && jpeg.scale_num == 1;
  if (is_eighth && decode_block_means(jpeg, decoded.pixels)) return decoded;

  const bool is_cmyk = jpeg.out_color_space == JCS_CMYK;
  if (!is_cmyk) jpeg.out_color_space = JCS_RGB;
  std::vector<uint8_t> cmyk(is_cmyk ? 4 * width : 0);
  trap.run("decode the JPEG", [&] {
    jpeg_start_decompress(&jpeg);
    for (int64_t y = 0; y < height; ++y) {
      uint8_t* rgb = &decoded.pixels.elements<uint8_t>()[3 * width * y];
      uint8_t* row = is_cmyk ? cmyk.data() : rgb;
      jpeg_read_scanlines(&jpeg, &row, 1);
      cmyk_to_rgb(cmyk, jpeg.saw_Adobe_marker != 0, rgb);
    }
  });
  return decoded;
}

std::string encode_jpeg(const Tensor& pixels, int quality) {
  const Shape& shape = pixels.shape();
  require(shape[2] != 4, "a JPEG cannot hold alpha; write a PNG or a WebP");
  require(std::max(shape[0], shape[1]) <= JPEG_MAX_DIMENSION,
          "a JPEG has at most {} pixels a side, got {}", JPEG_MAX_DIMENSION, shape);
  ErrorTrap trap;
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors), .client_data = &trap};
  errors.error_exit = on_error;
  unsigned char* file = nullptr;
  unsigned long size = 0;
  const ScopeExit destroy([&] {
    // Only this brings `file` up to date, if the library fails after moving it.
    if (jpeg.dest != nullptr) jpeg.dest->term_destination(&jpeg);
    jpeg_destroy_compress(&jpeg);
    std::free(file);
  });
  trap.run("encode the JPEG", [&] {
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &file, &size);
    jpeg.image_height = shape[0];
    jpeg.image_width = shape[1];
    jpeg.input_components = static_cast<int>(shape[2]);
    jpeg.in_color_space = shape[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, quality, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    for (int64_t y = 0; y < shape[0]; ++y) {
      uint8_t* row = &pixels.elements<uint8_t>()[y * shape[1] * shape[2]];
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
  });
  return {reinterpret_cast<const char*>(file), size};
}

}  // namespace foveal::image
