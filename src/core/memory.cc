#include "core/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "core/arithmetic.h"

namespace foveal {
namespace {

constexpr int64_t huge_page_bytes = 2 << 20;
constexpr std::align_val_t line_alignment{cache_line_bytes};

[[noreturn]] void fail_to_allocate(int64_t bytes) {
  fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", bytes);
}

}  // namespace

std::shared_ptr<std::byte> allocate(int64_t bytes) {
  // The heap never reuses a block this large, and would fault it in again 4 KB at a time.
  constexpr int64_t beyond_the_heap = 32 << 20;
  if (bytes >= beyond_the_heap) return allocate_pages(bytes);
  void* data = operator new(std::max<int64_t>(bytes, 1), line_alignment, std::nothrow);
  if (data == nullptr) fail_to_allocate(bytes);
  return {static_cast<std::byte*>(data), [](std::byte* p) { operator delete(p, line_alignment); }};
}

std::shared_ptr<std::byte> allocate_pages(int64_t bytes) {
  // Below this, a huge page would be mostly waste.
  constexpr int64_t least_use = huge_page_bytes * 3 / 4;
  if (bytes < least_use) return allocate(bytes);

  size_t space = round_up(bytes, huge_page_bytes) + huge_page_bytes;
  void* mapping = mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) fail_to_allocate(bytes);
  const auto unmap = [mapping, space](std::byte*) { munmap(mapping, space); };
  void* data = mapping;
  std::align(huge_page_bytes, bytes, data, space);
  madvise(data, (bytes + huge_page_bytes - least_use) / huge_page_bytes * huge_page_bytes,
          MADV_HUGEPAGE);
  return {static_cast<std::byte*>(data), unmap};
}

}  // namespace foveal
