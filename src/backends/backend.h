#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/program.h"

namespace foveal {

enum class Precision : uint8_t {
  f32,
  fast,  ///< Products may round their operands to 16 bits.
};

/// One step of a run, timed.
struct StepTime {
  std::string kernel;
  std::string node;  ///< The label of the node that it mostly comes from.
  Type result;
  int64_t multiply_adds = 0;
  std::chrono::steady_clock::time_point start;
  std::chrono::nanoseconds duration{};
};
using Profile = std::vector<StepTime>;

/// A program, compiled. Once prepared it may run on many threads at once, each with a workspace.
class Plan {
 public:
  virtual ~Plan() = default;

  virtual int64_t workspace_bytes() const = 0;
  /// The constants that it reads, as it stores them.
  virtual int64_t weight_bytes() const = 0;

  /// Whether that output may be the very memory of that input, if the two have one size.
  virtual bool can_overwrite(int /*input*/, int /*output*/) const { return false; }

  /// Folds and packs the weights. The sizes above are known without it.
  virtual void prepare() = 0;
  /// The arrays are dense and aligned to their elements, the workspace to a cache line, and no
  /// other output overlaps anything. Steps are appended to `profile` if there is one.
  virtual void run(std::span<const void* const> inputs, std::span<void* const> outputs,
                   std::byte* workspace, Profile* profile) const = 0;
};

/// Compiles the programs of one model. Its plans share their weights.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::unique_ptr<Plan> compile(Program program) = 0;
};

}  // namespace foveal
