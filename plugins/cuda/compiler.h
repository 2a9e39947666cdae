#pragma once

#include <string>

namespace foveal::plugin::cuda {

/// NVRTC, for one compute capability, such as 90.
class Compiler {
 public:
  explicit Compiler(int capability);

  /// Its version and its target.
  const std::string& name() const { return name_; }
  /// Gives what `cuModuleLoadData` takes: a cubin, or PTX for a device newer than NVRTC.
  std::string compile(const char* source) const;

 private:
  bool knows_device_ = false;
  std::string architecture_;
  std::string name_;
};

}  // namespace foveal::plugin::cuda
