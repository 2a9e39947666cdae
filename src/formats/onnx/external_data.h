#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/mapped_file.h"
#include "formats/model_source.h"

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
  /// These files, and no others.
  static ExternalData in_memory(ExternalFiles files);

  const HeldBytes& open(std::string_view location);
  const ExternalFiles& by_location() const { return by_location_; }
  std::vector<std::shared_ptr<const MappedFile>> files() const;

 private:
  std::string resolve(std::string_view location) const;

  std::string model_path_;
  std::string folder_;
  ExternalFiles by_location_;
  std::map<std::string, std::shared_ptr<const MappedFile>> by_path_;
};

}  // namespace foveal::onnx
