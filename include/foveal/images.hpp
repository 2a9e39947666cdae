// Frames, stored preprocessing and image writing for C++. images.h documents each call.
#pragma once

#include "foveal/foveal.hpp"
#include "foveal/images.h"

namespace foveal {
inline namespace v1 {

/// Its `options` need their size: `.options = sized(options)`.
using Frame = foveal_frame;

/// The frame that a dense uint8 tensor holds.
inline Frame frame_of(const Model& model, const Value& image) {
  Frame frame{.planes = {{.data = image.elements<uint8_t>().data(), .size = image.size()}}};
  check(foveal_frame_set_size(model.handle(), image.shape().data(), image.shape().size(), &frame));
  return frame;
}
inline Value wrap_frames(const Model& model, List<Frame> frames) {
  return Value::from(foveal_frames_wrap, model.handle(), frames.data(), frames.size());
}

inline void map_points(const Model& model, const Frame& frame, std::span<float> points) {
  check(foveal_map_points(model.handle(), &frame, points.data(), points.size() / 2));
}
inline void map_boxes(const Model& model, const Frame& frame, std::span<float> boxes) {
  check(foveal_map_boxes(model.handle(), &frame, boxes.data(), boxes.size() / 4));
}

inline Model preprocess_for(const Model& model, PreprocessOptions options) {
  return Model::from(foveal_preprocess_create_for, model.handle(), sized(options));
}
/// Empty for a model without preprocessing.
inline std::string preprocess_json(const Model& model) {
  const char* json = foveal_model_preprocess(model.handle());
  return json != nullptr ? json : "";
}
inline std::string read_preprocess_json(const std::string& path) {
  return report_from(foveal_preprocess_read, path.c_str());
}
inline void save_preprocess(const Model& model, const std::string& source,
                            const std::string& target) {
  check(foveal_preprocess_save(model.handle(), source.c_str(), target.c_str()));
}

inline void write_image(const std::string& path, const Value& image, int quality = 0) {
  check(foveal_write_image(path.c_str(), image.handle(), quality));
}

}  // namespace v1
}  // namespace foveal
