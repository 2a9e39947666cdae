#include "foveal/memory.h"

#include <dlpack/dlpack.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>
#include <system_error>

#include "api/boundary.h"
#include "api/handles.h"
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
foveal_value* leased(const Type& type, void* data, std::function<void()> end) {
  const auto lease = std::make_shared<Lease>();
  auto* value = new foveal_value{Tensor(type, data, lease)};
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

struct Export {
  Export(Tensor given, DLDataType dtype)
      : tensor(std::move(given)),
        shape(tensor.shape()),
        strides(row_major_strides(shape)),
        managed{{tensor.data(), {kDLCPU, 0}, shape.size(), dtype, shape.data(), strides.data(), 0},
                this,
                destroy} {}

  static void destroy(DLManagedTensor* self) { delete static_cast<Export*>(self->manager_ctx); }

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
    const int device = given.device.device_type;
    if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
      fail(ErrorCode::unsupported, "expected a tensor in the CPU's memory, got DLPack device {}",
           device);
    }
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
    if (!strides) return leased(type, data, end);
    auto* copy = new foveal_value{Tensor::copy_of(type, data, *strides)};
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
