// Tensors over memory that something else owns, in C++. memory.h documents each call.
#pragma once

#include "foveal/foveal.hpp"
#include "foveal/memory.h"

namespace foveal {
inline namespace v1 {

/// A tensor over `data`, which keeps a copy of `owner` for as long as it is in use.
inline Value adopt_tensor(foveal_dtype dtype, List<int64_t> shape, void* data,
                          std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  auto* kept = new Owner(std::move(owner));
  const auto release = [](void* context) { delete static_cast<Owner*>(context); };
  try {
    return Value::from(foveal_tensor_adopt, dtype, shape.data(), shape.size(), data, +release,
                       kept);
  } catch (...) {
    release(kept);
    throw;
  }
}

inline Value map_tensor(foveal_dtype dtype, List<int64_t> shape, int descriptor, int64_t offset = 0,
                        bool writable = true) {
  return Value::from(foveal_tensor_map, dtype, shape.data(), shape.size(), descriptor, offset,
                     writable);
}

inline Value from_dlpack(DLManagedTensor* managed) {
  return Value::from(foveal_tensor_from_dlpack, managed);
}

inline DLManagedTensor* to_dlpack(const Value& tensor) {
  DLManagedTensor* managed = nullptr;
  check(foveal_tensor_to_dlpack(tensor.handle(), &managed));
  return managed;
}

}  // namespace v1
}  // namespace foveal
