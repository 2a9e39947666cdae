#include "cuda/stream.h"

#include <algorithm>
#include <cstring>

namespace foveal::plugin::cuda {
namespace {

bool is_pinned(const void* host) {
  // Unlike the function for one attribute, this takes memory that the driver has never seen.
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;
  void* answer = &type;
  call(api().cuPointerGetAttributes, 1, &attribute, &answer, address_of(host));
  return type == CU_MEMORYTYPE_HOST;
}

}  // namespace

Stream::Stream(const Device& device)
    : context_(device.context()),
      stream_(create_stream(context_)),
      awaited_(create(context_, api().cuEventCreate, CU_EVENT_DISABLE_TIMING)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): the library is loaded by now.
Stream::~Stream() {
  const InContext in(context_);
  api().cuStreamSynchronize.unchecked(handle());
}

Stream::Block& Stream::free_block() {
  Block& block = blocks_[next_block_++ % blocks_.size()];
  if (block.memory) {
    call(api().cuEventSynchronize, block.read.get());
  } else {
    block.read = create(context_, api().cuEventCreate, CU_EVENT_DISABLE_TIMING);
    block.memory = allocate_pinned(context_, block_bytes);
  }
  return block;
}

void Stream::upload(const void* host, void* buffer, int64_t offset, int64_t bytes) {
  const InContext in(context_);
  const CUdeviceptr to = address_of(buffer) + offset;
  if (is_pinned(host)) return call(api().cuMemcpyHtoDAsync, to, host, bytes, handle());
  for (int64_t done = 0; done < bytes; done += block_bytes) {
    const int64_t part = std::min(bytes - done, block_bytes);
    const Block& block = free_block();
    std::memcpy(block.memory.get(), static_cast<const char*>(host) + done, part);
    call(api().cuMemcpyHtoDAsync, to + done, block.memory.get(), part, handle());
    call(api().cuEventRecord, block.read.get(), handle());
  }
}

void Stream::download(void* buffer, int64_t offset, void* host, int64_t bytes) {
  const InContext in(context_);
  call(api().cuMemcpyDtoHAsync, host, address_of(buffer) + offset, bytes, handle());
}

void Stream::copy(void* from, int64_t from_offset, void* to, int64_t to_offset, int64_t bytes) {
  const InContext in(context_);
  call(api().cuMemcpyDtoDAsync, address_of(to) + to_offset, address_of(from) + from_offset, bytes,
       handle());
}

void Stream::wait_for(const Stream* other) {
  const InContext in(context_);
  // A wait keeps what the event held at the time, so one event serves them all.
  call(api().cuEventRecord, awaited_.get(), other ? other->handle() : CU_STREAM_LEGACY);
  call(api().cuStreamWaitEvent, handle(), awaited_.get(), 0);
}

void Stream::finish() {
  const InContext in(context_);
  call(api().cuStreamSynchronize, handle());
  next_block_ = 0;  // So that no more is pinned than is ever needed at once.
}

std::shared_ptr<DeviceMemory> Stream::workspace(size_t bytes) {
  if (bytes == 0) return nullptr;
  std::shared_ptr<DeviceMemory> memory = workspace_.lock();
  if (!memory || workspace_bytes_ < bytes) {
    workspace_ = memory = allocate_on_device(context_, bytes);
    workspace_bytes_ = bytes;
  }
  return memory;
}

}  // namespace foveal::plugin::cuda
