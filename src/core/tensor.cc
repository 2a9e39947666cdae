#include "core/tensor.h"

#include <algorithm>
#include <cstring>

#include "core/convert.h"
#include "core/device.h"
#include "core/limits.h"
#include "core/memory.h"

namespace foveal {
namespace {

/// Where empty tensors point, so that `data` is never null.
alignas(cache_line_bytes) constexpr std::byte nothing{};

/// Elements share their text until they are copied, so the type alone does not bound it.
void check_text_bytes(const auto& strings) {
  int64_t bytes = 0;
  for (const auto& text : strings) bytes += std::ssize(text);
  require(bytes <= limits::tensor_bytes,
          "strings of {} bytes are past the limit of {} bytes for one tensor", bytes,
          limits::tensor_bytes);
}

template <class T>
std::vector<T> to_vector(const Tensor& tensor) {
  std::vector<T> values(tensor.size());
  convert(tensor.dtype(), on_host(tensor).aligned().data(), dtype_of<T>, values.data(),
          tensor.size());
  return values;
}

}  // namespace

void Type::check() const {
  // Zero extents are left out, so that no product of some of the extents can overflow.
  int64_t bytes = size_of(dtype);
  for (const int64_t extent : shape) {
    require(extent >= 0, "shape {} has a negative extent", shape);
    const bool overflows = __builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes);
    require(!overflows && bytes <= limits::tensor_bytes,
            "{} is past the limit of {} bytes for one tensor", *this, limits::tensor_bytes);
  }
}

std::string to_string(const Type& type) { return fmt::format("{}{}", type.dtype, type.shape); }

Tensor::Tensor(const Type& type) : type_(type) {
  type.check();
  data_ = allocate(type.bytes());
  if (type.dtype == DType::string) std::ranges::fill(elements<std::string_view>(), "");
}

Tensor::Tensor(const Type& type, const void* data, const std::shared_ptr<const void>& owner)
    : type_(type) {
  type.check();
  require(data != nullptr || type.size() == 0, "the data of a {} tensor is null", type);
  data_ = {owner, static_cast<std::byte*>(const_cast<void*>(data != nullptr ? data : &nothing))};
}

Tensor Tensor::zeros(const Type& type) {
  Tensor tensor(type);
  if (type.dtype != DType::string) std::memset(tensor.data(), 0, tensor.bytes());
  return tensor;
}

Tensor Tensor::copy_of(const Type& type, const void* data) {
  Tensor tensor(type);
  std::copy_n(static_cast<const std::byte*>(data), tensor.bytes(), tensor.data());
  return tensor;
}

Tensor Tensor::copy_of(const Type& type, const void* data, const Dims& byte_strides) {
  Tensor tensor(type);
  if (tensor.size() == 0) return tensor;
  Shape outer = type.shape;
  int64_t run = size_of(type.dtype);
  while (!outer.empty() && (outer.back() == 1 || byte_strides[outer.size() - 1] == run)) {
    run *= outer.back();
    outer.erase(outer.size() - 1);
  }
  std::byte* target = tensor.data();
  Dims index = Dims::filled(outer.size(), 0);
  do {
    std::memcpy(target, static_cast<const std::byte*>(data) + offset_of(index, byte_strides), run);
    target += run;
  } while (advance(index, outer));
  return tensor;
}

Tensor Tensor::scalar(double value, DType dtype) {
  Tensor tensor(Type{dtype, {}});
  convert(DType::f64, &value, dtype, tensor.data(), 1);
  return tensor;
}

Tensor Tensor::of_strings(const Shape& shape, std::vector<std::string> strings) {
  require(std::ssize(strings) == shape.product(), "{} strings do not fill shape {}", strings.size(),
          shape);
  check_text_bytes(strings);
  struct Storage {
    std::vector<std::string> text;
    std::vector<std::string_view> views;
  };
  const auto storage = std::make_shared<Storage>();
  storage->text = std::move(strings);
  storage->views.assign(storage->text.begin(), storage->text.end());
  return {{DType::string, shape}, storage->views.data(), storage};
}

bool Tensor::is_aligned() const {
  if (device_ != nullptr) return true;
  const int64_t alignment = std::min<int64_t>(size_of(dtype()), alignof(double));
  return reinterpret_cast<uintptr_t>(data()) % alignment == 0;
}

Tensor Tensor::aligned() const { return is_aligned() ? *this : clone(); }

Tensor Tensor::clone() const {
  if (device_ != nullptr) return copy_on(device_, *this);
  if (dtype() != DType::string) return copy_of(type_, data());
  const auto views = elements<std::string_view>();
  check_text_bytes(views);
  return of_strings(shape(), {views.begin(), views.end()});
}

Tensor Tensor::reshaped(const Shape& shape) const {
  require(shape.product() == size(), "cannot reshape {} to {}", type_, shape);
  if (device_ != nullptr) return {{dtype(), shape}, data_, *device_};
  return {{dtype(), shape}, data(), data_};
}

Tensor Tensor::converted(DType dtype) const {
  if (dtype == type_.dtype) return aligned();
  Tensor result(Type{dtype, shape()});
  convert(type_.dtype, on_host(*this).aligned().data(), dtype, result.data(), size());
  return moved_to(device_, result);
}

std::vector<int64_t> Tensor::to_ints() const { return to_vector<int64_t>(*this); }
std::vector<double> Tensor::to_doubles() const { return to_vector<double>(*this); }

}  // namespace foveal
