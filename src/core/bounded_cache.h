#pragma once

#include <list>
#include <memory>
#include <unordered_map>

#include "core/hash.h"
#include "core/mutex.h"

namespace foveal {

/// The values that were used last, up to a count and a total size. Any thread may use it.
template <class T>
class BoundedCache {
 public:
  explicit BoundedCache(size_t most_entries, int64_t most_bytes = INT64_MAX)
      : most_entries_(most_entries), most_bytes_(most_bytes) {}

  std::shared_ptr<const T> find(Fingerprint key) {
    const std::lock_guard lock(mutex_);
    const auto found = by_key_.find(key);
    if (found == by_key_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  void insert(Fingerprint key, std::shared_ptr<const T> value, int64_t bytes = 0) {
    std::list<Entry> dropped;  // They are destroyed once the lock is released.
    const std::lock_guard lock(mutex_);
    if (bytes > most_bytes_ || by_key_.contains(key)) return;
    entries_.push_front({key, std::move(value), bytes});
    bytes_ += bytes;
    by_key_.emplace(key, entries_.begin());
    while (entries_.size() > most_entries_ || bytes_ > most_bytes_) {
      dropped.splice(dropped.begin(), entries_, std::prev(entries_.end()));
      by_key_.erase(dropped.front().key);
      bytes_ -= dropped.front().bytes;
    }
  }

 private:
  struct Entry {
    Fingerprint key;
    std::shared_ptr<const T> value;
    int64_t bytes;
  };

  size_t most_entries_;
  int64_t most_bytes_;
  Mutex mutex_;
  std::list<Entry> entries_;  // Latest first.
  std::unordered_map<Fingerprint, typename std::list<Entry>::iterator> by_key_;
  int64_t bytes_ = 0;
};

}  // namespace foveal
