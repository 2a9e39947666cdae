#include "formats/image/codecs.h"

#include <libexif/exif-data.h>

#include <cstdio>
#include <memory>
#include <new>

#include "core/memory.h"

namespace foveal::image {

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

void check_size(int64_t height, int64_t width, const ImageOptions& options) {
  require(height * width <= options.max_pixels,
          "an image {} wide and {} high is past the limit of {} pixels", width, height,
          options.max_pixels);
}

Tensor new_pixels(DType dtype, int64_t height, int64_t width) {
  const Type type{dtype, {height, width, 3}};
  type.check();
  // The allocator maps a block this large afresh each time, and huge pages are quicker to fill.
  constexpr int64_t always_mapped = 32 << 20;
  if (type.bytes() < always_mapped) return Tensor(type);
  const std::shared_ptr<std::byte> memory = allocate_pages(type.bytes());
  return {type, memory.get(), memory};
}

void ErrorTrap::run(std::string_view job, FunctionRef<void()> calls) {
  if (setjmp(landing_) != 0) fail("cannot {}: {}", job, message_.data());
  calls();
}

void ErrorTrap::spring(const char* message) {
  std::snprintf(message_.data(), message_.size(), "%s", message);
  std::longjmp(landing_, 1);
}

}  // namespace foveal::image
