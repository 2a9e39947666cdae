#pragma once

#include <cstdint>

#include "core/function_ref.h"

namespace foveal {

/// The thread count of models that name none. It starts as `available_cpus()`.
int default_threads();
void set_default_threads(int threads);

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end > begin ? end - begin : 0; }
};

/// One of `count` equal parts of a job.
struct Share {
  int index = 0;
  int count = 1;

  Range of(int64_t total) const { return {total * index / count, total * (index + 1) / count}; }
};

/// Calls `task` once for each of `count` shares, on the process's one pool, and rethrows what any
/// of them throws. Share i runs on the same thread from call to call when that thread is ready;
/// otherwise, or when the pool is busy, the caller runs it. Results never depend on which.
void parallel_for(int count, FunctionRef<void(Share)> task);

}  // namespace foveal
