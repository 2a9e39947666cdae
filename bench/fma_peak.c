// Prints the float32 operations a second that one core reaches with AVX2 multiply-adds.

#include <immintrin.h>
#include <stdio.h>
#include <time.h>

// Twelve independent chains hide the latency of two multiply-add units.
enum { kChains = 12, kLanes = 8, kSteps = 2000000, kTrials = 30 };

static double Now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (1e-9 * (double)time.tv_nsec);
}

// Volatile, so that the compiler can neither compute the chains nor drop them.
static volatile float factor = 0.5F;
static volatile float sink;

static void MultiplyAdd(void) {
  const __m256 scale = _mm256_set1_ps(factor);
  __m256 chains[kChains];
  for (int i = 0; i < kChains; ++i) {
    chains[i] = _mm256_set1_ps(factor);
  }
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll kChains
    for (int i = 0; i < kChains; ++i) {
      chains[i] = _mm256_fmadd_ps(scale, scale, chains[i]);
    }
  }
  for (int i = 0; i < kChains; ++i) {
    sink = _mm256_cvtss_f32(chains[i]);
  }
}

int main(void) {
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const double start = Now();
    MultiplyAdd();
    const double rate = 2.0 * kLanes * kChains * kSteps / (Now() - start);
    best = rate > best ? rate : best;
  }
  printf("%.0f\n", best);
  return 0;
}
