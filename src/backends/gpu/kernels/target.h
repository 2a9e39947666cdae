#pragma once

#include <cstdint>
#include <string>

#include "backends/backend.h"
#include "backends/loops/spelling.h"
#include "foveal/backend.h"

namespace foveal::gpu {

/// What kernels are written for.
struct Target {
  Target(const foveal_device_traits& traits, Precision precision);

  /// So many threads keep the whole device busy.
  int64_t busy_threads() const { return 1024 * units; }

  /// Numbers and functions, with the helpers that kernels call beyond those of the loop printer.
  loops::Spelling spelling() const;
  /// The macros that hide which language it is.
  std::string prelude() const;

  foveal_kernel_language language;
  /// False if it takes named operations only.
  bool has_kernels;
  bool has_float64;
  bool is_fast;
  bool uses_tensor_cores;
  int64_t units;
  int threads;  ///< In a group, at most. A power of two.
  int64_t shared_bytes;
};

}  // namespace foveal::gpu
