#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"

namespace foveal::python {
namespace {

nb::object read(nb::handle source, int64_t max_pixels, bool keep_depth) {
  const ImageOptions options = {.max_pixels = max_pixels, .keep_depth = keep_depth};
  return to_python(
      read_source(source, [&](const auto& from) { return read_image(from, options); }));
}

nb::object preprocess(const char* format, const char* to, int64_t height, int64_t width,
                      const char* fit, const char* layout, const std::vector<double>& mean,
                      const std::vector<double>& std) {
  return to_python(Model::preprocess({.format = format,
                                      .to = *to != '\0' ? to : nullptr,
                                      .height = height,
                                      .width = width,
                                      .fit = fit,
                                      .layout = layout,
                                      .mean = mean.data(),
                                      .mean_count = mean.size(),
                                      .std = std.data(),
                                      .std_count = std.size()}));
}

}  // namespace

void bind_images(nb::module_& module) {
  module.def("read_image", read);
  module.def("preprocess", preprocess);
}

}  // namespace foveal::python
