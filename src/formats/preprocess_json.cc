#include "formats/preprocess_json.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "formats/model_file.h"

namespace foveal {
namespace {

using SettingsJson = nlohmann::ordered_json;
using ops::PreprocessOptions;

constexpr int preprocess_version = 1;

void read_setting(const char* name, const SettingsJson& json, std::string& text) {
  require(json.is_string(), "{}: expected a string, got a JSON {}", name, json.type_name());
  text = json.get<std::string>();
}

void read_setting(const char* name, const SettingsJson& json, std::vector<double>& numbers) {
  // Looping over a number visits the number itself, and a matrix comes as rows.
  for (const SettingsJson& row : json) {
    require(!row.is_null(), "{}: expected numbers, got a JSON null", name);
    for (const SettingsJson& item : row) {
      require((item.is_number() || item.is_boolean()) && !json.is_object() && !row.is_object(),
              "{}: expected numbers, got a JSON {}", name,
              (json.is_object() ? json : item).type_name());
      numbers.push_back(item.is_number() ? item.get<double>() : item.get<bool>() ? 1 : 0);
    }
  }
}

PreprocessOptions own_settings(SettingsJson json) {
  if (json.contains("version") && json["version"] != preprocess_version) {
    fail(ErrorCode::unsupported, "the preprocessing settings are not of version {}",
         preprocess_version);
  }
  json.erase("version");
  PreprocessOptions options;
  PreprocessOptions::for_each_field(
      [&](const char* name, auto& field) {
        if (!json.contains(name)) return;
        if (!json[name].is_null()) read_setting(name, json[name], field);
        json.erase(name);
      },
      options);
  if (!json.empty()) fail("there is no preprocessing setting '{}'", json.begin().key());
  return options;
}

/// The settings of an image processor of the Transformers library.
class ProcessorConfig {
 public:
  explicit ProcessorConfig(const SettingsJson& json) : json_(json) {}

  static bool is_one(const SettingsJson& json) {
    return std::ranges::any_of(
        std::array{"image_processor_type", "feature_extractor_type", "do_resize", "image_mean"},
        [&](const char* key) { return json.contains(key); });
  }

  PreprocessOptions options() const {
    for (const char* key :
         {"do_pad", "keep_aspect_ratio", "size_divisor", "include_top", "rescale_offset",
          "do_thumbnail", "do_align_long_axis", "do_color_quantize", "do_image_splitting",
          "image_grid_pinpoints", "max_pixels", "sampling_rate"}) {
      if (is_on(key, false)) refuse(fmt::format("'{}'", key));
    }
    PreprocessOptions options;
    if (is_on("do_resize", has("size"))) {
      choose_size(options);
    } else if (is_on("do_center_crop", false)) {
      refuse("a centre crop without resizing");
    }
    double gain = 1;
    if (is_on("do_rescale", true)) gain = number("rescale_factor", 1.0 / 255);
    options.std = {1};
    if (is_on("do_normalize", has("image_mean"))) {
      options.mean = numbers(json_, "image_mean");
      options.std = numbers(json_, "image_std");
    }
    for (double& mean : options.mean) mean /= gain;
    for (double& deviation : options.std) deviation /= gain;
    if (is_on("do_flip_channel_order", false) || is_on("do_flip_channels", false)) {
      options.to = "bgr";
      std::ranges::reverse(options.mean);
      std::ranges::reverse(options.std);
    }
    return options;
  }

 private:
  [[noreturn]] static void refuse(const std::string& what) {
    fail(ErrorCode::unsupported, "{} in an image processor's settings is not supported", what);
  }
  static bool has_in(const SettingsJson& object, const char* key) {
    return object.contains(key) && !object[key].is_null();
  }
  static std::vector<double> numbers(const SettingsJson& object, const char* key) {
    std::vector<double> result;
    if (has_in(object, key)) read_setting(key, object[key], result);
    require(!result.empty(), "'{}' is missing", key);
    return result;
  }

  bool has(const char* key) const { return has_in(json_, key); }
  double number(const char* key, double fallback) const {
    return has(key) ? numbers(json_, key).front() : fallback;
  }
  bool is_on(const char* key, bool fallback) const {
    return has(key) ? json_[key] != false && json_[key] != 0 : fallback;
  }
  bool is_kind(std::initializer_list<std::string_view> prefixes) const {
    std::string kind;
    for (const char* key : {"feature_extractor_type", "image_processor_type"}) {
      if (has(key)) read_setting(key, json_[key], kind);
    }
    return std::ranges::any_of(prefixes, [&](auto prefix) { return kind.starts_with(prefix); });
  }

  std::vector<double> sides(const char* key) const {
    if (!has(key) || !json_[key].is_object()) return numbers(json_, key);
    const SettingsJson& size = json_[key];
    if (has_in(size, "longest_edge")) refuse("'longest_edge'");
    if (has_in(size, "shortest_edge")) return numbers(size, "shortest_edge");
    return {numbers(size, "height").front(), numbers(size, "width").front()};
  }

  void choose_size(PreprocessOptions& options) const {
    // By Pillow's numbers, of which 1, 4 and 5 are filters that Foveal lacks.
    const double filter = number("resample", is_kind({"CLIP", "DeiT", "Beit", "Bit"}) ? 3 : 2);
    if (filter != 0 && filter != 2 && filter != 3) refuse(fmt::format("'resample': {}", filter));
    options.interpolation = filter == 0 ? "nearest" : filter == 2 ? "antialias" : "bicubic";
    options.anchor = "centre_floor";
    options.fit = "stretch";
    options.size = sides("size");

    const bool crops = is_on("do_center_crop", has("crop_size"));
    const bool is_short_side =
        json_["size"].is_object()
            ? options.size.size() == 1
            : options.size.size() == 1 && (crops ? !is_kind({"DeiT", "Beit"}) : has("max_size"));
    if (is_kind({"ConvNext"})) {
      constexpr double stretched_from = 384;
      if (options.size.front() >= stretched_from) return;
      options.fit = "crop";
      options.resize_to = {std::floor(options.size.front() / number("crop_pct", 0.875))};
    } else if (has("crop_pct")) {
      refuse("'crop_pct'");
    } else if (crops) {
      if (is_short_side) options.fit = "crop";
      options.resize_to = std::exchange(options.size, sides("crop_size"));
    } else if (is_short_side) {
      refuse("a size that follows the image's proportions");
    }
  }

  const SettingsJson& json_;
};

}  // namespace

std::string to_json(const PreprocessOptions& options) {
  SettingsJson json = {{"version", preprocess_version}};
  PreprocessOptions::for_each_field(
      [&]<class Field>(const char* name, const Field& field) {
        if (field.empty()) return;
        SettingsJson& value = json[name] = field;
        if constexpr (std::is_same_v<Field, PreprocessOptions::Numbers>) {
          for (size_t i = 0; i < field.size(); ++i) {
            if (field[i] == std::floor(field[i]) && std::abs(field[i]) < 1e9) {
              value[i] = static_cast<int64_t>(field[i]);
            }
          }
          if (field.size() == 1) value = SettingsJson(value[0]);
        }
      },
      options);
  return json.dump(-1, ' ', false, SettingsJson::error_handler_t::replace);
}

PreprocessOptions preprocess_from_json(std::string_view text) {
  constexpr size_t most_bytes = 64 << 10;
  constexpr int most_depth = 16;
  require(text.size() <= most_bytes, "the settings are past the limit of {} bytes", most_bytes);
  const auto check_depth = [](int depth, SettingsJson::parse_event_t, const SettingsJson&) {
    require(depth <= most_depth, "the settings are nested past the limit of {}", int{most_depth});
    return true;
  };
  SettingsJson json;
  try {
    json = SettingsJson::parse(text, check_depth, true, true);
  } catch (const SettingsJson::exception& error) {
    fail("the settings are not valid JSON: {}", error.what());
  }
  require(json.is_object(), "expected a JSON object of settings, got a JSON {}", json.type_name());
  return ProcessorConfig::is_one(json) ? ProcessorConfig(json).options()
                                       : own_settings(std::move(json));
}

PreprocessOptions read_preprocess(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    return read_preprocess(std::filesystem::path(path) / "preprocessor_config.json");
  }
  const MappedFile file(path);
  std::string_view text(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
  const size_t start = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  Module model;
  if (!path.ends_with(".json") && (start == std::string_view::npos || text[start] != '{')) {
    model = read_model_file(path);
    const auto entry = std::ranges::find_if(
        model.metadata, [](const auto& pair) { return pair.first == preprocess_metadata_key; });
    require(entry != model.metadata.end(), "{} has no preprocessing in its metadata", path);
    text = entry->second;
  }
  try {
    PreprocessOptions options = preprocess_from_json(text);
    options.check();
    return options;
  } catch (const Error& error) {
    throw error.within(path);
  }
}

}  // namespace foveal
