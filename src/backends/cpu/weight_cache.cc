#include "backends/cpu/weight_cache.h"

#include <link.h>

#include <cstring>
#include <filesystem>

#include "backends/cpu/target.h"
#include "core/arithmetic.h"
#include "core/atomic_file.h"
#include "core/mapped_file.h"
#include "core/thread_pool.h"

namespace foveal::cpu {
namespace {

/// The notes of the binary that holds this code, among which the linker puts a hash of it all.
Fingerprint find_build() {
  const auto visit = [](dl_phdr_info* binary, size_t /*size*/, void* result) {
    const auto here = reinterpret_cast<uintptr_t>(&find_build) - binary->dlpi_addr;
    Hasher notes;
    bool holds_this = false;
    for (const auto& segment : std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
      holds_this |= segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
      if (segment.p_type != PT_NOTE) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      notes.bytes(reinterpret_cast<const void*>(binary->dlpi_addr + segment.p_vaddr),
                  segment.p_memsz);
    }
    *static_cast<Fingerprint*>(result) = notes.result();
    return holds_this ? 1 : 0;
  };
  Fingerprint build = 0;
  dl_iterate_phdr(visit, &build);
  return build;
}

}  // namespace

WeightCache::WeightCache(std::string folder, int threads)
    : folder_(std::move(folder)), threads_(threads) {
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error)
    fail(ErrorCode::io, "cannot use {} for the weight cache: {}", folder_, error.message());
  folder_ = std::filesystem::absolute(folder_);
}

std::shared_ptr<std::byte> WeightCache::load(Fingerprint key, int64_t bytes) const {
  try {
    const auto file = std::make_shared<MappedFile>(path_of(key));
    const std::span<const std::byte> whole = file->bytes();
    if (whole.size() != bytes + sizeof(Fingerprint)) return nullptr;
    const Fingerprint expected = checksum(key, whole.first(bytes));
    if (std::memcmp(&expected, &whole[bytes], sizeof expected) != 0) return nullptr;
    return {file, const_cast<std::byte*>(whole.data())};
  } catch (const Error&) {
    return nullptr;
  }
}

void WeightCache::store(Fingerprint key, std::span<const std::byte> block) const {
  const Fingerprint sum = checksum(key, block);
  write_atomically(path_of(key), {block, std::as_bytes(std::span(&sum, 1))});
}

std::string WeightCache::path_of(Fingerprint key) const {
  static const Fingerprint build = find_build();
  return fmt::format("{}/{:016x}.weights", folder_, fingerprint_of(key, build, target_name()));
}

Fingerprint WeightCache::checksum(Fingerprint key, std::span<const std::byte> block) const {
  constexpr int64_t piece_bytes = 1 << 20;
  std::vector<Fingerprint> pieces(ceil_div(std::ssize(block), piece_bytes));
  parallel_for(std::min(threads_, static_cast<int>(pieces.size())), [&](Share share) {
    const Range mine = share.of(std::ssize(pieces));
    for (int64_t i = mine.begin; i < mine.end; ++i) {
      const auto rest = block.subspan(i * piece_bytes);
      pieces[i] = Hasher().bytes(rest.data(), std::min<size_t>(rest.size(), piece_bytes)).result();
    }
  });
  return fingerprint_of(std::filesystem::path(path_of(key)).filename().native(), pieces);
}

}  // namespace foveal::cpu
