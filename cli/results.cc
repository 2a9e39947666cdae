#include "results.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dtypes.h"

namespace foveal::cli {

bool holds_class_scores(const Value& value, const foveal_port& port) {
  return value.size() > 1 && std::ranges::count(value.shape(), value.size()) == 1 &&
         (is_float(value.dtype()) || port.scale != 0);
}

std::vector<RankedClass> top_classes(const Value& scores, const foveal_port& port, size_t count) {
  const Value wide = scores.converted(FOVEAL_FLOAT64);
  std::vector<double> values(wide.elements<double>().begin(), wide.elements<double>().end());
  // Levels from 0 to 1 are probabilities, though rounding may take much from their sum.
  bool are_shares = false;
  if (port.scale != 0) {
    for (double& value : values) value = (value - port.zero_point) * port.scale;
    const auto [low, high] = range_of(port.dtype);
    are_shares = port.zero_point == low && std::abs((high - low) * port.scale - 1) < 0.01;
  }
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  if (std::isnan(sum)) throw std::runtime_error("a score is NaN; --check-finite finds the cause");
  const auto [least, most] = std::ranges::minmax(values);
  const bool are_probabilities = are_shares || (least >= 0 && std::abs(sum - 1) < 0.01);

  std::vector<RankedClass> classes;
  double total = 0;
  for (const double score : values) {
    const double weight = are_probabilities ? score : score == most ? 1 : std::exp(score - most);
    classes.push_back({classes.size(), score, weight});
    total += weight;
  }
  std::ranges::sort(classes, {}, [](const RankedClass& c) { return std::pair(-c.score, c.index); });
  classes.resize(std::min(count, classes.size()));
  for (RankedClass& ranked : classes) ranked.probability /= are_shares ? 1 : total;
  return classes;
}

std::string safe_file_name(std::string_view text) {
  constexpr size_t longest = 200;
  std::string name;
  for (const unsigned char byte : text) {
    const bool is_unsafe =
        byte < ' ' || byte == '/' || byte == '\\' || byte == '%' || (byte == '.' && name.empty());
    name += is_unsafe ? fmt::format("%{:02X}", byte) : std::string(1, static_cast<char>(byte));
  }
  if (!name.empty() && name.size() <= longest) return name;
  return fmt::format("{}%-{:016x}", name.substr(0, longest), std::hash<std::string_view>()(text));
}

std::filesystem::path save(const Value& value, const std::filesystem::path& folder,
                           std::string_view name) {
  std::filesystem::path stem = folder / safe_file_name(name);
  if (value.kind() == FOVEAL_SEQUENCE) {
    std::filesystem::create_directories(stem);
    for (size_t i = 0; i < value.length(); ++i) save(value.at(i), stem, std::to_string(i));
    return stem;
  }
  std::filesystem::create_directories(folder);
  std::string file = stem.string() + ".npy";
  write_npy(file, value);
  return file;
}

}  // namespace foveal::cli
