#include "backends/gpu/backend.h"

namespace foveal::gpu {

std::unique_ptr<Backend> make_backend(const Device& /*device*/, cpu::BackendOptions /*options*/) {
  fail(ErrorCode::unsupported, "programs cannot be planned for accelerators yet");
}

}  // namespace foveal::gpu
