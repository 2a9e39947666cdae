// Tensors on accelerators, and the check of a device, in C++. devices.h documents each call.
#pragma once

#include <functional>

#include "foveal/devices.h"
#include "foveal/foveal.hpp"

namespace foveal {
inline namespace v1 {

inline Value to_device(const Value& tensor, const std::string& device) {
  return Value::from(foveal_tensor_to_device, tensor.handle(), device.c_str());
}

/// Empty for a value that is no tensor.
inline std::string_view device_of(const Value& tensor) {
  const char* device = foveal_tensor_device(tensor.handle());
  return device != nullptr ? device : "";
}

inline std::vector<foveal_device> absent_backends() {
  std::vector<foveal_device> all;
  while (const foveal_device* absent = foveal_absent_backend_at(all.size())) all.push_back(*absent);
  return all;
}

/// JSON text. `progress` must not throw.
inline std::string check_device(const std::string& device,
                                std::function<void(size_t done, size_t total)> progress = {}) {
  const auto relay = [](void* context, size_t done, size_t total) noexcept {
    (*static_cast<decltype(progress)*>(context))(done, total);
  };
  return report_from(foveal_device_check, device.c_str(), progress ? +relay : nullptr, &progress);
}

}  // namespace v1
}  // namespace foveal
