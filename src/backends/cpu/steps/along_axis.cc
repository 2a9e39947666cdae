#include "backends/cpu/steps/along_axis.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "backends/cpu/kernels/integers.h"
#include "backends/cpu/kernels/pointwise.h"
#include "backends/cpu/kernels/rows.h"

namespace foveal::cpu {
namespace {

/// Part of a dense [outer, extent, inner] array: one index of the first axis, and some of the last.
struct Lines {
  const std::byte* input;
  std::byte* output;
  int64_t extent;
  int64_t inner;
  int64_t count;
  std::byte* scratch;
};

/// Divides the work by the outer axis, or else by the inner one, and calls `body` on each part.
class AlongAxisKernel final : public Kernel {
 public:
  AlongAxisKernel(Traits traits, const Type& input, const Type& output, Range axes,
                  std::function<void(const Lines&)> body)
      : outer_(input.shape.slice(0, static_cast<int>(axes.begin)).product()),
        inner_(input.shape.slice(static_cast<int>(axes.end), input.shape.size()).product()),
        extent_(input.size() / outer_ / inner_),
        input_bytes_(input.bytes() / outer_),
        output_bytes_(output.bytes() / outer_),
        input_element_(size_of(input.dtype)),
        output_element_(size_of(output.dtype)),
        body_(std::move(body)) {
    traits_ = traits;
  }

  void run(const Work& work) const override {
    const bool by_inner = outer_ < work.share.count;
    const Range outer = by_inner ? Range{0, outer_} : work.part(outer_);
    const Range inner = by_inner ? work.part(inner_) : Range{0, inner_};
    for (int64_t i = outer.begin; i < outer.end && inner.size() > 0; ++i) {
      body_({work.operand<std::byte>(0) + i * input_bytes_ + inner.begin * input_element_,
             work.operand<std::byte>(1) + i * output_bytes_ + inner.begin * output_element_,
             extent_, inner_, inner.size(), work.scratch});
    }
  }

 private:
  int64_t outer_, inner_, extent_;
  int64_t input_bytes_, output_bytes_;  // For each outer index.
  int64_t input_element_, output_element_;
  std::function<void(const Lines&)> body_;
};

void add_along(Builder& builder, Id id, Range axes, double cycles_per_element,
               int64_t scratch_bytes, std::function<void(const Lines&)> body) {
  const Instruction& instruction = builder.program()[id];
  const Type& input = builder.program()[instruction.operands[0]].type;
  const Kernel::Traits traits{.name = instruction.name(),
                              .cycles = cycles_per_element * static_cast<double>(input.size()),
                              .scratch_bytes = scratch_bytes};
  const Place x = builder.dense(instruction.operands[0]);
  builder.add(
      std::make_unique<AlongAxisKernel>(traits, input, instruction.type, axes, std::move(body)),
      {x}, {builder.dense_result(id)});
}

void combine(ScalarLoop loop, const void* a, const void* b, void* result, int64_t count) {
  loop(std::array{a, b}.data(), result, count);
}

/// Candidates pile up in scratch memory, and whenever it is full only the best k stay; the worst
/// of those then turns most later elements away with one comparison.
template <class T, bool largest>
void select_top(const Lines& lines, int64_t k, int64_t room) {
  struct Candidate {
    T value;
    int64_t index;
  };
  const auto beats = [](T a, T b) {
    if constexpr (!largest) std::swap(a, b);
    return a > b || (std::isnan(a) && !std::isnan(b));
  };
  const auto comes_first = [&](const Candidate& a, const Candidate& b) {
    return beats(a.value, b.value) || (!beats(b.value, a.value) && a.index < b.index);
  };
  auto* best = reinterpret_cast<Candidate*>(lines.scratch);
  for (int64_t line = 0; line < lines.count; ++line) {
    const T* values = reinterpret_cast<const T*>(lines.input) + line;
    int64_t held = 0;
    const auto keep_best = [&] {
      std::nth_element(best, best + k - 1, best + held, comes_first);
      held = k;
    };
    int64_t i = 0;
    for (; i < room; ++i) best[held++] = {values[i * lines.inner], i};
    while (i < lines.extent) {
      keep_best();
      for (const T bar = best[k - 1].value; i < lines.extent && held < room; ++i) {
        if (beats(values[i * lines.inner], bar)) best[held++] = {values[i * lines.inner], i};
      }
    }
    if (held > k) keep_best();
    std::sort(best, best + k, comes_first);
    for (i = 0; i < k; ++i)
      reinterpret_cast<int64_t*>(lines.output)[i * lines.inner + line] = best[i].index;
  }
}

/// Along a contiguous line each step needs the one before, so a call for each would be all
/// overhead.
template <class T>
void scan_line(const Lines& lines, bool multiplies) {
  // Integers go through an unsigned type, where overflow wraps.
  using Sum = std::conditional_t<std::is_floating_point_v<T>, T, uint64_t>;
  const auto* x = reinterpret_cast<const T*>(lines.input);
  auto* y = reinterpret_cast<T*>(lines.output);
  auto total = static_cast<Sum>(+x[0]);
  y[0] = x[0];
  for (int64_t i = 1; i < lines.extent; ++i) {
    const auto term = static_cast<Sum>(+x[i]);
    total = multiplies ? total * term : total + term;
    y[i] = static_cast<T>(total);
  }
}

}  // namespace

void add_top_k(Builder& builder, Id id) {
  const Instruction& instruction = builder.program()[id];
  const auto [axis, largest] = *instruction.as<prim::TopK>();
  const Type& input = builder.program()[instruction.operands[0]].type;
  const int64_t k = instruction.type.shape[axis];
  if (k == 1 && input.dtype == DType::f32 && input.shape[axis] <= INT32_MAX) {
    add_along(builder, id, {axis, axis + 1}, 0.2, 0, [largest = largest](const Lines& lines) {
      find_best(reinterpret_cast<const float*>(lines.input), lines.extent, lines.inner, lines.count,
                largest, reinterpret_cast<int64_t*>(lines.output));
    });
    return;
  }
  const bool is_last = input.shape.slice(axis + 1, input.shape.size()).product() == 1;
  if (is_last && k <= most_shortlisted && input.dtype == DType::f32 &&
      input.shape[axis] <= INT32_MAX) {
    add_along(builder, id, {axis, axis + 1}, 0.5, input.shape[axis] * size_of(DType::i64),
              [k, largest = largest](const Lines& lines) {
                find_few_best({reinterpret_cast<const float*>(lines.input), size_t(lines.extent)},
                              largest, {reinterpret_cast<int64_t*>(lines.output), size_t(k)},
                              reinterpret_cast<int64_t*>(lines.scratch));
              });
    return;
  }
  if (is_last && k == 1 && input.dtype == DType::u8) {
    const RowsReducer extreme = integer_reducer(largest ? ScalarFn::max : ScalarFn::min, DType::u8);
    add_along(builder, id, {axis, axis + 1}, 0.05, 0, [extreme](const Lines& lines) {
      uint8_t best = 0;
      extreme(lines.input, &best, 1, lines.extent);
      *reinterpret_cast<int64_t*>(lines.output) =
          static_cast<const std::byte*>(std::memchr(lines.input, best, lines.extent)) - lines.input;
    });
    return;
  }
  const int64_t room = std::min(2 * k + 8, input.shape[axis]);
  const auto select = visit_native(input.dtype, [largest = largest]<class T>(T) {
    return largest ? select_top<T, true> : select_top<T, false>;
  });
  add_along(builder, id, {axis, axis + 1}, 3, room * 2 * size_of(DType::i64),
            [=](const Lines& lines) { select(lines, k, room); });
}

void add_cumulative(Builder& builder, Id id) {
  const Instruction& instruction = builder.program()[id];
  const prim::Cumulative cumulative = *instruction.as<prim::Cumulative>();
  const ScalarLoop loop = tuned_loop(cumulative.fn, instruction.type.dtype);
  const auto scan = visit_native(instruction.type.dtype, []<class T>(T) { return scan_line<T>; });
  const int64_t bytes = size_of(instruction.type.dtype);
  add_along(builder, id, {cumulative.axis, cumulative.axis + 1}, 1, 0,
            [=, fn = cumulative.fn](const Lines& lines) {
              if (lines.inner == 1 && (fn == ScalarFn::add || fn == ScalarFn::mul))
                return scan(lines, fn == ScalarFn::mul);
              const int64_t row = lines.inner * bytes;
              std::memcpy(lines.output, lines.input, lines.count * bytes);
              for (int64_t at = row; at < lines.extent * row; at += row) {
                combine(loop, lines.output + at - row, lines.input + at, lines.output + at,
                        lines.count);
              }
            });
}

}  // namespace foveal::cpu
