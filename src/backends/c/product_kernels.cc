#include "backends/c/kernels.h"

namespace foveal::c::kernels {
namespace {

constexpr std::string_view lanes_text = R"(/* As many floats as a register holds. */
#if defined(__GNUC__) && defined(__AVX__)
typedef float lanes __attribute__((vector_size(32)));
#elif defined(__GNUC__) && (defined(__SSE2__) || defined(__ARM_NEON))
typedef float lanes __attribute__((vector_size(16)));
#else
typedef float lanes;
#endif
)";

constexpr std::string_view multiply_floats_text =
    R"(/* Four columns by a block of filters, whose weights are [$DEPTH][16]. */
static void $NAME(const float *columns, const float *weights, int32_t filters, float *sums) {
  const int32_t width = sizeof(lanes) / sizeof(float);
  for (int32_t f = 0; f < filters; f += 2 * width) {
    lanes a0 = {0}, a1 = {0}, b0 = {0}, b1 = {0}, c0 = {0}, c1 = {0}, d0 = {0}, d1 = {0}, w0, w1;
    for (int32_t k = 0; k < $DEPTH; ++k) {
      const float a = columns[k], b = columns[k + $DEPTH];
      const float c = columns[k + 2 * $DEPTH], d = columns[k + 3 * $DEPTH];
      memcpy(&w0, &weights[16 * k + f], sizeof w0);
      memcpy(&w1, &weights[16 * k + f + width], sizeof w1);
      a0 += a * w0, a1 += a * w1, b0 += b * w0, b1 += b * w1;
      c0 += c * w0, c1 += c * w1, d0 += d * w0, d1 += d * w1;
    }
    memcpy(&sums[f], &a0, sizeof a0), memcpy(&sums[f + width], &a1, sizeof a1);
    memcpy(&sums[f + 16], &b0, sizeof b0), memcpy(&sums[f + 16 + width], &b1, sizeof b1);
    memcpy(&sums[f + 32], &c0, sizeof c0), memcpy(&sums[f + 32 + width], &c1, sizeof c1);
    memcpy(&sums[f + 48], &d0, sizeof d0), memcpy(&sums[f + 48 + width], &d1, sizeof d1);
  }
}
)";

// GCC 12 does not fold a rotation into the intrinsics that widen bytes, hence the assembly.
constexpr std::string_view dsp_text =
    R"(/* Cortex-M4, M7 and their like multiply two pairs of 16-bit numbers in one instruction. */
#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32) && !defined(__ARM_NEON) && \
    !defined(__ARM_BIG_ENDIAN)
#define HAS_DSP 1
#include <arm_acle.h>

/* Bytes 0 and 2 of a word, or 1 and 3, as a pair of 16-bit numbers; perhaps added to a pair. */
#define EVEN(word) __sxtb16(word)
#define ODD(word) __extension__({ int32_t r; __asm__("sxtb16 %0, %1, ror #8" : "=r"(r) : "r"(word)); r; })
#define ADD_PAIR(code, pair, word) \
  __extension__({ int32_t r; __asm__(code : "=r"(r) : "r"(pair), "r"(word)); r; })
#define ADD_EVEN(sign, pair, word) ADD_PAIR(sign "xtab16 %0, %1, %2", pair, word)
#define ADD_ODD(sign, pair, word) ADD_PAIR(sign "xtab16 %0, %1, %2, ror #8", pair, word)
#define TWICE(half) (int32_t)((uint16_t)(half) * 0x10001u)
#define WORD(bytes) __extension__({ int32_t r; memcpy(&r, bytes, 4); r; })
/* Keeps the compiler from loading so far ahead that it runs out of registers. */
#define IN_ORDER() __asm__ volatile("" ::: "memory")
#else
#define HAS_DSP 0
#endif
)";

constexpr std::string_view column_place_text =
    R"(/* The DSP kernels take each four elements of a column in the order 0, 2, 1, 3. */
#if HAS_DSP
#define PLACE(i) (((i) & ~3) | ((i) >> 1 & 1) | ((i) << 1 & 2))
#else
#define PLACE(i) (i)
#endif
)";

constexpr std::string_view widen_text = R"(/* Part of a column. The count is a multiple of 4. */
static inline void $NAME(const $T *restrict x, int32_t count, int32_t zero, int16_t *restrict column) {
#if HAS_DSP
  for (const $T *end = x + count; x != end; x += 4, column += 4) {
    const int32_t word = WORD(x);
    const int32_t even = ADD_EVEN("$S", TWICE(-zero), word), odd = ADD_ODD("$S", TWICE(-zero), word);
    memcpy(column, &even, 4);
    memcpy(column + 2, &odd, 4);
  }
#else
  for (int32_t i = 0; i < count; ++i) column[i] = (int16_t)(x[i] - zero);
#endif
}
)";

constexpr std::string_view multiply_integers_text =
    R"(/* Two columns by a block of filters, whose weights are [filters][$DEPTH]. */
NOT_INLINED static void $NAME(const int16_t *columns, const $T *weights, int32_t filters, int32_t *sums) {
  for (const int32_t *end = sums + filters; sums < end; sums += 2, weights += 2 * $DEPTH) {
    int32_t a0 = 0, a1 = 0, b0 = 0, b1 = 0;
$LOOP
    sums[0] = a0, sums[1] = a1, sums[16] = b0, sums[17] = b1;
  }
}
)";

constexpr std::string_view portable_tile_loop = R"(    for (int32_t k = 0; k < $DEPTH; ++k) {
      const int32_t a = columns[k], b = columns[k + $DEPTH];
      const int16_t w0 = weights[k], w1 = weights[k + $DEPTH];
      a0 += a * w0, a1 += a * w1, b0 += b * w0, b1 += b * w1;
    })";

constexpr std::string_view dsp_tile_loop = R"(#if HAS_DSP
    const int8_t *w = weights;
#pragma GCC unroll 4
    for (const int16_t *x = columns; x != columns + $DEPTH; x += 4, w += 4) {
      const int32_t w0 = WORD(w), w1 = WORD(w + $DEPTH);
      int32_t a = WORD(x), b = WORD(x + $DEPTH), pair = EVEN(w0);
      a0 = __smlad(a, pair, a0), b0 = __smlad(b, pair, b0), pair = EVEN(w1);
      a1 = __smlad(a, pair, a1), b1 = __smlad(b, pair, b1);
      IN_ORDER();
      a = WORD(x + 2), b = WORD(x + $DEPTH + 2), pair = ODD(w0);
      a0 = __smlad(a, pair, a0), b0 = __smlad(b, pair, b0), pair = ODD(w1);
      a1 = __smlad(a, pair, a1), b1 = __smlad(b, pair, b1);
      IN_ORDER();
    }
#else
$PORTABLE
#endif)";

constexpr std::string_view multiply_row_text =
    R"(/* One row by a block of filters, whose weights are [filters][$DEPTH]. */
NOT_INLINED static void $NAME(const $T *x, int32_t zero, const int8_t *weights, int32_t filters, int32_t *sums) {
  for (const int32_t *end = sums + filters; sums < end; sums += 2, weights += 2 * $DEPTH) {
    int32_t k = 0, sum0 = 0, sum1 = 0;
#if HAS_DSP
    const int8_t *w = weights;
#pragma GCC unroll 4
    for (const $T *at = x; at != x + $DEPTH / 4 * 4; at += 4, w += 4) {
      const int32_t word = WORD(at), w0 = WORD(w), w1 = WORD(w + $DEPTH);
      const int32_t even = ADD_EVEN("$S", TWICE(-zero), word), odd = ADD_ODD("$S", TWICE(-zero), word);
      sum0 = __smlad(odd, ODD(w0), __smlad(even, EVEN(w0), sum0));
      sum1 = __smlad(odd, ODD(w1), __smlad(even, EVEN(w1), sum1));
    }
    k = $DEPTH / 4 * 4;
#endif
    for (; k < $DEPTH; ++k) {
      const int16_t centred = (int16_t)(x[k] - zero), w0 = weights[k], w1 = weights[k + $DEPTH];
      sum0 += centred * w0, sum1 += centred * w1;
    }
    sums[0] = sum0, sums[1] = sum1;
  }
}
)";

constexpr std::string_view tap_text = R"(/* All channels at one place of a window. */
struct tap {
  const void *inputs;
  const int8_t *weights;
};
)";

constexpr std::string_view depthwise_text =
    R"(/* The sums over some taps, for `count` channels from `first` on. */
static inline void $NAME(const struct tap *taps, const struct tap *end, int32_t zero,
                                int32_t first, int32_t count, int32_t *restrict sums) {
  const int32_t done = HAS_DSP ? count / 4 * 4 : 0;
#if HAS_DSP
  for (int32_t c = 0; c < done; c += 4) {
    int32_t s0 = 0, s1 = 0, s2 = 0, s3 = 0;
    for (const struct tap *tap = taps; tap != end; ++tap) {
      const int32_t word = WORD((const $T *)tap->inputs + first + c), w = WORD(tap->weights + first + c);
      int32_t x = ADD_EVEN("$S", TWICE(-zero), word), pair = EVEN(w);
      s0 = __smlabb(x, pair, s0), s2 = __smlatt(x, pair, s2);
      x = ADD_ODD("$S", TWICE(-zero), word), pair = ODD(w);
      s1 = __smlabb(x, pair, s1), s3 = __smlatt(x, pair, s3);
    }
    sums[c] = s0, sums[c + 1] = s1, sums[c + 2] = s2, sums[c + 3] = s3;
  }
  if (done == count) return;
#endif
  for (int32_t c = done; c < count; ++c) sums[c] = 0;
  for (; taps != end; ++taps) {
    const $T *x = (const $T *)taps->inputs + first;
    const int8_t *w = taps->weights + first;
    for (int32_t c = done; c < count; ++c) sums[c] += (int16_t)(x[c] - zero) * (int16_t)w[c];
  }
}
)";

std::string add_integer_kernel(loops::Spelling& spelling, const std::string& name,
                               std::string_view text, DType dtype, int64_t depth = 0) {
  spelling.definitions().add("HAS_DSP", std::string(dsp_text));
  return spelling.definitions().add(
      name, loops::substitute(text, {{"$NAME", name},
                                     {"$T", loops::type_name(dtype)},
                                     {"$S", is_signed_int(dtype) ? "s" : "u"},
                                     {"$DEPTH", std::to_string(depth)}}));
}

}  // namespace

std::string multiply_floats(loops::Spelling& spelling, int64_t depth) {
  const std::string name = fmt::format("multiply_f32_{}", depth);
  spelling.definitions().add("lanes", std::string(lanes_text));
  return spelling.definitions().add(
      name, loops::substitute(multiply_floats_text,
                              {{"$NAME", name}, {"$DEPTH", std::to_string(depth)}}));
}

std::string multiply_integers(loops::Spelling& spelling, DType weights, int64_t depth) {
  const std::string text = loops::substitute(
      multiply_integers_text,
      {{"$LOOP", std::string(weights == DType::i8 ? dsp_tile_loop : portable_tile_loop)},
       {"$PORTABLE", std::string(portable_tile_loop)}});
  return add_integer_kernel(spelling,
                            fmt::format("multiply_{}_{}", loops::type_tag(weights), depth), text,
                            weights, depth);
}

std::string column_place(loops::Spelling& spelling) {
  return add_integer_kernel(spelling, "PLACE", column_place_text, DType::i8);
}

std::string widen(loops::Spelling& spelling, DType bytes) {
  return add_integer_kernel(spelling, "widen_" + loops::type_tag(bytes), widen_text, bytes);
}

std::string multiply_row(loops::Spelling& spelling, DType bytes, int64_t depth) {
  return add_integer_kernel(spelling,
                            fmt::format("multiply_row_{}_{}", loops::type_tag(bytes), depth),
                            multiply_row_text, bytes, depth);
}

std::string depthwise(loops::Spelling& spelling, DType bytes) {
  spelling.definitions().add("tap", std::string(tap_text));
  return add_integer_kernel(spelling, "depthwise_" + loops::type_tag(bytes), depthwise_text, bytes);
}

}  // namespace foveal::c::kernels
