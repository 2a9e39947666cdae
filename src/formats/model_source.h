#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>

namespace foveal {

/// Bytes, and what keeps them alive.
struct HeldBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// External data, by the location that the model gives. Several locations may name one file.
using ExternalFiles = std::map<std::string, HeldBytes, std::less<>>;

/// All the bytes that a module is read from.
struct ModelSource {
  HeldBytes model;
  ExternalFiles external;
};

}  // namespace foveal
