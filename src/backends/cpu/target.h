#pragma once

#include <cstdint>
#include <string_view>

namespace foveal::cpu {

#if defined(__aarch64__)
inline constexpr bool is_arm = true;
#else
inline constexpr bool is_arm = false;
#endif

/// The baseline is SSSE3 on x86, and NEON on Arm, which has no other.
enum class InstructionSet : uint8_t { baseline, avx2, avx512 };

/// What kernel choice needs to know about this CPU.
struct Target {
  InstructionSet instruction_set;
  int64_t lanes;  ///< Floats in a vector.
  int64_t l2_bytes;
  /// Additions run on pipes of their own, and there are registers enough to keep those busy.
  bool has_spare_adders;
  /// VNNI for vectors of this width, or Arm's dot product. Without VNNI, kernels for integers use
  /// AVX2 at most.
  bool has_byte_dots;

  /// Whether int16 products run at twice the rate of float32 ones.
  bool has_quick_halves() const {
    return instruction_set == InstructionSet::avx2 || (has_byte_dots && !is_arm);
  }
  int64_t dot_lanes() const { return lanes == 16 && !has_byte_dots ? 8 : lanes; }
};

/// For the cost models: what it takes to read a byte that another core wrote, and for that core to
/// get it back.
inline constexpr double shared_byte_cycles = 0.25;

/// The best instruction set of this CPU, or the lower one that FOVEAL_CPU_TARGET names.
const Target& target();
std::string_view target_name();
/// Without the hardware, Highway's float16 has no infinity and does not round to nearest.
constexpr bool has_float16_casts(int64_t lanes) { return is_arm || lanes >= 8; }
inline bool has_float16_casts() { return has_float16_casts(target().lanes); }

}  // namespace foveal::cpu
