#include "common/backend_table.h"
#include "opencl/device.h"
#include "opencl/program.h"

namespace foveal::plugin::opencl {

constexpr foveal_backend functions = backend_table<Device, Stream, Executable, Binding>();
FOVEAL_BACKEND = functions;

}  // namespace foveal::plugin::opencl
