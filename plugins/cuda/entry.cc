#include "common/backend_table.h"
#include "cuda/device.h"
#include "cuda/program.h"
#include "cuda/stream.h"

namespace foveal::plugin::cuda {

FOVEAL_BACKEND = backend_table<Device, Stream, Executable, Binding>();

}  // namespace foveal::plugin::cuda
