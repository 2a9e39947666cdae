#include "backends/cpu/target.h"

#include <hwy/targets.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/error.h"

namespace foveal::cpu {
namespace {

constexpr std::array<std::string_view, 3> names{"baseline", "avx2", "avx512"};

InstructionSet best_instruction_set() {
  const int64_t supported = hwy::SupportedTargets();
  if ((supported & HWY_AVX3) != 0) return InstructionSet::avx512;
  if ((supported & HWY_AVX2) != 0) return InstructionSet::avx2;
  if (HWY_ARCH_X86 && (supported & HWY_SSSE3) == 0) {
    fail(ErrorCode::unsupported, "this CPU lacks SSSE3, the least that Foveal needs on x86");
  }
  return InstructionSet::baseline;
}

InstructionSet allowed_instruction_set() {
  const char* forced = std::getenv("FOVEAL_CPU_TARGET");
  if (forced == nullptr || *forced == '\0') return InstructionSet::avx512;
  const auto* found = std::ranges::find(names, forced);
  require(found != names.end(), "FOVEAL_CPU_TARGET: expected avx512, avx2 or baseline, got '{}'",
          forced);
  return static_cast<InstructionSet>(found - names.begin());
}

bool is_amd() {
#if HWY_ARCH_X86
  return __builtin_cpu_is("amd") != 0;
#else
  return false;
#endif
}

Target detect() {
  constexpr int64_t least_l2_bytes = 256 << 10;
  constexpr int64_t most_l2_bytes = 2 << 20;
  const InstructionSet set = std::min(best_instruction_set(), allowed_instruction_set());
  return {.instruction_set = set,
          .lanes = 4 << static_cast<int>(set),
          .l2_bytes =
              std::clamp<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), least_l2_bytes, most_l2_bytes),
          .has_spare_adders = set == InstructionSet::avx512 && is_amd()};
}

}  // namespace

const Target& target() {
  static const Target detected = detect();
  return detected;
}

std::string_view target_name() { return names[static_cast<size_t>(target().instruction_set)]; }

}  // namespace foveal::cpu
