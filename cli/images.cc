#include "images.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "foveal/images.hpp"
#include "inputs.h"
#include "json.h"
#include "text.h"

namespace foveal::cli {
namespace {

std::vector<int64_t> parse_sides(const char* flag, const std::string& text) {
  const std::vector<int64_t> sides = parse_extents(text);
  if (sides.empty() || sides.size() > 2 || std::ranges::min(sides) == 0) {
    throw UsageError(fmt::format("{}: expected SIDE or HEIGHTxWIDTH, got {}", flag, text));
  }
  return {sides.front(), sides.back()};
}

/// Those of `--preprocess`, or of the model's metadata. Null if there are neither.
Json stored_settings(const Model& model, const ImageArguments& arguments) {
  if (!arguments.settings_file.empty()) {
    return Json::parse(read_preprocess_json(arguments.settings_file));
  }
  for (const auto& [key, json] : model.metadata()) {
    if (key == std::string_view("foveal.preprocess")) {
      return Json::parse(preprocess_json(Model::preprocess({.json = json})));
    }
  }
  return {};
}

Json flag_settings(const ImageArguments& arguments) {
  Json flags = Json::object();
  for (const auto& [name, text] : arguments.choices) {
    if (!text.empty()) flags[name] = text;
  }
  for (const auto& [name, numbers] : arguments.numbers) {
    if (!numbers.empty()) flags[name] = numbers;
  }
  if (!arguments.size.empty()) flags["size"] = parse_sides("--size", arguments.size);
  if (!arguments.resize_to.empty()) {
    flags["resize_to"] = parse_sides("--resize-to", arguments.resize_to);
  }
  if (arguments.is_bgr) flags["to"] = "bgr";
  if (arguments.flips) flags["flip"] = true;
  if (arguments.swaps_channels) flags["swap_channels"] = true;
  return flags;
}

bool gives_frames(const ImageArguments& arguments) {
  return !arguments.frame_size.empty() || flag_settings(arguments).contains("format");
}

size_t image_input(const Model& model) {
  const std::vector<foveal_port> ports = model.inputs();
  const auto image = std::ranges::find(ports, 4, &foveal_port::rank);
  return image != ports.end() ? image - ports.begin() : 0;
}

Model preprocess_from(const Model& model, size_t input, const ImageArguments& arguments) {
  Json settings = stored_settings(model, arguments);
  const bool is_stored = !settings.is_null();
  if (!is_stored) settings = {{"fit", "crop"}};
  // What is stored about a camera's frames does not hold for decoded files.
  if (settings.value("format", "rgb") != "rgb" && !gives_frames(arguments)) {
    for (const char* name :
         {"format", "color", "matrix", "input_bias", "output_bias", "swap_channels"}) {
      settings.erase(name);
    }
  }
  settings.update(flag_settings(arguments));
  const foveal_port port = model.inputs().at(input);
  // Files are read side by side, so each takes one thread.
  Model preprocess =
      preprocess_for(model, {.input = port.name, .json = settings.dump().c_str(), .threads = 1});
  if (!is_stored && !settings.contains("mean") && !settings.contains("std") &&
      port.dtype != FOVEAL_UINT8 && port.dtype != FOVEAL_INT8) {
    tell("without --mean and --std, the model gets pixels of 0 to 255");
  }
  return preprocess;
}

}  // namespace

ImageReader::ImageReader(const Model& model, size_t input, const ImageArguments& arguments)
    : preprocess_(preprocess_from(model, input, arguments)),
      reads_frames_(gives_frames(arguments)) {
  if (!arguments.frame_size.empty())
    frame_size_ = parse_sides("--frame-size", arguments.frame_size);
  if (!arguments.reduces_jpeg) return;
  const Json settings = Json::parse(preprocess_json(preprocess_));
  if (!settings.contains("size") || settings.contains("crop")) {
    throw UsageError("--reduce-jpeg needs a size, and no --crop");
  }
  for (const Json& side : settings.value("resize_to", settings["size"])) {
    decoding_.min_height = decoding_.min_width = std::max(decoding_.min_width, side.get<int64_t>());
  }
}

Value ImageReader::read(const std::string& file) const {
  const Value image = !reads_frames_        ? read_image(file, decoding_)
                      : frame_size_.empty() ? read_npy(file)
                                            : read_frame(file);
  try {
    if (frame_size_.empty()) return std::move(preprocess_.run({image.shared()}).front());
    const Frame frame{
        frame_size_[0], frame_size_[1], {{.data = image.data(), .size = image.size()}}};
    return std::move(preprocess_.run({wrap_frames(preprocess_, {frame})}).front());
  } catch (const Error& error) {
    throw Error(error.status(), file + ": " + error.what());
  }
}

Value ImageReader::read_frame(const std::string& file) const {
  constexpr double most_pixel_bytes = 4;
  std::error_code error;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(file, error));
  const auto refuse = [&](const std::string& cause) {
    throw Error(FOVEAL_IO_ERROR, fmt::format("{}: {}", file, cause));
  };
  if (error) refuse(error.message());
  if (size == 0 || size > most_pixel_bytes * frame_size_[0] * frame_size_[1]) {
    refuse(fmt::format("its {} bytes are not one frame of --frame-size", size));
  }
  Value bytes = Value::zeros(FOVEAL_UINT8, {size});
  if (!std::ifstream(file, std::ios::binary).read(static_cast<char*>(bytes.data()), size)) {
    refuse("it cannot be read");
  }
  return bytes;
}

Model load_with_preprocess(const Arguments& arguments) {
  Model model = load_model(arguments);
  const ImageArguments& image = arguments.image;
  if (image.settings_file.empty() && flag_settings(image).empty()) return model;
  const std::string json = preprocess_json(preprocess_from(model, image_input(model), image));
  const foveal_preprocess_options options{.struct_size = sizeof options, .json = json.c_str()};
  return Model::load(arguments.model, {.preprocess = &options});
}

void store_preprocess(const Arguments& arguments) {
  const Model model = load_model(arguments);
  const ImageReader reader(model, image_input(model), arguments.image);
  if (!arguments.image.target.empty()) {
    save_preprocess(reader.preprocess(), arguments.model, arguments.image.target);
  }
  print_line(preprocess_json(reader.preprocess()));
}

}  // namespace foveal::cli
