#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "core/dims.h"

/// Limits on input, set above real use. docs/limits.md states them.
namespace foveal::limits {

/// One that users may move, for the whole process, between 1 and `most`.
class Adjustable {
 public:
  constexpr Adjustable(const char* name, int64_t initial, int64_t most) noexcept
      : name(name), most(most), value_(initial) {}

  operator int64_t() const { return value_.load(std::memory_order_relaxed); }
  void set(int64_t value);

  const char* const name;
  const int64_t most;

 private:
  std::atomic<int64_t> value_;
};

inline std::string to_string(const Adjustable& limit) { return std::to_string(limit); }
/// As in core/error.h, so that a limit can be formatted.
void is_in_foveal(const Adjustable& limit);

inline constinit Adjustable tensor_bytes{"tensor_bytes", int64_t{1} << 36, int64_t{1} << 40};
/// Of a graph's tensors. The axes that an operator adds while it works need only fit `Dims`.
inline constinit Adjustable rank{"rank", Dims::capacity, Dims::capacity};
/// With those of subgraphs, and with functions inlined.
inline constinit Adjustable nodes{"nodes", 1 << 20, 1 << 24};
/// Of subgraphs and function calls. The most keeps within a thread's stack.
inline constinit Adjustable nesting{"nesting", 64, 256};
/// The instructions of one lowered program, with its loops unrolled and its functions inlined.
inline constinit Adjustable steps{"steps", 1 << 21, 1 << 26};

/// Throws if there is none of that name.
Adjustable& named(std::string_view name);

inline constexpr int threads = 256;

}  // namespace foveal::limits
