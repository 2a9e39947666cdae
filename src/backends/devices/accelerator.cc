#include "backends/devices/accelerator.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <bit>

#include "core/arithmetic.h"

namespace foveal::devices {
namespace {

constexpr int64_t least_block_bytes = 256;
constexpr size_t most_idle_blocks = 64;

/// `make` stores a new handle, which `destroy` will free.
template <class Make>
Handle new_handle(const Accelerator& device, void (*destroy)(void*), const Make& make) {
  void* handle = nullptr;
  device.check(make(&handle));
  return {handle, {&device.plugin(), destroy}};
}

}  // namespace

Stream::Stream(const Accelerator& device)
    : device_(&device),
      handle_(new_handle(device, device.functions().destroy_stream, [&](void** stream) {
        return device.functions().create_stream(device.handle(), stream);
      })) {}

void Stream::upload(const void* host, const Buffer& to, int64_t offset, int64_t bytes) const {
  if (bytes == 0) return;
  device_->check(device_->functions().upload(handle(), host, to.handle(), offset, bytes));
}

void Stream::download(const Buffer& from, int64_t offset, void* host, int64_t bytes) const {
  if (bytes == 0) return;
  device_->check(device_->functions().download(handle(), from.handle(), offset, host, bytes));
}

void Stream::copy(const Buffer& from, int64_t from_offset, const Buffer& to, int64_t to_offset,
                  int64_t bytes) const {
  if (bytes == 0) return;
  device_->check(device_->functions().copy(handle(), from.handle(), from_offset, to.handle(),
                                           to_offset, bytes));
}

void Stream::wait_for(const Stream& other) const {
  device_->check(device_->functions().wait_for(handle(), other.handle()));
}

void Stream::finish() const { device_->check(device_->functions().finish(handle())); }

void Stream::drain() const noexcept {
  if (device_->plugin().is_usable()) device_->functions().finish(handle());
}

Executable::Executable(const Accelerator& device, const foveal_program& program)
    : device_(&device),
      handle_(new_handle(device, device.functions().destroy_executable, [&](void** executable) {
        return device.functions().compile(device.handle(), &program, executable);
      })) {}

std::span<const std::byte> Executable::saved() const {
  const auto save = device_->functions().save;
  if (save == nullptr) return {};
  const void* data = nullptr;
  size_t bytes = 0;
  device_->check(save(handle(), &data, &bytes));
  return {static_cast<const std::byte*>(data), bytes};
}

Binding::Binding(const Executable& executable, const Stream& stream,
                 std::span<const Buffer> buffers)
    : device_(&executable.device()),
      handle_(new_handle(*device_, device_->functions().destroy_binding, [&](void** binding) {
        std::vector<void*> handles;
        for (const Buffer& buffer : buffers) handles.push_back(buffer.handle());
        return device_->functions().bind(executable.handle(), stream.handle(), handles.data(),
                                         binding);
      })) {}

void Binding::run(int64_t* nanoseconds) const {
  device_->check(device_->functions().run(handle_.get(), nanoseconds));
}

Accelerator::Accelerator(const Plugin& plugin, size_t index)
    : plugin_(plugin), index_(index), id_(plugin.id_of(index)) {
  check(functions().open(index, &handle_));
  // So that keeping a block, which a destructor does, cannot fail.
  idle_.reserve(most_idle_blocks);
}

bool Accelerator::is_cuda() const { return traits().dlpack_type == kDLCUDA; }

bool Accelerator::supports(const foveal_step& operation) const {
  return functions().supports(handle_, &operation);
}

Buffer Accelerator::allocate_buffer(int64_t bytes) const {
  if (bytes > traits().largest_allocation) {
    fail(ErrorCode::out_of_memory, "{}: cannot allocate {} bytes; the most at once is {}", id_,
         bytes, traits().largest_allocation);
  }
  bytes = std::max<int64_t>(bytes, 1);
  void* buffer = nullptr;
  foveal_status status = functions().allocate(handle_, bytes, &buffer);
  if (status == FOVEAL_OUT_OF_MEMORY) {
    release_idle();
    status = functions().allocate(handle_, bytes, &buffer);
  }
  check(status);
  return Buffer({static_cast<std::byte*>(buffer), [this](std::byte* memory) {
                   if (plugin_.is_usable()) functions().release(handle_, memory);
                 }});
}

Tensor Accelerator::allocate(const Type& type) const {
  type.check();
  functions();  // A forked child must stop before it meets a lock.
  // Eight sizes to each doubling, so that similar shapes share blocks.
  const int64_t least = std::max(type.bytes(), least_block_bytes);
  int64_t bytes = round_up(least, std::bit_floor<uint64_t>(least) / 8);
  if (bytes > traits().largest_allocation) bytes = type.bytes();
  const std::optional<Buffer> idle = take_idle(bytes);
  Idle block{idle ? *idle : allocate_buffer(bytes), bytes};
  std::byte* memory = block.buffer.memory().get();
  auto keep = [this, block = std::move(block)](std::byte*) mutable { keep_idle(std::move(block)); };
  return {type, std::shared_ptr<std::byte>(memory, std::move(keep)), *this};
}

std::optional<Buffer> Accelerator::take_idle(int64_t bytes) const {
  const std::lock_guard lock(idle_mutex_);
  const auto found = std::ranges::find(idle_, bytes, &Idle::bytes);
  if (found == idle_.end()) return std::nullopt;
  Buffer buffer = std::move(found->buffer);
  idle_.erase(found);
  idle_bytes_ -= bytes;
  return buffer;
}

void Accelerator::keep_idle(Idle block) const {
  // Other libraries share the device, and cannot ask for this memory back.
  const int64_t most_bytes = traits().memory_bytes / 16;
  if (block.bytes > most_bytes || !plugin_.is_usable()) return;
  const std::lock_guard lock(idle_mutex_);
  while (idle_.size() == most_idle_blocks || idle_bytes_ + block.bytes > most_bytes) {
    idle_bytes_ -= idle_.back().bytes;
    idle_.pop_back();
  }
  idle_bytes_ += block.bytes;
  idle_.insert(idle_.begin(), std::move(block));
}

void Accelerator::release_idle() const {
  const std::lock_guard lock(idle_mutex_);
  idle_.clear();
  idle_bytes_ = 0;
}

void Accelerator::transfer(const Tensor& from, const Tensor& to) const {
  finish_after([&](const Stream& stream) {
    if (from.device() == nullptr) return stream.upload(from.data(), Buffer(to), 0, to.bytes());
    if (to.device() == nullptr) return stream.download(Buffer(from), 0, to.data(), to.bytes());
    stream.copy(Buffer(from), 0, Buffer(to), 0, to.bytes());
  });
}

void Accelerator::finish_default_stream() const {
  finish_after(
      [&](const Stream& stream) { check(functions().wait_for(stream.handle(), nullptr)); });
}

void Accelerator::finish_after(FunctionRef<void(const Stream&)> queue) const {
  functions();  // A forked child must stop before it meets a lock.
  const std::lock_guard lock(transfer_mutex_);
  const Stream& stream = transfers_ ? *transfers_ : transfers_.emplace(*this);
  try {
    queue(stream);
  } catch (...) {
    stream.drain();
    throw;
  }
  stream.finish();
}

}  // namespace foveal::devices
