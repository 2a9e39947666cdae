#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>

#include <memory>

#include "core/scope_exit.h"
#include "formats/image/codecs.h"

namespace foveal::image {
namespace {

std::string exif_of_webp(const WebPData& file) {
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&file),
                                                                    WebPDemuxDelete);
  WebPChunkIterator found{};
  if (!chunks || WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &found) == 0) return {};
  const std::string exif(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  // Some programs write JPEG's prefix here too.
  return exif.starts_with(exif_prefix) ? exif : std::string(exif_prefix) + exif;
}

}  // namespace

Decoded decode_webp(std::span<const std::byte> bytes, const ImageOptions& options) {
  const WebPData file{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  WebPBitstreamFeatures features{};
  require(WebPGetFeatures(file.bytes, file.size, &features) == VP8_STATUS_OK,
          "cannot decode the WebP: its header is damaged or cut off");
  if (features.has_animation != 0) fail(ErrorCode::unsupported, "the WebP is an animation");
  check_size(features.height, features.width, options);
  const Tensor pixels = new_pixels(DType::u8, features.height, features.width);
  require(WebPDecodeRGBInto(file.bytes, file.size, pixels.elements<uint8_t>().data(),
                            pixels.bytes(), 3 * features.width) != nullptr,
          "cannot decode the WebP: it is damaged or cut off");
  return {pixels, exif_of_webp(file)};
}

std::string encode_webp(const Tensor& pixels, int quality) {
  const Shape& shape = pixels.shape();
  require(std::max(shape[0], shape[1]) <= WEBP_MAX_DIMENSION,
          "a WebP has at most {} pixels a side, got {}", WEBP_MAX_DIMENSION, shape);
  if (shape[2] == 1) {
    return encode_webp(
        Tensor::copy_of({DType::u8, shape.with(2, 3)}, pixels.data(), {shape[1], 1, 0}), quality);
  }
  const auto height = static_cast<int>(shape[0]);
  const auto width = static_cast<int>(shape[1]);
  const bool has_alpha = shape[2] == 4;
  const uint8_t* data = pixels.elements<uint8_t>().data();
  const int stride = width * (has_alpha ? 4 : 3);
  uint8_t* file = nullptr;
  const ScopeExit release([&] { WebPFree(file); });
  const size_t size = quality == 100 ? (has_alpha ? WebPEncodeLosslessRGBA : WebPEncodeLosslessRGB)(
                                           data, width, height, stride, &file)
                                     : (has_alpha ? WebPEncodeRGBA : WebPEncodeRGB)(
                                           data, width, height, stride, quality, &file);
  require(size > 0, "cannot encode the WebP");
  return {reinterpret_cast<const char*>(file), size};
}

}  // namespace foveal::image
