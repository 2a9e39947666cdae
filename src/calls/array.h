#pragma once

#include "ir/layout.h"
#include "ir/program.h"

namespace foveal {

/// Numbers in the caller's memory, at any strides.
struct Array {
  Type type;
  /// In bytes. None if the array is dense, and 0 on an axis of extent 1.
  Dims strides;
  std::byte* data = nullptr;

  Array() = default;
  Array(const Type& type, void* data, const int64_t* byte_strides = nullptr);
  Array(const Tensor& tensor) : type(tensor.type()), data(tensor.data()) {}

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
  /// A dense copy.
  Tensor copy() const;
};

/// Such as "float32[2, 3] with strides [4, 8]".
std::string to_string(const Array& array);

bool overlap(const Array& a, const Array& b);

/// Adds an input for the array's footprint, and gives the array as a view of that.
Value input_for(Program& program, const Array& array);

}  // namespace foveal
