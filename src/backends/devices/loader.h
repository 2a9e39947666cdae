#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/devices/accelerator.h"

/// Finds back ends. None is loaded until one of these functions needs it.
namespace foveal::devices {

/// "cpu" and "reference" have no memory of their own, and need no plug-in.
bool is_on_host(std::string_view id);

/// The device of an id such as "cuda" or "opencl:1", or null for one that is on the host. If there
/// is none, the error says what is missing.
const Accelerator* open_device(std::string_view id);

/// Throws why it is absent.
const Plugin& load_plugin(const std::string& name);

/// Those whose files are found, and Foveal's own in any case. They are sorted.
std::vector<std::string> plugin_names();

}  // namespace foveal::devices
