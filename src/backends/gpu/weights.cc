#include "backends/gpu/weights.h"

#include "backends/cpu/constants.h"
#include "backends/gpu/kernels/writer.h"
#include "core/scope_exit.h"
#include "core/stop_signal.h"

namespace foveal::gpu {

std::shared_ptr<devices::Buffer> WeightStore::find_or_add(Fingerprint key) {
  const std::lock_guard lock(mutex_);
  std::weak_ptr<devices::Buffer>& entry = buffers_[key];
  std::shared_ptr<devices::Buffer> buffer = entry.lock();
  if (!buffer) entry = buffer = std::make_shared<devices::Buffer>();
  return buffer;
}

void WeightStore::fill(std::span<const WeightRequest> requests) {
  if (requests.empty()) return;
  const devices::Stream stream(device_);
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(buffers_, [](const auto& entry) { return entry.second.expired(); });
  }
  for (const auto& [program, id, buffer] : requests) {
    check_stop();  // Not under the lock, since it may run users' code.
    const std::lock_guard lock(mutex_);
    if (buffer->handle() != nullptr) continue;
    const Tensor value((*program)[id].type);
    const devices::Buffer memory = device_.allocate_buffer(round_up(value.bytes(), vector_bytes));
    if (value.bytes() > 0) cpu::fold_constant(*program, id, files_, value.data());
    const ScopeExit drain([&] { stream.drain(); });
    stream.upload(value.data(), memory, 0, value.bytes());
    stream.finish();
    *buffer = memory;
  }
}

}  // namespace foveal::gpu
