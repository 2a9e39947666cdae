#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "common/step.h"
#include "opencl/device.h"

namespace foveal::plugin::opencl {

class Executable {
 public:
  Executable(const Device& device, const foveal_program& program);

  /// Asks for the binary only now, since PoCL then compiles every kernel for any size of group.
  std::string_view save();

 private:
  friend class Binding;

  const Device& device_;
  std::vector<Step> steps_;
  Owned<cl_program> program_;
  std::mutex saving_;
  std::string binary_;
};

/// Has a kernel object for each step, because a kernel's arguments are state that threads cannot
/// share. They are then set only once.
class Binding {
 public:
  Binding(const Executable& executable, Stream& stream, void* const* buffers);

  void run();
  void time(int64_t* nanoseconds);

 private:
  void launch(size_t index, const Stream& stream, cl_event* event) const;

  const Executable& executable_;
  Stream& stream_;
  std::vector<Owned<cl_kernel>> kernels_;
};

}  // namespace foveal::plugin::opencl
