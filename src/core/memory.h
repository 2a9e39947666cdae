#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace foveal {

inline constexpr int64_t cache_line_bytes = 64;

/// Uninitialised memory, aligned to a cache line.
std::shared_ptr<std::byte> allocate(int64_t bytes);

/// Memory straight from the system, for large blocks that live long: it comes in huge pages where
/// the system has them, costs nothing until touched, and leaves no hole in the heap when freed.
std::shared_ptr<std::byte> allocate_pages(int64_t bytes);

}  // namespace foveal
