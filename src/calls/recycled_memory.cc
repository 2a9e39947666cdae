#include "calls/recycled_memory.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "core/arithmetic.h"
#include "core/memory.h"
#include "core/mutex.h"

namespace foveal {
namespace {

/// The C library keeps smaller blocks by itself.
constexpr int64_t least_bytes = 64 << 10;
constexpr int64_t most_idle_bytes = 512 << 20;
constexpr size_t most_idle_blocks = 32;

struct Block {
  std::shared_ptr<std::byte> data;
  int64_t bytes;
};

class IdleBlocks {
 public:
  /// It is never destroyed, since results may be freed as the process ends.
  static IdleBlocks& instance() {
    static auto* blocks = new IdleBlocks;
    return *blocks;
  }

  /// The latest of that size, which is the likeliest to be in cache; or none.
  std::shared_ptr<std::byte> take(int64_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(blocks_, bytes, &Block::bytes);
    if (found == blocks_.end()) return nullptr;
    std::shared_ptr<std::byte> data = std::move(found->data);
    blocks_.erase(found);
    bytes_ -= bytes;
    return data;
  }

  void keep(Block block) {
    if (block.bytes > most_idle_bytes) return;
    const std::lock_guard lock(mutex_);
    while (blocks_.size() == most_idle_blocks || bytes_ + block.bytes > most_idle_bytes) {
      bytes_ -= blocks_.back().bytes;
      blocks_.pop_back();
    }
    bytes_ += block.bytes;
    blocks_.insert(blocks_.begin(), std::move(block));
  }

 private:
  // So that keeping a block, which a destructor does, cannot fail.
  IdleBlocks() { blocks_.reserve(most_idle_blocks); }

  Mutex mutex_;
  std::vector<Block> blocks_;  // Latest first.
  int64_t bytes_ = 0;
};

}  // namespace

std::shared_ptr<std::byte> allocate_recycled(int64_t bytes) {
  if (bytes < least_bytes) return allocate(bytes);
  // Four sizes to each doubling, so that similar shapes share blocks.
  const int64_t size = round_up(bytes, std::bit_floor<uint64_t>(bytes) / 4);
  Block block{IdleBlocks::instance().take(size), size};
  if (!block.data) block.data = allocate_pages(size);
  std::byte* data = block.data.get();
  return {data, [block = std::move(block)](std::byte*) mutable {
            IdleBlocks::instance().keep(std::move(block));
          }};
}

Tensor recycled_tensor(const Type& type) {
  const std::shared_ptr<std::byte> data = allocate_recycled(type.bytes());
  return {type, data.get(), data};
}

}  // namespace foveal
