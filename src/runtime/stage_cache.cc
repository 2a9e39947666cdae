#include "runtime/stage_cache.h"

#include <algorithm>

namespace foveal {

std::shared_ptr<const Stage> StageCache::find(Fingerprint key) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find(entries_, key, [](const auto& entry) { return entry.first; });
  if (found == entries_.end()) return nullptr;
  std::rotate(entries_.begin(), found, found + 1);
  return entries_.front().second;
}

void StageCache::insert(Fingerprint key, std::shared_ptr<const Stage> stage) {
  const std::lock_guard lock(mutex_);
  entries_.emplace(entries_.begin(), key, std::move(stage));
  if (entries_.size() > capacity) entries_.pop_back();
}

}  // namespace foveal
