#pragma once

#include <optional>

#include "commands.h"

namespace foveal::cli {

struct DeviceArguments {
  /// The device to check; empty for all.
  std::optional<std::string> checked;
  bool lists_absent = false;
};

/// False if a check failed.
bool describe_devices(const Arguments& common, const DeviceArguments& arguments);

}  // namespace foveal::cli
