#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "backends/devices/plugin.h"
#include "core/device.h"
#include "core/function_ref.h"

/// foveal/backend.h, which has the rules, as classes that own their handles and throw.
namespace foveal::devices {

class Accelerator;

/// Memory on a device. Copies share it.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::shared_ptr<std::byte> memory) : memory_(std::move(memory)) {}
  /// That of a tensor on a device, which starts at offset 0.
  explicit Buffer(const Tensor& tensor) : memory_(tensor.storage()) {}

  void* handle() const { return memory_.get(); }
  const std::shared_ptr<std::byte>& memory() const { return memory_; }

 private:
  std::shared_ptr<std::byte> memory_;
};

/// Gives a handle back to its back end.
struct Destroy {
  const Plugin* plugin;
  void (*function)(void*);

  void operator()(void* handle) const {
    if (plugin->is_usable()) function(handle);
  }
};
using Handle = std::unique_ptr<void, Destroy>;

/// Copies of no bytes do nothing. Finish it before freeing what it uses, even after a failure.
class Stream {
 public:
  explicit Stream(const Accelerator& device);

  void* handle() const { return handle_.get(); }

  void upload(const void* host, const Buffer& to, int64_t offset, int64_t bytes) const;
  void download(const Buffer& from, int64_t offset, void* host, int64_t bytes) const;
  void copy(const Buffer& from, int64_t from_offset, const Buffer& to, int64_t to_offset,
            int64_t bytes) const;
  void wait_for(const Stream& other) const;
  void finish() const;
  /// Finishes and ignores any failure, for when another is already on its way.
  void drain() const noexcept;

 private:
  const Accelerator* device_;
  Handle handle_;
};

class Executable {
 public:
  Executable(const Accelerator& device, const foveal_program& program);

  const Accelerator& device() const { return *device_; }
  void* handle() const { return handle_.get(); }
  /// For `foveal_program.saved`; empty if the back end saves nothing.
  std::span<const std::byte> saved() const;

 private:
  const Accelerator* device_;
  Handle handle_;
};

/// The executable, the stream and the buffers must outlive it.
class Binding {
 public:
  Binding(const Executable& executable, const Stream& stream, std::span<const Buffer> buffers);

  /// Queues the steps; or, given room for the time of each, also waits for them.
  void run(int64_t* nanoseconds = nullptr) const;

 private:
  const Accelerator* device_;
  Handle handle_;
};

/// An open device of a plug-in. Many threads may use it at once.
class Accelerator final : public Device {
 public:
  Accelerator(const Plugin& plugin, size_t index);

  const std::string& id() const override { return id_; }
  size_t index() const { return index_; }
  bool is_cuda() const;
  bool has_addresses() const override { return is_cuda(); }
  const foveal_device_traits& traits() const { return plugin_.devices()[index_]; }
  bool supports(const foveal_step& operation) const;

  /// Memory that goes back to the device when it is freed. `bytes` may be 0.
  Buffer allocate_buffer(int64_t bytes) const;
  /// A bounded amount of tensors' memory is kept when it is freed, for the next ones.
  Tensor allocate(const Type& type) const override;
  void transfer(const Tensor& from, const Tensor& to) const override;
  /// For CUDA: waits for what other libraries have queued on the legacy default stream.
  void finish_default_stream() const;

  // For the classes above.
  const Plugin& plugin() const { return plugin_; }
  const foveal_backend& functions() const { return plugin_.functions(); }
  void* handle() const { return handle_; }
  void check(foveal_status status) const { plugin_.check(status, id_); }

 private:
  struct Idle {
    Buffer buffer;
    int64_t bytes;
  };

  std::optional<Buffer> take_idle(int64_t bytes) const;
  void keep_idle(Idle block) const;
  void release_idle() const;
  /// Finishes what `queue` puts on the stream that all transfers share.
  void finish_after(FunctionRef<void(const Stream&)> queue) const;

  const Plugin& plugin_;
  size_t index_;
  std::string id_;
  void* handle_ = nullptr;

  mutable std::mutex idle_mutex_;
  mutable std::vector<Idle> idle_;  // Latest first.
  mutable int64_t idle_bytes_ = 0;
  mutable std::mutex transfer_mutex_;
  mutable std::optional<Stream> transfers_;
};

/// There is no other kind of device.
inline const Accelerator& accelerator_of(const Device& device) {
  return static_cast<const Accelerator&>(device);
}

}  // namespace foveal::devices
