#include "common/backend_table.h"
#include "cuda/device.h"
#include "cuda/program.h"
#include "cuda/stream.h"

namespace foveal::plugin::cuda {

constexpr foveal_backend functions = backend_table<Device, Stream, Executable, Binding>();
FOVEAL_BACKEND = functions;

}  // namespace foveal::plugin::cuda
