#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/mapped_file.h"

namespace foveal::onnx {

/// The files that a model's tensors name. Each must resolve, through any links, inside the model's
/// own folder, so that a model cannot read any other file.
class ExternalData {
 public:
  /// For the model at `path`. Its folder counts both as given and as resolved, because a model
  /// hub's cache links the model and its data into one folder of blobs.
  static ExternalData beside(std::string path);
  /// For a model in memory. With no folder, external data is refused.
  static ExternalData in_folder(std::string folder);

  const std::shared_ptr<const MappedFile>& open(std::string_view location);
  std::vector<std::shared_ptr<const MappedFile>> files() const;

 private:
  std::string resolve(std::string_view location) const;

  std::string model_path_;
  std::string folder_;
  std::map<std::string, std::shared_ptr<const MappedFile>, std::less<>> by_location_;
  std::map<std::string, std::shared_ptr<const MappedFile>> by_path_;
};

}  // namespace foveal::onnx
