// A model as files in memory, in C++. files.h documents each call.
#pragma once

#include "foveal/files.h"
#include "foveal/foveal.hpp"

namespace foveal {
inline namespace v1 {

class ModelFiles {
 public:
  explicit ModelFiles(const Model& model) {
    foveal_files* handle = nullptr;
    check(foveal_model_files(model.handle(), &handle));
    handle_ = {handle, foveal_files_release};
  }

  /// They live as long as this, or a copy of it.
  std::span<const foveal_file> list() const {
    return {foveal_files_data(handle_.get()), foveal_files_count(handle_.get())};
  }

 private:
  std::shared_ptr<foveal_files> handle_;
};

inline std::string header(const Model& model) {
  return report_from(foveal_model_header, model.handle());
}

inline Model load_files(std::span<const foveal_file> files, LoadOptions options = {}) {
  return Model::from(foveal_model_load_files, files.data(), files.size(), sized(options));
}

}  // namespace v1
}  // namespace foveal
