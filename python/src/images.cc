#include "images.h"

#include <nanobind/stl/string.h>

#include <deque>

#include "arrays.h"
#include "foveal/images.hpp"

namespace foveal::python {
namespace {

/// Frames from the `foveal._preprocess.Described` of each.
class FrameList {
 public:
  FrameList(const Model& model, nb::handle images, std::vector<nb::object>& owners) {
    const nb::object described =
        nb::module_::import_("foveal._preprocess").attr("describe")(images, preprocess_json(model));
    owners.push_back(described);
    for (const nb::handle item : described) frames_.push_back(frame_from(model, item));
  }

  const std::vector<Frame>& frames() const { return frames_; }

 private:
  Frame frame_from(const Model& model, nb::handle described) {
    Frame frame{};
    for (size_t i = 0; const nb::handle plane : nb::object(described.attr("planes"))) {
      foveal_operand array{};
      view_array(nb::object(plane[0]), array);
      if (i == 0 && described.attr("size").is_none()) {
        check(foveal_frame_set_size(model.handle(), array.shape, array.rank, &frame));
      }
      frame.planes[i++] = {array.data, nb::cast<int64_t>(plane[1]), nb::cast<size_t>(plane[2])};
    }
    if (const nb::object size = described.attr("size"); !size.is_none()) {
      frame.height = nb::cast<int64_t>(size[0]);
      frame.width = nb::cast<int64_t>(size[1]);
    }
    if (const std::string& json = texts_.emplace_back(c_string(described.attr("settings")));
        !json.empty()) {
      frame.options = sized(options_.emplace_back(PreprocessOptions{.json = json.c_str()}));
    }
    return frame;
  }

  std::vector<Frame> frames_;
  std::deque<std::string> texts_;
  std::deque<PreprocessOptions> options_;
};

nb::object read_image_source(nb::handle source, int64_t max_pixels, bool keep_depth,
                             int64_t min_height, int64_t min_width) {
  const ImageOptions options = {.max_pixels = max_pixels,
                                .keep_depth = keep_depth,
                                .min_height = min_height,
                                .min_width = min_width};
  return to_python(
      read_source(source, [&](const auto& from) { return read_image(from, options); }));
}

void write_image_array(nb::handle path, nb::handle image, int quality) {
  std::vector<nb::object> owners;
  const Value pixels = value_from(image, {.dtype = FOVEAL_UINT8}, owners);
  const std::string name = c_string(path);
  unlocked([&] { write_image(name, pixels, quality); });
}

/// Works in place, on a dense float32 array of points or boxes.
void map_places(nb::handle preprocess, nb::handle image, nb::handle places, bool are_boxes) {
  const Model& model = model_from(preprocess);
  std::vector<nb::object> owners;
  const FrameList list(model, image, owners);
  if (list.frames().size() != 1) refuse("expected one image");
  const Value numbers = value_from(places, {.dtype = FOVEAL_FLOAT32}, owners);
  (are_boxes ? map_boxes : map_points)(model, list.frames().front(), numbers.elements<float>());
}

}  // namespace

std::string image_input_of(const Model& model) {
  const std::string json = preprocess_json(model);
  if (json.empty()) return {};
  if (model.inputs().size() == 1) return model.inputs().front().name;
  return from_str(nb::object(nb::module_::import_("json").attr("loads")(json)["input"]));
}

Value images_from(nb::handle images, const Model& model, const foveal_port& port,
                  std::vector<nb::object>& owners) {
  foveal_operand array{};
  const bool is_dense = view_array(images, array) && array.byte_strides == nullptr;
  const bool is_foreign = !is_array(images) && nb::hasattr(images, "__dlpack__");
  if (is_dense || is_foreign || array.rank > 3 || images.is_none())
    return from_python(images, port, owners);
  return wrap_frames(model, FrameList(model, images, owners).frames());
}

void bind_images(nb::module_& module) {
  module.def("read_image", read_image_source);
  module.def("write_image", write_image_array);
  module.def("preprocess", [](const std::string& json, int threads, const std::string& device) {
    const Model model =
        Model::preprocess({.json = json.c_str(), .threads = threads, .device = device.c_str()});
    return nb::make_tuple(to_python(model), preprocess_json(model));
  });
  module.def("read_preprocess",
             [](nb::handle path) { return read_preprocess_json(c_string(path)); });
  module.def("save_preprocess", [](nb::handle preprocess, nb::handle source, nb::handle target) {
    save_preprocess(model_from(preprocess), c_string(source), c_string(target));
  });
  module.def("map_places", map_places);
}

}  // namespace foveal::python
