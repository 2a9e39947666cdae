#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "foveal/backend.h"

namespace foveal::devices {

/// A back end's library, which is loaded once and for good.
class Plugin {
 public:
  /// Loads the file and counts its devices, or throws why it cannot.
  Plugin(std::string name, const std::string& path);

  const std::string& name() const { return name_; }
  const std::vector<foveal_device_traits>& devices() const { return devices_; }
  std::string id_of(size_t index) const { return name_ + ':' + std::to_string(index); }

  /// False in a forked child, where the vendor's library has lost its threads and would hang.
  bool is_usable() const;
  /// Throws unless it is usable.
  const foveal_backend& functions() const;
  /// Turns a failure into an error about `place`.
  void check(foveal_status status, std::string_view place) const;

 private:
  std::string name_;
  const foveal_backend* functions_;
  pid_t process_;
  std::vector<foveal_device_traits> devices_;
};

}  // namespace foveal::devices
