#include "backends/gpu/contexts.h"

namespace foveal::gpu {

const Context::Bindings& Context::bindings_of(const std::shared_ptr<const Compiled>& compiled,
                                              const std::shared_ptr<const void>& owner,
                                              int64_t workspace_bytes) {
  if (const auto found = bound_.find(compiled.get()); found != bound_.end())
    return found->second.bindings;
  // Only the run that has the context may touch what is bound to its stream, so plans leave this
  // behind.
  std::erase_if(bound_, [](const auto& entry) { return entry.second.owner.expired(); });
  if (workspace_bytes > workspace_bytes_) {
    bound_.clear();
    workspace_bytes_ = -1;
    workspace_ = {};
    workspace_ = device_.allocate_buffer(workspace_bytes);
    workspace_bytes_ = workspace_bytes;
  }
  std::vector<devices::Buffer> buffers{workspace_};
  for (const auto& weight : compiled->weights) buffers.push_back(*weight);
  Bound bound{owner, compiled, {}};
  for (const std::optional<devices::Executable>& executable : compiled->executables) {
    std::optional<devices::Binding>& binding = bound.bindings.emplace_back();
    if (executable) binding.emplace(*executable, stream, buffers);
  }
  return bound_.emplace(compiled.get(), std::move(bound)).first->second.bindings;
}

const devices::Stream& Context::second_stream() {
  return second_stream_ ? *second_stream_ : second_stream_.emplace(device_);
}

void Context::drain() const noexcept {
  if (second_stream_) second_stream_->drain();
  stream.drain();
}

std::unique_ptr<Context> ContextPool::borrow() {
  {
    const std::lock_guard lock(mutex_);
    if (!idle_.empty()) {
      std::unique_ptr<Context> context = std::move(idle_.back());
      idle_.pop_back();
      return context;
    }
    // So that giving it back cannot fail.
    idle_.reserve(idle_.capacity() + 1);
  }
  return std::make_unique<Context>(device_);
}

void ContextPool::give_back(std::unique_ptr<Context> context) noexcept {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(context));
}

}  // namespace foveal::gpu
