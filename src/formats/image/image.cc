#include "formats/image/image.h"

#include <libexif/exif-data.h>

#include <memory>
#include <new>

#include "formats/image/decoders.h"

namespace foveal {
namespace {

/// From 1, for upright, to 8.
int orientation_in(const std::string& exif) {
  if (exif.empty()) return 1;
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(exif.data()), exif.size());
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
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
  return Tensor::copy_of({pixels.dtype(), shape}, first, strides);
}

}  // namespace

Tensor read_image(std::span<const std::byte> bytes, const ImageOptions& options) {
  const std::string_view content(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const bool is_jpeg = content.starts_with("\xff\xd8\xff");
  if (!is_jpeg && !content.starts_with("\x89PNG")) {
    fail(ErrorCode::unsupported, "not a JPEG or PNG image");
  }
  const image::Decoded decoded = (is_jpeg ? image::decode_jpeg : image::decode_png)(bytes, options);
  return upright(decoded.pixels, orientation_in(decoded.exif));
}

}  // namespace foveal
