#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/program.h"

namespace foveal {

struct PlanOutline;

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

/// Where one step of a plan for a device runs.
struct Placement {
  std::string kernel;
  std::string node;  ///< The label of the node that it mostly comes from.
  Type result;
  /// Why the CPU runs it; empty if the device does.
  std::string cpu_reason;
};

/// A program, compiled. Once prepared it may run on many threads at once, each with a workspace.
class Plan {
 public:
  virtual ~Plan() = default;

  virtual int64_t workspace_bytes() const = 0;
  /// The constants that it reads, as it stores them.
  virtual int64_t weight_bytes() const = 0;

  /// Null for a plan that runs on the host alone.
  virtual const Device* device() const { return nullptr; }
  /// What a run needs on the device, weights aside. The workspace is on the host.
  virtual int64_t device_bytes() const { return 0; }
  /// The steps of a plan for a device, in order. They are known before it is prepared.
  virtual std::vector<Placement> placements() const { return {}; }
  /// Fills in what it can say of its steps and its workspace, before it is prepared.
  virtual void outline(PlanOutline& /*outline*/) const {}

  /// Whether that output may be the very memory of that input, if the two have one size.
  virtual bool can_overwrite(int /*input*/, int /*output*/) const { return false; }

  /// Folds and packs the weights. The sizes above are known without it.
  virtual void prepare() = 0;
  /// The arrays are dense and aligned to their elements, the workspace to a cache line, and no
  /// other output overlaps anything. Steps are appended to `profile` if there is one.
  virtual void run(std::span<const void* const> inputs, std::span<void* const> outputs,
                   std::byte* workspace, Profile* profile) const = 0;
  /// As `run`, on tensors that each lie on the host or on any device.
  void run_anywhere(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                    std::byte* workspace, Profile* profile) const;

 protected:
  /// As `run`, on tensors that each lie on the host or on `device()`. One on the device is a whole
  /// buffer, aligned as the device allocates. All work has finished when this returns or throws.
  virtual void run_tensors(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                           std::byte* workspace, Profile* profile) const;
};

/// Compiles the programs of one model. Its plans share their weights.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::unique_ptr<Plan> compile(Program program) = 0;
};

}  // namespace foveal
