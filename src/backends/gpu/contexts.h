#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "backends/gpu/compiler.h"

namespace foveal::gpu {

/// What one run at a time has of the device. The plans of a model take turns in its workspace.
class Context {
 public:
  using Bindings = std::vector<std::optional<devices::Binding>>;

  explicit Context(const devices::Accelerator& device) : stream(device), device_(device) {}

  /// One for each executable. They are made once, unless the workspace has had to grow. `owner`
  /// tells when the plan is gone.
  const Bindings& bindings_of(const std::shared_ptr<const Compiled>& compiled,
                              const std::shared_ptr<const void>& owner, int64_t workspace_bytes);
  const devices::Buffer& workspace() const { return workspace_; }
  /// For uploads beside the work on `stream`.
  const devices::Stream& second_stream();
  void drain() const noexcept;

  const devices::Stream stream;

 private:
  struct Bound {
    std::weak_ptr<const void> owner;
    std::shared_ptr<const Compiled> compiled;
    Bindings bindings;
  };

  const devices::Accelerator& device_;
  std::optional<devices::Stream> second_stream_;
  devices::Buffer workspace_;
  int64_t workspace_bytes_ = -1;
  std::map<const Compiled*, Bound> bound_;
};

/// As many contexts as there have been runs at once.
class ContextPool {
 public:
  explicit ContextPool(const devices::Accelerator& device) : device_(device) {}

  std::unique_ptr<Context> borrow();
  void give_back(std::unique_ptr<Context> context) noexcept;

 private:
  const devices::Accelerator& device_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Context>> idle_;
};

}  // namespace foveal::gpu
