#include <cstdio>  // jpeglib.h needs it first.

#include <jpeglib.h>

#include <jerror.h>

#include "core/scope_exit.h"
#include "formats/image/decoders.h"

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

}  // namespace

Decoded decode_jpeg(std::span<const std::byte> bytes, const ImageOptions& options) {
  ErrorTrap trap;
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{.progress_monitor = on_progress};
  jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors), .client_data = &trap};
  errors.error_exit = on_error;
  errors.emit_message = on_message;
  const ScopeExit destroy([&] { jpeg_destroy_decompress(&jpeg); });

  trap.run("JPEG", [&] {
    jpeg_create_decompress(&jpeg);
    jpeg.progress = &progress;
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&jpeg, TRUE);
  });
  const int64_t height = jpeg.image_height;
  const int64_t width = jpeg.image_width;
  check_size(height, width, options);
  Decoded decoded{Tensor(Type{DType::u8, {height, width, 3}}), exif_of(jpeg)};

  const bool is_cmyk = jpeg.out_color_space == JCS_CMYK;
  if (!is_cmyk) jpeg.out_color_space = JCS_RGB;
  std::vector<uint8_t> cmyk(is_cmyk ? 4 * width : 0);
  trap.run("JPEG", [&] {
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

}  // namespace foveal::image
