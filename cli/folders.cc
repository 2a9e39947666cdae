#include "folders.h"

#include <algorithm>
#include <array>
#include <filesystem>

namespace foveal::cli {
namespace {

bool is_hidden(const std::filesystem::path& path) {
  return path.filename().native().starts_with('.');
}

bool is_named_as_image(const std::filesystem::path& path) {
  constexpr auto known = std::to_array<std::string_view>({".jpg", ".jpeg", ".png", ".webp"});
  std::string extension = path.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(uint8_t(letter)));
  return std::ranges::count(known, extension) > 0;
}

}  // namespace

std::vector<std::string> images_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (is_hidden(entry->path())) {
      entry.disable_recursion_pending();
    } else if (std::error_code ignored;
               is_named_as_image(entry->path()) && !entry->is_directory(ignored)) {
      paths.push_back(entry->path());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<std::string> folders_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!is_hidden(entry.path()) && entry.is_directory()) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace foveal::cli
