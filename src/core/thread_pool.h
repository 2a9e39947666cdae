#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace foveal {

/// The thread count of models that name none. It starts as `available_cpus()`.
int default_threads();
void set_default_threads(int threads);

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end > begin ? end - begin : 0; }

  /// An empty range that any other extends.
  static constexpr Range none() { return {INT64_MAX, 0}; }
  Range hull(Range other) const {
    return other.size() == 0 ? *this
                             : Range{std::min(begin, other.begin), std::max(end, other.end)};
  }
};

/// One of `count` equal parts of a job.
struct Share {
  int index = 0;
  int count = 1;

  Range of(int64_t total) const { return {total * index / count, total * (index + 1) / count}; }
};

/// A small lambda, held by value so that another core gets all of it in one cache line.
class ShareTask {
 public:
  ShareTask() = default;
  template <class Lambda>
  ShareTask(const Lambda& lambda)
      : call_([](const void* captures, Share share) {
          (*static_cast<const Lambda*>(captures))(share);
        }) {
    static_assert(std::is_trivially_copyable_v<Lambda> && sizeof lambda <= sizeof captures_);
    std::memcpy(captures_.data(), &lambda, sizeof lambda);
  }

  void operator()(Share share) const { call_(captures_.data(), share); }

 private:
  void (*call_)(const void*, Share) = nullptr;
  alignas(void*) std::array<std::byte, 4 * sizeof(void*)> captures_{};
};

/// Calls `task` once for each of `count` shares, on the process's one pool, and rethrows what any
/// of them throws. Share i runs on the same thread from call to call when that thread is ready;
/// otherwise, or when the pool is busy, the caller runs it. Results never depend on which.
void parallel_for(int count, const ShareTask& task);

}  // namespace foveal
