#include "opencl/device.h"

#include <algorithm>
#include <vector>

namespace foveal::plugin::opencl {
namespace {

template <class T>
T property(cl_device_id device, cl_device_info name) {
  return query<T>(api().clGetDeviceInfo, device, name);
}

const char* kind_of(cl_device_id device) {
  const auto type = property<cl_device_type>(device, CL_DEVICE_TYPE);
  return type & CL_DEVICE_TYPE_GPU ? "gpu" : type & CL_DEVICE_TYPE_CPU ? "cpu" : "other";
}

/// The version reads "OpenCL 1.2 ...", and compares as text.
bool is_usable(cl_device_id device) {
  return property<cl_bool>(device, CL_DEVICE_AVAILABLE) &&
         property<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) &&
         property<std::string>(device, CL_DEVICE_VERSION) >= "OpenCL 1.2";
}

/// A list that cannot be had is empty, so that one broken driver does not hide the others.
template <class Handle>
std::vector<Handle> list_of(const auto& function, auto... question) {
  cl_uint count = 0;
  if (function.unchecked(question..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  call(function, question..., count, handles.data(), nullptr);
  return handles;
}

struct Inventory {
  struct Entry {
    cl_device_id id;
    std::string name;
    std::string compiler;
  };

  Inventory() {
    const auto platforms = list_of<cl_platform_id>(api().clGetPlatformIDs);
    if (platforms.empty()) {
      throw Failure(FOVEAL_UNSUPPORTED,
                    "no OpenCL driver is installed: libOpenCL.so.1 finds no platform");
    }
    for (cl_platform_id platform : platforms) {
      for (cl_device_id id :
           list_of<cl_device_id>(api().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
        if (!is_usable(id)) continue;
        const auto name = property<std::string>(id, CL_DEVICE_NAME);
        entries.push_back({id, name,
                           name + ", " + property<std::string>(id, CL_DEVICE_VERSION) + ", " +
                               property<std::string>(id, CL_DRIVER_VERSION)});
      }
    }
    if (entries.empty()) {
      throw Failure(FOVEAL_UNSUPPORTED, "no driver has a device with OpenCL 1.2 and a compiler");
    }
    std::ranges::stable_partition(entries, [](const Entry& entry) {
      return (property<cl_device_type>(entry.id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
    });
  }

  std::vector<Entry> entries;
};

Owned<cl_context> context_for(cl_device_id device) {
  // A property is an integer as wide as the handle that it holds.
  const cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM, property<cl_context_properties>(device, CL_DEVICE_PLATFORM), 0};
  return create(api().clCreateContext, properties, 1, &device, nullptr, nullptr);
}

}  // namespace

size_t Device::count() { return loaded<Inventory>().entries.size(); }

foveal_device_traits Device::describe(size_t index) {
  const auto& [id, name, compiler] = loaded<Inventory>().entries.at(index);
  return {
      .name = name.c_str(),
      .kind = kind_of(id),
      .compiler = compiler.c_str(),
      .memory_bytes = property<int64_t>(id, CL_DEVICE_GLOBAL_MEM_SIZE),
      .largest_allocation = property<int64_t>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
      .dlpack_type = 4,  // kDLOpenCL
      .language = FOVEAL_OPENCL_C,
      .compute_units = property<int32_t>(id, CL_DEVICE_MAX_COMPUTE_UNITS),
      .largest_group = static_cast<int32_t>(property<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
      .group_memory_bytes = static_cast<int32_t>(property<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE)),
      .has_float64 =
          property<std::string>(id, CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") != std::string::npos,
  };
}

Device::Device(size_t index)
    : id_(loaded<Inventory>().entries.at(index).id),
      memory_bytes_(property<int64_t>(id_, CL_DEVICE_GLOBAL_MEM_SIZE)),
      context_(context_for(id_)) {}

void* Device::allocate(int64_t bytes) {
  Owned<cl_mem> buffer = create(api().clCreateBuffer, context(), CL_MEM_READ_WRITE, bytes, nullptr);
  // A driver may promise more than it has, and one that shares the host's memory would then have
  // the process killed.
  const int64_t in_use = allocated_bytes_.fetch_add(bytes);
  if (in_use + bytes > memory_bytes_) {
    allocated_bytes_ -= bytes;
    throw Failure(FOVEAL_OUT_OF_MEMORY, std::to_string(in_use) + " of the device's " +
                                            std::to_string(memory_bytes_) + " bytes are in use");
  }
  return buffer.release();
}

void Device::release(void* buffer) {
  const Owned<cl_mem> owned(static_cast<cl_mem>(buffer));
  size_t bytes = 0;
  api().clGetMemObjectInfo.unchecked(owned.get(), CL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
  allocated_bytes_ -= static_cast<int64_t>(bytes);
}

Stream::Stream(const Device& device, cl_command_queue_properties properties)
    : queue_(create(api().clCreateCommandQueue, device.context(), device.id(), properties)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): the library is loaded by now.
Stream::~Stream() { api().clFinish.unchecked(queue()); }

void Stream::upload(const void* host, void* buffer, int64_t offset, int64_t bytes) {
  call(api().clEnqueueWriteBuffer, queue(), static_cast<cl_mem>(buffer), CL_FALSE, offset, bytes,
       host, 0, nullptr, nullptr);
}

void Stream::download(void* buffer, int64_t offset, void* host, int64_t bytes) {
  call(api().clEnqueueReadBuffer, queue(), static_cast<cl_mem>(buffer), CL_FALSE, offset, bytes,
       host, 0, nullptr, nullptr);
}

void Stream::copy(void* from, int64_t from_offset, void* to, int64_t to_offset, int64_t bytes) {
  call(api().clEnqueueCopyBuffer, queue(), static_cast<cl_mem>(from), static_cast<cl_mem>(to),
       from_offset, to_offset, bytes, 0, nullptr, nullptr);
}

void Stream::wait_for(const Stream* other) {
  cl_event marker = nullptr;
  call(api().clEnqueueMarkerWithWaitList, other->queue(), 0, nullptr, &marker);
  const Owned<cl_event> owned(marker);
  // An event of another queue may never happen unless that queue is flushed.
  call(api().clFlush, other->queue());
  call(api().clEnqueueBarrierWithWaitList, queue(), 1, &marker, nullptr);
}

void Stream::finish() { call(api().clFinish, queue()); }

}  // namespace foveal::plugin::opencl
