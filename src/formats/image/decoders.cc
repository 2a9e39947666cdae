#include "formats/image/decoders.h"

#include <cstdio>

namespace foveal::image {

void check_size(int64_t height, int64_t width, const ImageOptions& options) {
  require(height * width <= options.max_pixels,
          "an image {} wide and {} high is past the limit of {} pixels", width, height,
          options.max_pixels);
}

void ErrorTrap::run(std::string_view format, FunctionRef<void()> calls) {
  if (setjmp(landing_) != 0) fail("cannot decode the {}: {}", format, message_.data());
  calls();
}

void ErrorTrap::spring(const char* message) {
  std::snprintf(message_.data(), message_.size(), "%s", message);
  std::longjmp(landing_, 1);
}

}  // namespace foveal::image
