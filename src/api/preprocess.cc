#include "api/preprocess.h"

#include "api/boundary.h"
#include "api/handles.h"
#include "formats/onnx/metadata.h"
#include "formats/preprocess_json.h"
#include "foveal/images.h"
#include "ops/preprocess.h"
#include "runtime/preprocessing.h"

using namespace foveal;
using namespace foveal::api;

namespace {

/// Empty if all are 0.
template <class Numbers = std::initializer_list<int64_t>>
std::vector<double> if_set(const Numbers& numbers) {
  if (std::ranges::all_of(numbers, [](auto number) { return number == 0; })) return {};
  return {std::begin(numbers), std::end(numbers)};
}

ops::PreprocessOptions settings_from(const foveal_preprocess_options* options) {
  const foveal_preprocess_options given = read_options(options);
  const ops::PreprocessOptions fields{
      .input = text_or(given.input),
      .format = text_or(given.format),
      .color = text_or(given.color),
      .fit = text_or(given.fit),
      .anchor = text_or(given.anchor),
      .interpolation = text_or(given.interpolation),
      .border = text_or(given.border),
      .to = text_or(given.to),
      .layout = text_or(given.layout),
      .dtype = given.dtype != 0 ? std::string(to_string(checked_dtype(given.dtype))) : "",
      .swap_channels = if_set({given.swap_channels ? 1 : 0}),
      .matrix = if_set(given.matrix),
      .input_bias = if_set(given.input_bias),
      .output_bias = if_set(given.output_bias),
      .crop = if_set(given.crop),
      .rotate = if_set({given.rotate}),
      .flip = if_set({given.flip ? 1 : 0}),
      .size = if_set({given.height, given.width}),
      .resize_to = if_set(given.resize_to),
      .pad = if_set(given.pad),
      .fill = vector_of(given.fill, given.fill_count, "fill"),
      .mean = vector_of(given.mean, given.mean_count, "mean"),
      .std = vector_of(given.std, given.std_count, "std"),
      .scale = if_set(std::array{given.scale}),
      .zero_point = if_set({given.zero_point})};
  return given.json != nullptr ? preprocess_from_json(given.json).with(fields) : fields;
}

ModelOptions options_alone(const foveal_preprocess_options* options) {
  const foveal_preprocess_options given = read_options(options);
  return model_options({.threads = given.threads, .device = given.device});
}

const std::string& preprocess_text(const foveal_model* model) {
  const std::string* json = preprocessing_of(not_null(model, "model")->model.module());
  require(json != nullptr, "the model has no preprocessing");
  return *json;
}

ops::PreprocessOptions settings_for(const foveal_frame& frame,
                                    const ops::PreprocessOptions& fixed) {
  return frame.options != nullptr ? fixed.for_image(settings_from(frame.options)) : fixed;
}

ops::ImageRecipe recipe_of(const foveal_model* model, const foveal_frame* frame) {
  const ops::PreprocessOptions fixed = preprocess_from_json(preprocess_text(model));
  const ops::PreprocessOptions options = settings_for(*not_null(frame, "frame"), fixed);
  return ops::recipe_for(options, {frame->height, frame->width});
}

void move_to_source(const ops::ImageRecipe& recipe, std::span<float> points) {
  for (size_t i = 0; i < points.size(); i += 2) {
    std::ranges::copy(recipe.to_source(points[i], points[i + 1]), &points[i]);
  }
}

}  // namespace

Module api::attach_preprocess(Module module, const foveal_preprocess_options* options) {
  if (options == nullptr) return module;
  return with_preprocessing(std::move(module), settings_from(options));
}

foveal_status foveal_preprocess_create(const foveal_preprocess_options* options,
                                       foveal_model** model) {
  return give(model, [&] {
    return new foveal_model(preprocess_module(settings_from(options)), options_alone(options));
  });
}

foveal_status foveal_preprocess_create_for(const foveal_model* model,
                                           const foveal_preprocess_options* options,
                                           foveal_model** preprocess) {
  return give(preprocess, [&] {
    const Module& module = not_null(model, "model")->model.module();
    return new foveal_model(preprocess_module(suited_to(module, settings_from(options))),
                            options_alone(options));
  });
}

foveal_status foveal_frames_wrap(const foveal_model* model, const foveal_frame* frames,
                                 size_t count, foveal_value** batch) {
  return give(batch, [&] {
    const ops::PreprocessOptions fixed = preprocess_from_json(preprocess_text(model));
    std::vector<Frame> all;
    for (const foveal_frame& given : array_of(frames, count, "frames")) {
      Frame& frame = all.emplace_back(
          Frame{.size = {given.height, given.width}, .options = settings_for(given, fixed)});
      std::ranges::transform(given.planes, frame.planes.begin(), [](const foveal_plane& plane) {
        return Frame::Plane{static_cast<const std::byte*>(plane.data), plane.stride,
                            static_cast<int64_t>(plane.size)};
      });
    }
    return new foveal_value{frames_input(all)};
  });
}

foveal_status foveal_frame_set_size(const foveal_model* model, const int64_t* shape, size_t rank,
                                    foveal_frame* frame) {
  return guarded([&] {
    const Type type = numeric_type(FOVEAL_UINT8, shape, rank);
    type.check();
    const ops::ImageSize size =
        ops::image_size(preprocess_from_json(preprocess_text(model)).pixels(), type.shape);
    not_null(frame, "frame")->height = size[0];
    frame->width = size[1];
  });
}

foveal_status foveal_map_points(const foveal_model* model, const foveal_frame* frame, float* points,
                                size_t count) {
  return guarded(
      [&] { move_to_source(recipe_of(model, frame), array_of(points, 2 * count, "points")); });
}

foveal_status foveal_map_boxes(const foveal_model* model, const foveal_frame* frame, float* boxes,
                               size_t count) {
  return guarded([&] {
    move_to_source(recipe_of(model, frame), array_of(boxes, 4 * count, "boxes"));
    for (size_t i = 0; i < 2 * count; ++i) {
      const auto extent = static_cast<float>(i % 2 == 0 ? frame->width : frame->height);
      float* sides = boxes + i / 2 * 4 + i % 2;
      const auto [low, high] = std::minmax({sides[0], sides[2]});
      sides[0] = std::clamp(low, 0.0F, extent);
      sides[2] = std::clamp(high, 0.0F, extent);
    }
  });
}

const char* foveal_model_preprocess(const foveal_model* model) {
  const std::string* json = model != nullptr ? preprocessing_of(model->model.module()) : nullptr;
  return json != nullptr ? json->c_str() : nullptr;
}

foveal_status foveal_preprocess_read(const char* path, char** json) {
  return give(json, [&] { return new_report(to_json(read_preprocess(not_null(path, "path")))); });
}

foveal_status foveal_preprocess_save(const foveal_model* model, const char* source,
                                     const char* target) {
  return guarded([&] {
    set_onnx_metadata(not_null(source, "source"), not_null(target, "target"),
                      preprocess_metadata_key, preprocess_text(model));
  });
}
