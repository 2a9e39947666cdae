#include "formats/onnx/external_data.h"

#include <algorithm>
#include <filesystem>

#include "core/error.h"

namespace foveal::onnx {
namespace {

namespace fs = std::filesystem;

bool is_inside(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

ExternalData ExternalData::beside(std::string path) {
  ExternalData data;
  const fs::path folder = fs::path(path).parent_path();
  data.folder_ = folder.empty() ? "." : folder.string();
  data.model_path_ = std::move(path);
  return data;
}

ExternalData ExternalData::in_folder(std::string folder) {
  ExternalData data;
  data.folder_ = std::move(folder);
  return data;
}

ExternalData ExternalData::in_memory(ExternalFiles files) {
  ExternalData data;
  data.by_location_ = std::move(files);
  return data;
}

const HeldBytes& ExternalData::open(std::string_view location) {
  if (const auto known = by_location_.find(location); known != by_location_.end()) {
    return known->second;
  }
  const std::string path = resolve(location);
  if (!by_path_.contains(path)) by_path_.emplace(path, std::make_shared<MappedFile>(path));
  const std::shared_ptr<const MappedFile>& file = by_path_[path];
  return by_location_.emplace(location, HeldBytes{file->bytes(), file}).first->second;
}

std::vector<std::shared_ptr<const MappedFile>> ExternalData::files() const {
  std::vector<std::shared_ptr<const MappedFile>> files;
  for (const auto& [path, file] : by_path_) files.push_back(file);
  return files;
}

std::string ExternalData::resolve(std::string_view location) const {
  if (location.empty() || location.find('\0') != std::string_view::npos) {
    fail(ErrorCode::invalid_model, "its external data has no valid location");
  }
  require(!folder_.empty(),
          "its data is in the file '{}': load the model by its path, or give a data folder",
          location);
  try {
    const fs::path folder = fs::canonical(folder_);
    const auto require_inside = [&](const fs::path& file) {
      if (fs::path(location).is_relative() &&
          (is_inside(file, folder) ||
           (!model_path_.empty() && is_inside(file, fs::canonical(model_path_).parent_path())))) {
        return file.string();
      }
      fail(ErrorCode::invalid_model, "external data '{}' lies outside the model's folder",
           location);
    };
    // First without needing the file, so that the error does not tell which files exist outside.
    require_inside(fs::weakly_canonical(folder / location));
    return require_inside(fs::canonical(folder / location));
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::io, "cannot read external data '{}' in {}: {}", location, folder_,
         error.code().message());
  }
}

}  // namespace foveal::onnx
