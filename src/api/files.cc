#include "api/boundary.h"
#include "api/handles.h"
#include "core/atomic_file.h"
#include "core/device.h"
#include "core/function_ref.h"
#include "formats/image/image.h"
#include "formats/npy.h"
#include "foveal/images.h"

using namespace foveal;
using namespace foveal::api;

namespace {

/// Decodes a file, and names it in any error.
foveal_value* read_file(const char* path, FunctionRef<Tensor(std::span<const std::byte>)> decode) {
  const MappedFile file(not_null(path, "path"));
  try {
    return new foveal_value{decode(file.bytes())};
  } catch (const Error& error) {
    throw error.within(path);
  }
}

ImageOptions image_options(const foveal_image_options* options) {
  const foveal_image_options given = read_options(options);
  require(std::min({given.max_pixels, given.min_height, given.min_width}) >= 0,
          "max_pixels or the least size is negative");
  ImageOptions result{
      .keep_depth = given.keep_depth, .min_height = given.min_height, .min_width = given.min_width};
  if (given.max_pixels > 0) result.max_pixels = given.max_pixels;
  return result;
}

}  // namespace

foveal_status foveal_read_npy(const char* path, foveal_value** tensor) {
  return give(tensor, [&] { return read_file(path, [](auto bytes) { return read_npy(bytes); }); });
}

foveal_status foveal_write_npy(const char* path, const foveal_value* tensor) {
  return guarded([&] { write_npy(not_null(path, "path"), on_host(tensor_of(tensor))); });
}

foveal_status foveal_write_file(const char* path, const void* bytes, size_t size) {
  return guarded([&] { write_atomically(not_null(path, "path"), {bytes_of(bytes, size)}); });
}

foveal_status foveal_read_image(const char* path, const foveal_image_options* options,
                                foveal_value** image) {
  return give(image, [&] {
    const ImageOptions checked = image_options(options);
    return read_file(path, [&](auto bytes) { return read_image(bytes, checked); });
  });
}

foveal_status foveal_read_image_bytes(const void* bytes, size_t size,
                                      const foveal_image_options* options, foveal_value** image) {
  return give(image, [&] {
    return new foveal_value{read_image(bytes_of(bytes, size), image_options(options))};
  });
}

foveal_status foveal_write_image(const char* path, const foveal_value* image, int quality) {
  constexpr int usual_quality = 90;
  return guarded([&] {
    write_image(not_null(path, "path"), on_host(tensor_of(image)),
                quality != 0 ? quality : usual_quality);
  });
}
