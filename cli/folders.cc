#include "folders.h"

#include <algorithm>
#include <filesystem>

namespace foveal::cli {
namespace {

using Extensions = std::initializer_list<std::string_view>;

bool is_hidden(const std::filesystem::path& path) {
  return path.filename().native().starts_with('.');
}

bool has_extension(const std::filesystem::path& path, Extensions known) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(uint8_t(letter)));
  return std::ranges::count(known, extension) > 0;
}

std::vector<std::string> files_in(const std::string& folder, Extensions extensions) {
  std::vector<std::string> paths;
  for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    if (is_hidden(entry->path())) {
      entry.disable_recursion_pending();
    } else if (std::error_code ignored;
               has_extension(entry->path(), extensions) && !entry->is_directory(ignored)) {
      paths.push_back(entry->path());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

std::vector<std::string> images_in(const std::string& folder) {
  return files_in(folder, {".jpg", ".jpeg", ".png", ".webp"});
}

std::vector<std::string> arrays_in(const std::string& folder) { return files_in(folder, {".npy"}); }

std::vector<std::string> folders_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!is_hidden(entry.path()) && entry.is_directory()) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace foveal::cli
