#include "core/float_mode.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace foveal {
namespace {

// <cfenv> has no word for flushing, and on x86 it is slow for the sake of the x87 unit.
#if defined(__x86_64__)

constexpr uint64_t standard = _MM_MASK_MASK;
constexpr uint64_t flushing = standard | 0x8040;
constexpr uint64_t status_bits = _MM_EXCEPT_MASK;

uint64_t read_state() { return _mm_getcsr(); }
void write_state(uint64_t state) { _mm_setcsr(static_cast<unsigned>(state)); }

#elif defined(__aarch64__)

// The control register is the low half, and the status register the high half.
constexpr uint64_t standard = 0;
constexpr uint64_t flushing = 1 << 24;
constexpr uint64_t status_bits = ~uint64_t{0xffffffff};

uint64_t read_state() {
  uint64_t control = 0;
  uint64_t status = 0;
  asm volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(control), "=r"(status));
  return control | status << 32;
}

void write_state(uint64_t state) {
  asm volatile("msr fpcr, %0\n msr fpsr, %1" : : "r"(state & 0xffffffff), "r"(state >> 32));
}

#else
#error "Foveal needs x86-64 or 64-bit Arm"
#endif

}  // namespace

// Writing the state is slow, and within another such scope it is seldom needed.
FloatMode::FloatMode() : saved_(read_state()) {
  if ((saved_ & ~status_bits) != standard) write_state(standard);
}

FloatMode::~FloatMode() {
  if (read_state() != saved_) write_state(saved_);
}

void FloatMode::set(bool flush) {
  flushes_ = flush;
  write_state(flush ? flushing : standard);
}

}  // namespace foveal
