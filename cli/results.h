#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/foveal.hpp"

/// What `foveal run` makes of a model's outputs.
namespace foveal::cli {

struct RankedClass {
  size_t index;
  double score;
  double probability;
};

/// Whether it is one row of floats or of quantized numbers, with a score for each of several
/// classes. `port` declares it; for a tensor that is no output, all its fields are zero.
bool holds_class_scores(const Value& value, const foveal_port& port);
/// Best first. Scores that are not probabilities already go through a softmax.
std::vector<RankedClass> top_classes(const Value& scores, const foveal_port& port, size_t count);

/// A file's name for any text: it stays within its folder, and differs if the text does.
std::string safe_file_name(std::string_view text);
/// Writes NAME.npy, or NAME/0.npy and so on for a sequence, and gives its path.
std::filesystem::path save(const Value& value, const std::filesystem::path& folder,
                           std::string_view name);

}  // namespace foveal::cli
