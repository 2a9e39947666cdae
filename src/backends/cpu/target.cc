#include "backends/cpu/target.h"

#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/error.h"

namespace foveal::cpu {
namespace {

std::string_view forced_name() {
  const char* forced = std::getenv("FOVEAL_CPU_TARGET");
  return forced != nullptr ? forced : "";
}

/// On Arm the C library does not know it, and the least is about one core's share on most boards.
int64_t l2_size() {
  constexpr int64_t least = 256 << 10;
  constexpr int64_t most = 2 << 20;
  return std::clamp<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), least, most);
}

#if defined(__x86_64__)

constexpr std::array<std::string_view, 3> names{"baseline", "avx2", "avx512"};
/// Plain "avx2" is as on CPUs without VNNI.
constexpr std::string_view avx2_with_vnni = "avx2_vnni";

/// Highway could tell, but loading its shared library would add milliseconds to every start.
InstructionSet best_instruction_set() {
#if !defined(FOVEAL_BASELINE_ONLY)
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

InstructionSet allowed_instruction_set() {
  const std::string_view forced = forced_name();
  if (forced.empty()) return InstructionSet::avx512;
  if (forced == avx2_with_vnni) return InstructionSet::avx2;
  const auto* found = std::ranges::find(names, forced);
  require(found != names.end(),
          "FOVEAL_CPU_TARGET: expected avx512, avx2_vnni, avx2 or baseline, got '{}'", forced);
  return static_cast<InstructionSet>(found - names.begin());
}

bool has_vnni(InstructionSet set) {
  if (set == InstructionSet::avx512) return __builtin_cpu_supports("avx512vnni") != 0;
  constexpr unsigned avx_vnni = 1 << 4;
  unsigned features = 0;
  unsigned other = 0;
  __get_cpuid_count(7, 1, &features, &other, &other, &other);
  return set == InstructionSet::avx2 && forced_name() != "avx2" && (features & avx_vnni) != 0;
}

Target detect() {
  const InstructionSet set = std::min(best_instruction_set(), allowed_instruction_set());
  return {.instruction_set = set,
          .lanes = 4 << static_cast<int>(set),
          .l2_bytes = l2_size(),
          .has_spare_adders = set == InstructionSet::avx512 && __builtin_cpu_is("amd") != 0,
          .has_byte_dots = has_vnni(set)};
}

std::string_view name_of(const Target& cpu) {
  return names[static_cast<size_t>(cpu.instruction_set)];
}

#else

Target detect() {
  const std::string_view forced = forced_name();
  const bool allows_dots = forced.empty() || forced == "neon_dot";
  require(allows_dots || forced == "neon" || forced == "baseline",
          "FOVEAL_CPU_TARGET: expected neon_dot, neon or baseline, got '{}'", forced);
  return {.instruction_set = InstructionSet::baseline,
          .lanes = 4,
          .l2_bytes = l2_size(),
          .has_spare_adders = false,
          .has_byte_dots = allows_dots && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0};
}

std::string_view name_of(const Target& cpu) { return cpu.has_byte_dots ? "neon_dot" : "neon"; }

#endif

}  // namespace

const Target& target() {
  static const Target detected = detect();
  return detected;
}

std::string_view target_name() { return name_of(target()); }

}  // namespace foveal::cpu
