#pragma once

#include <cstddef>
#include <cstdint>

namespace foveal::cpu {

/// The extents of a block of elements, or its strides, in elements.
struct Box {
  int64_t planes = 1;
  int64_t rows = 1;
  int64_t columns = 1;

  bool operator==(const Box&) const = default;
};

/// Copies a block between any two layouts. Neither side need be aligned.
void copy_box(const Box& extents, int64_t element_bytes, const std::byte* source, const Box& from,
              std::byte* target, const Box& to);

}  // namespace foveal::cpu
