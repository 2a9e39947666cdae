#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/hash.h"

namespace foveal::cpu {

/// Blocks of packed weights on disk, one to a file, which processes map and so share. A file is the
/// block followed by a checksum of it and of its name. The name covers the caller's key, this very
/// build of the library and the CPU target, so a stale file is never even looked at.
class WeightCache {
 public:
  /// Makes the folder if there is none.
  WeightCache(std::string folder, int threads);

  /// Null if the block is not there, or not whole.
  std::shared_ptr<std::byte> load(Fingerprint key, int64_t bytes) const;
  void store(Fingerprint key, std::span<const std::byte> block) const;

 private:
  std::string path_of(Fingerprint key) const;
  Fingerprint checksum(Fingerprint key, std::span<const std::byte> block) const;

  std::string folder_;
  int threads_;
};

}  // namespace foveal::cpu
