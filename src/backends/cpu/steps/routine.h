#pragma once

#include <span>
#include <vector>

#include "backends/cpu/kernels/machine.h"
#include "ir/program.h"

namespace foveal::cpu {

/// Pointwise instructions, compiled for the machine of kernels/machine.h. Each rounds as it would
/// alone.
class Routine {
 public:
  /// Whether lanes of 1 or 4 bytes will do for the instruction.
  static bool takes(const Program& program, Id id, int64_t lane_bytes);

  /// How it meets memory.
  enum class Traffic : uint8_t {
    cached,
    prefetched,
    streamed,  ///< Prefetched, and the result bypasses the cache.
  };

  /// Computes `members`, and stores the `results` among them.
  Routine(const Program& program, std::span<const Id> members, std::span<const Id> results,
          int64_t lane_bytes, Traffic traffic);

  /// The values that it reads from memory or writes there. Literals are its own.
  const std::vector<Id>& arrays() const { return arrays_; }
  int64_t chunk() const { return chunk_; }
  int64_t scratch_bytes() const { return std::ssize(sources_) * chunk_ * lane_bytes_; }
  /// For each element.
  double cycles() const { return 5.0 * static_cast<double>(codes_.size()) / double(chunk_); }

  /// Says that all elements of one of the arrays are alike, so that its first chunk serves.
  void set_uniform(size_t array);

  /// `arrays` go with `arrays()`. The last result may lie where an operand of its size does.
  void run(std::byte* const* arrays, std::byte* scratch, int64_t count) const;

 private:
  class Compiler;

  /// What stands behind a stream.
  struct Source {
    enum class Kind : uint8_t { operand, result, temporary, constant };

    Kind kind;
    int64_t index;              ///< Among the arrays or the constants.
    int64_t element_bytes = 0;  ///< 0 where one chunk serves for all.
  };

  int64_t lane_bytes_;
  Traffic traffic_;
  int64_t chunk_;
  Machine machine_;
  std::vector<Code> codes_;
  std::vector<Source> sources_;
  std::vector<Id> arrays_;
  std::vector<Tensor> constants_;  // A chunk each.
};

}  // namespace foveal::cpu
