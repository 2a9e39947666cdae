#include "foveal/memory.h"

#include <dlpack/dlpack.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>
#include <system_error>

#include "api/boundary.h"
#include "api/handles.h"
#include "backends/devices/loader.h"
#include "calls/calls.h"
#include "core/arithmetic.h"

using namespace foveal;
using namespace foveal::api;

namespace {

/// Calls its function when the last tensor lets go of it.
struct Lease {
  Lease() = default;
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    if (end) end();
  }

  std::function<void()> end;
};

/// `end` is called only if this succeeds.
foveal_value* leased(const Type& type, void* data, std::function<void()> end,
                     const Device* device = nullptr) {
  const auto lease = std::make_shared<Lease>();
  auto* value = new foveal_value{device != nullptr
                                     ? Tensor(type, {lease, static_cast<std::byte*>(data)}, *device)
                                     : Tensor(type, data, lease)};
  lease->end = std::move(end);
  return value;
}

[[noreturn]] void fail_on(int descriptor) {
  const std::string reason = std::generic_category().message(errno);
  fail(ErrorCode::io, "cannot map descriptor {}: {}", descriptor, reason);
}

Tensor mapped(const Type& type, int descriptor, int64_t offset, bool writable) {
  type.check();
  require(offset >= 0, "expected an offset of 0 or more, got {}", offset);
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_on(descriptor);
  require(checked_add(offset, type.bytes()) <= status.st_size,
          "{} at offset {} needs {} bytes, but descriptor {} has {}", type, offset,
          offset + type.bytes(), descriptor, status.st_size);
  if (type.size() == 0) return Tensor(type);

  const int64_t lead = offset % sysconf(_SC_PAGESIZE);
  const size_t length = lead + type.bytes();
  // Private pages stay writable, so that a tensor given as an output cannot crash the run.
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, writable ? MAP_SHARED : MAP_PRIVATE,
                     descriptor, offset - lead);
  if (start == MAP_FAILED) fail_on(descriptor);
  const std::shared_ptr<void> owner(start, [length](void* pages) { munmap(pages, length); });
  return {type, static_cast<std::byte*>(start) + lead, owner};
}

/// kDLBool, which headers before DLPack 0.8 do not name.
constexpr uint8_t boolean_code = 6;

std::optional<DLDataType> dlpack_type(DType dtype) {
  const auto with = [&](uint8_t code) {
    return DLDataType{code, static_cast<uint8_t>(8 * size_of(dtype)), 1};
  };
  if (dtype == DType::boolean) return with(boolean_code);
  if (dtype == DType::bf16) return with(kDLBfloat);
  if (dtype > DType::bf16 || dtype == DType::string) return {};
  if (is_integer(dtype)) return with(is_signed_int(dtype) ? kDLInt : kDLUInt);
  return with(is_float(dtype) ? kDLFloat : kDLComplex);
}

DType dtype_of_dlpack(DLDataType given) {
  for (foveal_dtype number = FOVEAL_FLOAT32; number <= FOVEAL_BFLOAT16; ++number) {
    const std::optional<DLDataType> type = dlpack_type(checked_dtype(number));
    if (type && type->code == given.code && type->bits == given.bits && given.lanes == 1) {
      return checked_dtype(number);
    }
  }
  fail(ErrorCode::unsupported, "DLPack's type of code {}, {} bits and {} lanes is not supported",
       given.code, given.bits, given.lanes);
}

/// In bytes; nothing for a dense row-major tensor.
std::optional<Dims> strides_of(const DLTensor& given, const Type& type) {
  if (given.strides == nullptr || type.size() == 0) return {};
  const Dims dense = row_major_strides(type.shape);
  Dims strides;
  bool is_dense = true;
  for (int axis = 0; axis < given.ndim; ++axis) {
    const int64_t stride = type.shape[axis] == 1 ? dense[axis] : given.strides[axis];
    is_dense = is_dense && stride == dense[axis];
    strides.push_back(checked_mul(stride, size_of(type.dtype)));
  }
  return is_dense ? std::nullopt : std::optional(strides);
}

/// Null for the host's memory.
const devices::Accelerator* accelerator_at(DLDevice place) {
  const int type = place.device_type;
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost) return nullptr;
  if (type != kDLCUDA) {
    fail(ErrorCode::unsupported,
         "expected a tensor in the CPU's memory or CUDA's, got DLPack device {}", type);
  }
  return devices::open_device(fmt::format("cuda:{}", place.device_id));
}

DLDevice dlpack_place(const Device* device) {
  if (device == nullptr) return {kDLCPU, 0};
  const devices::Accelerator& accelerator = devices::accelerator_of(*device);
  if (!accelerator.is_cuda()) {
    fail(ErrorCode::unsupported, "a tensor on '{}' cannot go through DLPack; move it to the CPU",
         device->id());
  }
  return {kDLCUDA, static_cast<int>(accelerator.index())};
}

/// A dense copy of an array that lies at any address of a CUDA device.
Tensor copy_from_cuda(Array array, const Device& device) {
  const std::span footprint = array.footprint();
  array.device = &device;
  array.buffer = {std::shared_ptr<void>(), footprint.data()};
  Tensor aligned = array.spanned().clone();
  if (array.is_dense()) return aligned;
  array.buffer = aligned.storage();
  array.data = aligned.data() + (array.data - footprint.data());
  return dense_copy(array);
}

struct Export {
  Export(Tensor given, DLDataType dtype)
      : tensor(std::move(given)),
        shape(tensor.shape()),
        strides(row_major_strides(shape)),
        managed{{tensor.data(), dlpack_place(tensor.device()), shape.size(), dtype, shape.data(),
                 strides.data(), 0},
                this,
                destroy} {}

  static void destroy(DLManagedTensor* managed) {
    const std::unique_ptr<Export> self(static_cast<Export*>(managed->manager_ctx));
    // The consumer lets go as soon as its kernels are queued.
    if (const Device* device = self->tensor.device()) {
      guarded([&] { devices::accelerator_of(*device).finish_default_stream(); });
    }
  }

  Tensor tensor;
  Shape shape;
  Dims strides;
  DLManagedTensor managed;
};

}  // namespace

foveal_status foveal_tensor_adopt(foveal_dtype dtype, const int64_t* shape, size_t rank, void* data,
                                  void (*release)(void*), void* context, foveal_value** tensor) {
  return give(tensor, [&] {
    return leased(numeric_type(dtype, shape, rank), data,
                  std::bind_front(not_null(release, "release"), context));
  });
}

foveal_status foveal_tensor_map(foveal_dtype dtype, const int64_t* shape, size_t rank,
                                int descriptor, int64_t offset, bool writable,
                                foveal_value** tensor) {
  return give(tensor, [&] {
    return new foveal_value{mapped(numeric_type(dtype, shape, rank), descriptor, offset, writable)};
  });
}

foveal_status foveal_tensor_from_dlpack(DLManagedTensor* managed, foveal_value** tensor) {
  return give(tensor, [&] {
    const DLTensor& given = not_null(managed, "managed")->dl_tensor;
    const devices::Accelerator* device = accelerator_at(given.device);
    require(given.ndim >= 0, "expected a rank of 0 or more, got {}", given.ndim);
    const Type type{dtype_of_dlpack(given.dtype), shape_of(given.shape, given.ndim)};
    type.check();
    void* data = type.size() > 0
                     ? static_cast<std::byte*>(not_null(given.data, "data")) + given.byte_offset
                     : nullptr;
    const auto end = [managed] {
      if (managed->deleter != nullptr) managed->deleter(managed);
    };
    const std::optional<Dims> strides = strides_of(given, type);
    if (device != nullptr) device->finish_default_stream();
    // Kernels count on the alignment that a device's own memory has.
    constexpr uintptr_t cuda_alignment = 256;
    const bool is_aligned =
        data != nullptr && reinterpret_cast<uintptr_t>(data) % cuda_alignment == 0;
    if (!strides && (device == nullptr || is_aligned)) return leased(type, data, end, device);
    auto* copy = new foveal_value{
        device != nullptr
            ? copy_from_cuda({type, data, strides ? strides->data() : nullptr}, *device)
            : Tensor::copy_of(type, data, *strides)};
    end();
    return copy;
  });
}

foveal_status foveal_tensor_to_dlpack(const foveal_value* tensor, DLManagedTensor** managed) {
  return give(managed, [&] {
    const Tensor& given = tensor_of(tensor);
    const std::optional<DLDataType> dtype = dlpack_type(given.dtype());
    if (!dtype) fail(ErrorCode::unsupported, "{} cannot go through DLPack", given.dtype());
    return &(new Export(given, *dtype))->managed;
  });
}
