#pragma once

#include <string>
#include <string_view>

#include "ops/preprocess_options.h"

namespace foveal {

/// The key in a model's metadata under which it keeps its preprocessing.
inline constexpr std::string_view preprocess_metadata_key = "foveal.preprocess";

/// An object of the settings that are set, and the version of this form.
std::string to_json(const ops::PreprocessOptions& options);
/// Reads that, or a Hugging Face preprocessor_config.json. The settings are not checked.
ops::PreprocessOptions preprocess_from_json(std::string_view text);
/// From such a file, a folder with a preprocessor_config.json, or a model's metadata.
ops::PreprocessOptions read_preprocess(const std::string& path);

}  // namespace foveal
