#include "common/backend_table.h"
#include "opencl/device.h"
#include "opencl/program.h"

namespace foveal::plugin::opencl {

FOVEAL_BACKEND = backend_table<Device, Stream, Executable, Binding>();

}  // namespace foveal::plugin::opencl
