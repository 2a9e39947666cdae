#include "backends/c/kernels.h"

namespace foveal::c::kernels {
namespace {

constexpr std::string_view top_k_text = R"(/* Whether element i ranks after element j. */
static inline int $NAME_after(const $T *x, int32_t step, int64_t i, int64_t j) {
  const $T a = x[(int32_t)i * step], b = x[(int32_t)j * step];
  const int above = $A_ABOVE_B, below = $B_ABOVE_A;
  return above || below ? $WORSE : i > j;
}

/* Puts `index` at `at` in a heap that has its worst on top, and lets it sink. */
static void $NAME_sink(const $T *x, int32_t step, int64_t *heap, int32_t size, int32_t at, int64_t index) {
  for (int32_t child; (child = 2 * at + 1) < size; at = child) {
    child += child + 1 < size && $NAME_after(x, step, heap[(child + 1) * step], heap[child * step]);
    if (!$NAME_after(x, step, heap[child * step], index)) break;
    heap[at * step] = heap[child * step];
  }
  heap[at * step] = index;
}

/* The indices of the best k of `count` elements, best first. Both lie `step` apart. */
static void $NAME(const $T *x, int32_t count, int32_t step, int64_t *best, int32_t k) {
  for (int32_t i = k - 1; i >= 0; --i) $NAME_sink(x, step, best, k, i, i);
  for (int32_t i = k; i < count; ++i) {
    if ($NAME_after(x, step, best[0], i)) $NAME_sink(x, step, best, k, 0, i);
  }
  while (--k > 0) {
    const int64_t last = best[k * step];
    best[k * step] = best[0];
    $NAME_sink(x, step, best, k, 0, last);
  }
}
)";

constexpr std::string_view fft_text =
    R"(/* Stockham's transform of n complex numbers, one prime factor at a time, by the n-th roots of 1. */
static void $NAME(const $T *x, $T *y, $T *spare, const $T *roots, int32_t n) {
  for (int32_t done = 1, radix = 2; done < n; done *= radix) {
    while (n / done % radix != 0) ++radix;
    $T *to = x == y ? spare : y;
    const int32_t rest = n / done / radix;
    for (int32_t k = 0; k < done * radix; ++k) {
      for (int32_t j = 0; j < rest; ++j) {
        const $T *term = &x[2 * (k % done * radix * rest + j)];
        $T real = term[0], imaginary = term[1];
        for (int32_t r = 1, turn = 0; r < radix; ++r) {
          term += 2 * rest;
          turn += k * rest;
          if (turn >= n) turn -= n;
          real += term[0] * roots[2 * turn] - term[1] * roots[2 * turn + 1];
          imaginary += term[0] * roots[2 * turn + 1] + term[1] * roots[2 * turn];
        }
        to[2 * (k * rest + j)] = real;
        to[2 * (k * rest + j) + 1] = imaginary;
      }
    }
    x = to;
  }
  if (x != y) memcpy(y, x, 2 * sizeof *y * (size_t)n);
}
)";

constexpr std::string_view next_box_text =
    R"(/* The best box that is still open, or -1. Closes it, and those that overlap it by more than `iou`. */
static int32_t next_box(const float *boxes, const float *scores, int32_t count, float iou, uint8_t *open) {
  int32_t best = -1;
  for (int32_t i = 0; i < count; ++i) {
    if (open[i] && (best < 0 || scores[i] > scores[best])) best = i;
  }
  if (best < 0) return best;
  open[best] = 0;
  for (int32_t i = 0; i < count; ++i) {
    if (!open[i]) continue;
    const float *a = &boxes[4 * i], *b = &boxes[4 * best];
    const float height = (b[2] < a[2] ? b[2] : a[2]) - (a[0] < b[0] ? b[0] : a[0]);
    const float width = (b[3] < a[3] ? b[3] : a[3]) - (a[1] < b[1] ? b[1] : a[1]);
    const float both = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
    if (height > 0 && width > 0 && height * width / (both - height * width) > iou) open[i] = 0;
  }
  return best;
}
)";

constexpr std::string_view suppress_boxes_text =
    R"(/* Writes rows of (batch, class, box), and gives their number. */
static int32_t suppress_boxes(const float *boxes, const float *scores, int32_t batch, int32_t classes, int32_t count,
                              int64_t most, float iou, float threshold, uint8_t *open, int64_t *rows) {
  int32_t found = 0;
  for (int32_t list = 0; list < batch * classes; ++list, scores += count) {
    for (int32_t i = 0; i < count; ++i) open[i] = scores[i] > threshold;
    for (int32_t kept = 0; kept < most; ++kept, ++found) {
      const int32_t box = next_box(&boxes[list / classes * count * 4], scores, count, iou, open);
      if (box < 0) break;
      *rows++ = list / classes;
      *rows++ = list % classes;
      *rows++ = box;
    }
  }
  return found;
}
)";

constexpr std::string_view select_detections_text =
    R"(/* With labels, suppresses by the first list of scores, and gives each box once for each list.
 * Without, each list is a class, and the best of all are kept. Gives the number of detections. */
static int32_t select_detections(const float *boxes, const float *scores, const int64_t *labels, int32_t lists,
                                 int32_t count, int32_t most, int32_t room, float iou, float threshold,
                                 uint8_t *open, float *corners, int32_t *classes, float *best) {
  int32_t found = 0;
  for (int32_t list = 0; list < (labels ? 1 : lists); ++list) {
    for (int32_t i = 0; i < count; ++i) open[i] = scores[list * count + i] > threshold;
    for (int32_t kept = 0; kept < most; ++kept) {
      const int32_t box = next_box(boxes, &scores[list * count], count, iou, open);
      if (box < 0) break;
      for (int32_t row = list; row < (labels ? lists : list + 1); ++row) {
        const float score = scores[row * count + box];
        int32_t at = found;
        while (!labels && at > 0 && best[at - 1] < score) --at;
        if (at == room) continue;
        if (found < room) ++found;
        for (int32_t i = found - 1; i > at; --i) {
          memcpy(&corners[4 * i], &corners[4 * i - 4], 4 * sizeof *corners);
          classes[i] = classes[i - 1];
          best[i] = best[i - 1];
        }
        memcpy(&corners[4 * at], &boxes[4 * box], 4 * sizeof *corners);
        classes[at] = labels ? (int32_t)labels[row * count + box] : row;
        best[at] = score;
      }
    }
  }
  return found;
}
)";

}  // namespace

std::string top_k(loops::Spelling& spelling, DType dtype, bool largest) {
  const std::string name =
      fmt::format("{}_{}", largest ? "largest" : "smallest", loops::type_tag(dtype));
  // NaN counts as the largest.
  const auto above = [&](char a, char b) {
    return fmt::format("{} > {}", a, b) +
           (is_float(dtype) ? fmt::format(" || ({0} != {0} && {1} == {1})", a, b) : "");
  };
  return spelling.definitions().add(
      name, loops::substitute(top_k_text, {{"$NAME", name},
                                           {"$T", loops::type_name(dtype)},
                                           {"$A_ABOVE_B", above('a', 'b')},
                                           {"$B_ABOVE_A", above('b', 'a')},
                                           {"$WORSE", largest ? "below" : "above"}}));
}

std::string fft(loops::Spelling& spelling, DType dtype) {
  const std::string name = "fft_" + loops::type_tag(dtype);
  return spelling.definitions().add(
      name, loops::substitute(fft_text, {{"$NAME", name}, {"$T", loops::type_name(dtype)}}));
}

std::string suppress_boxes(loops::Spelling& spelling) {
  spelling.definitions().add("next_box", std::string(next_box_text));
  return spelling.definitions().add("suppress_boxes", std::string(suppress_boxes_text));
}

std::string select_detections(loops::Spelling& spelling) {
  spelling.definitions().add("next_box", std::string(next_box_text));
  return spelling.definitions().add("select_detections", std::string(select_detections_text));
}

}  // namespace foveal::c::kernels
