#include "cuda/device.h"

namespace foveal::plugin::cuda {
namespace {

int attribute_of(CUdevice device, CUdevice_attribute name) {
  int value = 0;
  call(api().cuDeviceGetAttribute, &value, name, device);
  return value;
}

int capability_of(CUdevice device) {
  return 10 * attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

struct Inventory {
  struct Entry {
    CUdevice id;
    std::string name;
    Compiler compiler;
  };

  Inventory() {
    int count = 0;
    call(api().cuDeviceGetCount, &count);
    for (int index = 0; index < count; ++index) {
      CUdevice id = 0;
      call(api().cuDeviceGet, &id, index);
      char name[256] = {};
      call(api().cuDeviceGetName, name, sizeof name - 1, id);
      entries.push_back({id, name, Compiler(capability_of(id))});
    }
  }

  std::vector<Entry> entries;
};

CUcontext primary_context(size_t index) {
  CUcontext context = nullptr;
  call(api().cuDevicePrimaryCtxRetain, &context, loaded<Inventory>().entries.at(index).id);
  return context;
}

}  // namespace

size_t Device::count() { return loaded<Inventory>().entries.size(); }

foveal_device_traits Device::describe(size_t index) {
  const auto& [id, name, compiler] = loaded<Inventory>().entries.at(index);
  size_t bytes = 0;
  call(api().cuDeviceTotalMem, &bytes, id);
  return {
      .name = name.c_str(),
      .kind = "gpu",
      .compiler = compiler.name().c_str(),
      .memory_bytes = static_cast<int64_t>(bytes),
      .largest_allocation = static_cast<int64_t>(bytes),
      .dlpack_type = 2,  // kDLCUDA
      .language = FOVEAL_CUDA_C,
      .compute_units = attribute_of(id, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .largest_group = attribute_of(id, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .group_memory_bytes = attribute_of(id, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
      .has_float64 = true,
      .has_tensor_cores = capability_of(id) >= 75,
  };
}

Device::Device(size_t index)
    : compiler_(loaded<Inventory>().entries.at(index).compiler),
      context_(primary_context(index)),
      libraries_(context_, compiler_) {}

}  // namespace foveal::plugin::cuda
