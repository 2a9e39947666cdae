#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/dims.h"
#include "core/dtype.h"

namespace foveal {

struct Type {
  DType dtype = DType::f32;
  Shape shape;

  int64_t size() const { return shape.product(); }
  int64_t bytes() const { return size() * size_of(dtype); }
  /// Throws for a negative extent, or for more bytes than the limit.
  void check() const;

  bool operator==(const Type&) const = default;
};

std::string to_string(const Type& type);

class Device;

/// A dense row-major array. Copies share its memory.
class Tensor {
 public:
  /// No tensor at all; `has_data` is false.
  Tensor() = default;
  /// Uninitialised, except that strings are empty.
  explicit Tensor(const Type& type);
  /// Over memory that `owner` keeps alive; with no owner, that is the caller's duty.
  Tensor(const Type& type, const void* data, const std::shared_ptr<const void>& owner = {});
  /// In the memory of an accelerator. `memory` is the device's name for it, and cannot be read.
  Tensor(const Type& type, std::shared_ptr<std::byte> memory, const Device& device)
      : type_(type), data_(std::move(memory)), device_(&device) {}

  static Tensor zeros(const Type& type);
  static Tensor copy_of(const Type& type, const void* data);
  /// Copies an array whose elements are `byte_strides` apart.
  static Tensor copy_of(const Type& type, const void* data, const Dims& byte_strides);
  static Tensor scalar(double value, DType dtype);
  static Tensor of_strings(const Shape& shape, std::vector<std::string> strings);
  template <class T>
  static Tensor of(const Shape& shape, const std::vector<T>& values) {
    require(std::ssize(values) == shape.product(), "{} values do not fill shape {}", values.size(),
            shape);
    return copy_of({dtype_of<T>, shape}, values.data());
  }

  bool has_data() const { return data_ != nullptr; }
  const Type& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  int rank() const { return type_.shape.size(); }
  int64_t size() const { return type_.size(); }
  int64_t bytes() const { return type_.bytes(); }

  /// Where it lies; null for the host's memory.
  const Device* device() const { return device_; }
  std::byte* data() const { return data_.get(); }
  const std::shared_ptr<std::byte>& storage() const { return data_; }
  /// The elements as `T`, which must have their size. The tensor must be aligned.
  template <class T>
  std::span<T> elements() const {
    return {reinterpret_cast<T*>(data()), static_cast<size_t>(size())};
  }

  /// Weights in a mapped file lie at any address.
  bool is_aligned() const;
  /// The tensor itself, or an aligned copy.
  Tensor aligned() const;
  /// A copy that shares nothing, not even the text of strings.
  Tensor clone() const;
  Tensor reshaped(const Shape& shape) const;
  Tensor converted(DType dtype) const;
  std::vector<int64_t> to_ints() const;
  std::vector<double> to_doubles() const;

 private:
  Type type_;
  std::shared_ptr<std::byte> data_;
  const Device* device_ = nullptr;
};

}  // namespace foveal
