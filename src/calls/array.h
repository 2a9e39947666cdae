#pragma once

#include "ir/layout.h"
#include "ir/program.h"

namespace foveal {

/// Numbers in the caller's memory or a device's, at any strides.
struct Array {
  Type type;
  /// In bytes. None if the array is dense, and 0 on an axis of extent 1.
  Dims strides;
  std::byte* data = nullptr;
  /// If it lies on a device: the footprint is then this whole buffer.
  const Device* device = nullptr;
  std::shared_ptr<std::byte> buffer;

  Array() = default;
  Array(const Type& type, void* data, const int64_t* byte_strides = nullptr);
  Array(const Tensor& tensor) : type(tensor.type()), data(tensor.data()), device(tensor.device()) {
    if (device != nullptr) buffer = tensor.storage();
  }

  bool is_dense() const { return strides.empty(); }
  bool is_aligned() const;
  /// Whether its strides are whole numbers of elements.
  bool has_layout() const;
  /// Its offset is that of `data` in `footprint()`.
  Layout layout() const;
  /// From the lowest byte of any element to the highest.
  std::span<std::byte> footprint() const;
  bool lies_like(const Array& other) const {
    return type == other.type && strides == other.strides;
  }
  /// The array itself if it is dense, and otherwise its footprint as a vector.
  Tensor spanned() const;
  /// A dense copy on the host. An array on a device must be dense.
  Tensor copy() const;
};

/// Such as "float32[2, 3] with strides [4, 8]".
std::string to_string(const Array& array);

bool overlap(const Array& a, const Array& b);

/// Adds an input for the array's footprint, and gives the array as a view of that.
Value input_for(Program& program, const Array& array);

}  // namespace foveal
