#include "backends/c/sweep.h"

#include <algorithm>

#include "ops/composites.h"

namespace foveal::c {
namespace {

/// The first and the last pixel of the input between which all lie that `pixel` reads.
std::pair<int64_t, int64_t> reach_of(const Sweep& sweep, int64_t pixel) {
  if (sweep.window.empty()) return {pixel, pixel};
  const Dims at = unravel(pixel, sweep.pixel_shape);
  int64_t first = at[0], last = at[0];
  for (int axis = 1; const WindowAxis& along : sweep.window) {
    const int64_t extent = sweep.input[axis];
    const int64_t start = at[axis++] * along.stride - along.pad_low;
    const auto source = [&](int64_t spread) {
      return std::clamp<int64_t>(spread / along.input_dilation, 0, extent - 1);
    };
    first = first * extent + source(start);
    last = last * extent + source(start + along.span() - 1);
  }
  return {first, last};
}

void print_taps(const Sweep& sweep, loops::Code& code, Indices at, Indices tap,
                FunctionRef<void(const Indices&, const Indices&)> body) {
  if (tap.size() == sweep.window.size()) return body(at, tap);
  const WindowAxis& along = sweep.window[tap.size()];
  const auto axis = static_cast<int>(tap.size()) + 1;
  const int64_t extent = sweep.input[axis];
  code.loop("k", along.size, [&](const Index& index) {
    const Index spread = at[axis] * along.stride + index * along.dilation - along.pad_low;
    const std::string condition = loops::lies_within(spread, extent, along.input_dilation);
    tap.push_back(index);
    if (condition.empty()) {
      at[axis] = spread;
      return print_taps(sweep, code, at, tap, body);
    }
    code.block(fmt::format("if ({})", condition), [&] {
      at[axis] =
          code.define("j", spread, 0, (extent - 1) * along.input_dilation) / along.input_dilation;
      print_taps(sweep, code, at, tap, body);
    });
  });
}

}  // namespace

Sweep::Sweep(const Program& program, Id product)
    : input(program[program[product].operands[0]].type.shape),
      pixel_shape(program[product].type.shape.slice(0, input.size() - 1)),
      filters(program[product].type.shape.back()) {
  if (const auto* conv = program[product].as<prim::Conv>()) {
    window = conv->window;
    groups = conv->groups;
  } else if (const auto* pool = program[product].as_composite<ops::Pool>()) {
    window = pool->window;
    groups = filters;
    pools_by = pool->fn;
  }
  taps = window_shape(window);
}

bool Sweep::has_gaps() const {
  return std::ranges::any_of(window, [](const WindowAxis& along) {
    return along.pad_low > 0 || along.pad_high > 0 || along.input_dilation > 1;
  });
}

void Sweep::for_each_tap(loops::Code& code, const Index& pixel,
                         FunctionRef<void(const Indices&, const Indices&)> body) const {
  print_taps(*this, code, loops::unflatten(pixel, pixel_shape), {}, body);
}

void Sweep::for_each_tap(loops::Code& code, const Index& pixel, FunctionRef<void()> at_edge,
                         FunctionRef<void(const Indices&, const Indices&)> body) const {
  if (!has_gaps()) return for_each_tap(code, pixel, body);
  const auto print_edge = [&] {
    at_edge();
    for_each_tap(code, pixel, body);
  };
  Indices starts = loops::unflatten(pixel, pixel_shape);
  std::vector<std::string> conditions;
  for (int axis = 1; const WindowAxis& along : window) {
    if (along.input_dilation > 1 || along.span() > input[axis]) return print_edge();
    starts[axis] = starts[axis] * along.stride - along.pad_low;
    conditions.push_back(loops::lies_within(starts[axis], input[axis] - along.span() + 1, 1));
    ++axis;
  }
  std::erase(conditions, "");
  if (conditions.empty()) return for_each_tap(code, pixel, body);
  code.block(fmt::format("if ({})", fmt::join(conditions, " && ")), [&] {
    for (int axis = 1; axis <= taps.size(); ++axis) {
      starts[axis] = code.define("j", starts[axis], 0, input[axis] - window[axis - 1].span());
    }
    code.loops("k", taps, [&](const Indices& tap) {
      Indices at = starts;
      for (size_t i = 0; i < tap.size(); ++i) at[i + 1] = at[i + 1] + tap[i] * window[i].dilation;
      body(at, tap);
    });
  });
  code.block("else", print_edge);
}

Overlap Sweep::overlap(int64_t input_element_bytes, int64_t result_element_bytes, int64_t tile,
                       bool reads_first) const {
  const int64_t in = channels() * input_element_bytes;
  const int64_t out = filters * result_element_bytes;
  const int64_t count = pixels();
  int64_t forwards = 0, backwards = 0;
  // While a pixel is still to be read for, all that has been written lies clear of its reach.
  for (int64_t pixel = 0; pixel < count; ++pixel) {
    const auto [first, last] = reach_of(*this, pixel);
    const int64_t begin = pixel / tile * tile;
    const int64_t end = std::min(begin + tile, count);
    forwards = std::max(forwards, (reads_first ? begin : end) * out - first * in);
    if (!reads_first || end < count)
      backwards = std::max(backwards, (last + 1) * in - (reads_first ? end : begin) * out);
  }
  return {forwards, backwards};
}

}  // namespace foveal::c
