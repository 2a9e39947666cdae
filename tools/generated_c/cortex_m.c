/* Starts a Cortex-M under QEMU, and counts a run's instructions and its stack. */
#include <stdlib.h>

#include "harness.h"

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)

enum { first_stack = 0x20010000, painted_words = 4096, paint = 0x5ac3e187, calibration = 1000000 };

void _start(void);

static void reset(void) {
  COPROCESSOR_ACCESS |= 0xfu << 20;
  _start();
}

static void fault(void) { _Exit(EXIT_FAILURE); }

__attribute__((used, section(".vectors"))) static void (*const vectors[])(void) = {
    (void (*)(void))first_stack, reset, fault, fault};

/* With -icount, QEMU's clock advances by a fixed step for each instruction. */
static uint32_t ticks_of_known_loop(void) {
  uint32_t trips = calibration / 2;
  const uint32_t start = TIMER_VALUE;
  __asm__ volatile("1: subs %0, #1\n bne 1b" : "+l"(trips) : : "cc", "memory");
  return start - TIMER_VALUE;
}

int measured_run(const struct model* model, void* arena, void** arrays, struct cost* cost) {
  TIMER_RELOAD = TIMER_VALUE = UINT32_MAX;
  TIMER_CONTROL = 1;
  const uint32_t known_ticks = ticks_of_known_loop();

  volatile uint32_t* top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (int i = 1; i <= painted_words; ++i) top[-i] = paint;
  const uint32_t start = TIMER_VALUE;
  const int status = model->run(arena, arrays);
  const uint32_t ticks = start - TIMER_VALUE;
  int used = painted_words;
  while (used > 0 && top[-used] == paint) --used;

  cost->instructions = (unsigned long)((uint64_t)ticks * calibration / known_ticks);
  cost->stack_bytes = 4ul * (unsigned long)used;
  return status;
}
