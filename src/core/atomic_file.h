#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>

namespace foveal {

/// Writes `parts` one after another to a new file, and renames that to `path`. If anything fails,
/// `path` is left as it was.
void write_atomically(const std::string& path, std::span<const std::span<const std::byte>> parts);
inline void write_atomically(const std::string& path,
                             std::initializer_list<std::span<const std::byte>> parts) {
  write_atomically(path, std::span(parts));
}

}  // namespace foveal
