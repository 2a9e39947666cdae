#pragma once

#include "backends/backend.h"
#include "core/mapped_file.h"

namespace foveal::cpu {

struct BackendOptions {
  int threads;
  /// The files that the model's constants lie in.
  std::vector<std::shared_ptr<const MappedFile>> files;
  std::string cache_dir;
  Precision precision = Precision::f32;
};

std::unique_ptr<Backend> make_backend(BackendOptions options);

}  // namespace foveal::cpu
