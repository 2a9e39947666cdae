#pragma once

#include <string>

#include "core/tensor.h"

namespace foveal {

/// Memory apart from the host's, in which tensors can lie. A device lasts as long as the process.
///
/// Whatever takes a tensor on a device is done with it by the time that it returns, so such a
/// tensor is always ready to be read and safe to free.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// Such as "cuda:0".
  virtual const std::string& id() const = 0;
  /// Whether the `data` of its tensors are addresses, rather than handles.
  virtual bool has_addresses() const = 0;
  /// An uninitialised tensor of numbers.
  virtual Tensor allocate(const Type& type) const = 0;
  /// Between tensors of one size, each of which lies here or on the host, but not both there.
  virtual void transfer(const Tensor& from, const Tensor& to) const = 0;
};

// In these, a null device is the host.

/// An uninitialised tensor.
Tensor tensor_on(const Device* device, const Type& type);
/// Between tensors of numbers of one size, wherever they lie.
void copy_elements(const Tensor& from, const Tensor& to);
Tensor copy_on(const Device* device, const Tensor& tensor);
bool overlap(const Tensor& a, const Tensor& b);

/// The tensor itself if it lies there, or else a copy.
inline Tensor moved_to(const Device* device, const Tensor& tensor) {
  return tensor.device() == device ? tensor : copy_on(device, tensor);
}
inline Tensor on_host(const Tensor& tensor) { return moved_to(nullptr, tensor); }

}  // namespace foveal
