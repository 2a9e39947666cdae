#include "core/device.h"

#include <cstring>
#include <functional>

namespace foveal {

Tensor tensor_on(const Device* device, const Type& type) {
  if (device == nullptr) return Tensor(type);
  require(type.dtype != DType::string, "strings cannot lie on '{}'", device->id());
  return device->allocate(type);
}

void copy_elements(const Tensor& from, const Tensor& to) {
  require(from.bytes() == to.bytes(), "cannot copy {} to {}", from.type(), to.type());
  const Device* source = from.device();
  const Device* target = to.device();
  if (from.bytes() == 0 || (source == target && from.data() == to.data())) return;
  if (source == nullptr && target == nullptr) {
    std::memmove(to.data(), from.data(), from.bytes());
  } else if (source != nullptr && target != nullptr && source != target) {
    target->transfer(on_host(from), to);
  } else {
    (source != nullptr ? source : target)->transfer(from, to);
  }
}

Tensor copy_on(const Device* device, const Tensor& tensor) {
  if (device == nullptr && tensor.device() == nullptr) return tensor.clone();
  Tensor copy = tensor_on(device, tensor.type());
  copy_elements(tensor, copy);
  return copy;
}

bool overlap(const Tensor& a, const Tensor& b) {
  if (a.device() != b.device()) return false;
  if (a.device() != nullptr && !a.device()->has_addresses()) return a.data() == b.data();
  const std::less<const std::byte*> before;
  return before(a.data(), b.data() + b.bytes()) && before(b.data(), a.data() + a.bytes());
}

}  // namespace foveal
