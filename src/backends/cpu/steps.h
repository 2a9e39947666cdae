#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/cpu/kernel.h"
#include "ir/layout.h"

namespace foveal::cpu {

struct Buffer {
  enum class Kind : uint8_t { input, output, temporary, weight };

  Kind kind;
  int64_t bytes;
  int index = 0;  ///< Among the inputs or the outputs.
  std::shared_ptr<Weight> weight;
};

/// Where a value lies.
struct Place {
  int buffer = -1;
  DType dtype = DType::f32;
  Layout layout;

  const Shape& shape() const { return layout.shape; }
  Place with(const Layout& other) const { return {buffer, dtype, other}; }
  /// If it can be seen as a matrix whose columns are its last axis and lie side by side: the stride
  /// from row to row.
  std::optional<int64_t> row_stride() const;
  bool has_contiguous_rows() const {
    return shape().empty() || shape().back() == 1 || layout.strides.back() == 1;
  }
  bool is_same_as(const Place& other) const;
  /// An image of rank 2 or 3 as [1, H, W, C], whose rows can go in bands. Others stay as they are.
  Place as_images() const;
};

struct Step {
  std::unique_ptr<Kernel> kernel;
  std::vector<Place> inputs;
  std::vector<Place> outputs;
  const std::string* origin;
  Id root;  ///< Of the group that it helps to compute.
};

/// A program as kernels and buffers, before those have threads and addresses.
struct Steps {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;

  std::span<const Step> in(Range range) const {
    return std::span(steps).subspan(range.begin, range.size());
  }
};

/// For each buffer, the steps from the first that touches it to the last.
using BufferUses = std::vector<Range>;
BufferUses find_uses(const Steps& steps);

}  // namespace foveal::cpu
