#include "backends/cpu/target.h"

#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/error.h"

namespace foveal::cpu {
namespace {

constexpr std::array<std::string_view, 3> names{"baseline", "avx2", "avx512"};

/// Highway could tell, but loading its shared library would add milliseconds to every start.
InstructionSet best_instruction_set() {
#if defined(__x86_64__) && !defined(FOVEAL_BASELINE_ONLY)
  if (!__builtin_cpu_supports("ssse3"))
    fail(ErrorCode::unsupported, "this CPU lacks SSSE3, the least that Foveal needs on x86");
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("f16c")) {
    const bool has_avx512 = __builtin_cpu_supports("avx512vl") &&
                            __builtin_cpu_supports("avx512dq") &&
                            __builtin_cpu_supports("avx512bw");
    return has_avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
  }
#endif
  return InstructionSet::baseline;
}

/// Plain "avx2" is as on CPUs without VNNI.
constexpr std::string_view avx2_with_vnni = "avx2_vnni";

std::string_view forced_name() {
  const char* forced = std::getenv("FOVEAL_CPU_TARGET");
  return forced != nullptr ? forced : "";
}

InstructionSet allowed_instruction_set() {
  const std::string_view forced = forced_name();
  if (forced.empty()) return InstructionSet::avx512;
  if (forced == avx2_with_vnni) return InstructionSet::avx2;
  const auto* found = std::ranges::find(names, forced);
  require(found != names.end(),
          "FOVEAL_CPU_TARGET: expected avx512, avx2_vnni, avx2 or baseline, got '{}'", forced);
  return static_cast<InstructionSet>(found - names.begin());
}

bool is_amd() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd") != 0;
#else
  return false;
#endif
}

bool has_vnni([[maybe_unused]] InstructionSet set) {
#if defined(__x86_64__)
  if (set == InstructionSet::avx512) return __builtin_cpu_supports("avx512vnni") != 0;
  constexpr unsigned avx_vnni = 1 << 4;
  unsigned features = 0;
  unsigned other = 0;
  __get_cpuid_count(7, 1, &features, &other, &other, &other);
  return set == InstructionSet::avx2 && forced_name() != "avx2" && (features & avx_vnni) != 0;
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
          .has_spare_adders = set == InstructionSet::avx512 && is_amd(),
          .has_byte_dots = has_vnni(set)};
}

}  // namespace

const Target& target() {
  static const Target detected = detect();
  return detected;
}

std::string_view target_name() { return names[static_cast<size_t>(target().instruction_set)]; }

}  // namespace foveal::cpu
