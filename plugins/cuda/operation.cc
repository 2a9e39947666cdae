#include "cuda/operation.h"

#include <bit>

namespace foveal::plugin::cuda {
namespace {

/// Counts are of groups of four elements.
constexpr const char* epilogue_source = R"(
static __device__ float4 add(float4 a, float4 b) {
  return make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}

static __device__ float limit(float a, float low, float high) {
  a = a < low ? low : a;
  return a > high ? high : a;
}

extern "C" __global__ void epilogue(float4* output, const float4* bias, const float4* residual,
                                    unsigned count, unsigned columns, float low, float high) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float4 y = output[i];
  if (bias) y = add(y, bias[i % columns]);
  if (residual) y = add(y, residual[i]);
  output[i] = make_float4(limit(y.x, low, high), limit(y.y, low, high), limit(y.z, low, high),
                          limit(y.w, low, high));
}
)";

}  // namespace

EpiloguePass::EpiloguePass(CUcontext context, const Compiler& compiler)
    : module_(create(context, api().cuModuleLoadData, compiler.compile(epilogue_source).c_str())) {
  call(api().cuModuleGetFunction, &kernel_, module_.get(), "epilogue");
}

void EpiloguePass::launch(const Problem& problem, const Operands& operands, CUstream stream) const {
  constexpr unsigned threads = 256;
  Epilogue epilogue = problem.epilogue;
  CUdeviceptr output = operands.output;
  CUdeviceptr bias = epilogue.has_bias ? operands.bias : 0;
  CUdeviceptr residual = epilogue.has_residual ? operands.residual : 0;
  unsigned count = problem.outputs() / 4;
  unsigned columns = problem.columns / 4;
  void* arguments[] = {&output, &bias, &residual, &count, &columns, &epilogue.low, &epilogue.high};
  call(api().cuLaunchKernel, kernel_, (count + threads - 1) / threads, 1, 1, threads, 1, 1, 0,
       stream, arguments, nullptr);
}

void Operation::launch(const Operands& operands, CUstream stream) const {
  routine_->launch(operands, stream);
  if (pass_) pass_->launch(problem_, operands, stream);
}

bool Operation::passes_trial(CUcontext context) const {
  const auto inputs = allocate_on_device(context, problem_.largest_input * sizeof(float));
  const auto outputs = allocate_on_device(context, problem_.outputs() * sizeof(float));
  const auto workspace = allocate_on_device(context, std::max<size_t>(workspace_bytes(), 1));
  const CUdeviceptr input = address_of(inputs.get());
  const CUdeviceptr output = address_of(outputs.get());
  const Owned<CUstream> stream = create_stream(context);

  float first = 0;
  const foveal_status status = guarded([&] {
    call(api().cuMemsetD32Async, input, std::bit_cast<unsigned>(NAN), problem_.largest_input,
         stream.get());
    call(api().cuMemsetD32Async, output, 0, 1, stream.get());
    launch({input, input, input, input, output, address_of(workspace.get())}, stream.get());
    call(api().cuMemcpyDtoHAsync, &first, output, sizeof first, stream.get());
  });
  call(api().cuStreamSynchronize, stream.get());
  return status == FOVEAL_OK && std::isnan(first);
}

}  // namespace foveal::plugin::cuda
