#include "ops/recurrent.h"

#include <algorithm>

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// What one direction of a layer works with.
struct Pass {
  int64_t index;
  Value weights;     ///< [H, G * H], for the state.
  Value state_bias;  ///< [G * H] or none: the part that could not join the input's bias.
  std::span<const Activation> activations;
  std::optional<double> bound;

  Value activate(int which, Value sum) const {
    return activations[which](bound ? clip(sum, -*bound, *bound) : sum);
  }
};

struct Cell {
  int64_t gates;
  std::vector<Activation> usual_activations;
  std::vector<Value> initial;  ///< Each [D, B, H] or none, h first.
  /// From the input's share of the gates, [B, G * H], and the state, to the next state.
  std::function<std::vector<Value>(const Pass&, Value, std::span<const Value>)> step;
  bool keeps_last_state_bias = false;
};

Value of_direction(Value x, int64_t index) { return take(widen(x), 0, index); }

Value zoned_out(Value next, Value old, double share) {
  return share == 0 ? next : next + (old - next) * share;
}

void check(Value x, const Recurrence& layer, const Cell& cell, int64_t directions) {
  require_rank(x, "the input", 3);
  require_rank(layer.recurrent_weights, "the recurrent weights", 3);
  const int64_t hidden = layer.recurrent_weights.dim(2);
  const int64_t width = checked_mul(cell.gates, hidden);
  require_shape(layer.recurrent_weights, "the recurrent weights", {directions, width, hidden});
  require_shape(layer.input_weights, "the input weights", {directions, width, x.dim(2)});
  require_shape(layer.bias, "the bias", {directions, checked_mul(2, width)});
  require_shape(layer.lengths, "the sequence lengths", {x.dim(1)});
  for (const Value state : cell.initial) {
    require_shape(state, "the initial state", {directions, x.dim(1), hidden});
  }
  const size_t activations = directions * cell.usual_activations.size();
  require(layer.activations.empty() || layer.activations.size() >= activations,
          "expected {} activations, got {}", activations, layer.activations.size());
}

/// The lengths as int64 [B, 1]; no value if every sequence is known to be whole.
Value lengths_to_mask(Value lengths, int64_t steps) {
  if (!lengths) return {};
  const auto is_whole = [&](int64_t length) { return length == steps; };
  if (lengths.is_constant() && std::ranges::all_of(lengths.fetch().to_ints(), is_whole)) return {};
  return unsqueeze(cast(lengths, DType::i64), {1});
}

/// Gives the emitted h as [T, B, H], and then the last state.
std::vector<Value> run_pass(Value x, const Recurrence& layer, const Cell& cell, Pass pass,
                            bool is_reverse) {
  const int64_t hidden = pass.weights.dim(0);
  const int64_t width = pass.weights.dim(1);
  const auto in_order = [&](Value sequence) { return is_reverse ? flip(sequence, {0}) : sequence; };

  Value projected =
      dot(in_order(x), swap_axes(of_direction(layer.input_weights, pass.index), 0, 1));
  if (layer.bias) {
    const std::vector<Value> biases = split(of_direction(layer.bias, pass.index), 0, 2);
    Value hoisted = biases[1];
    if (cell.keeps_last_state_bias) {
      pass.state_bias = slice(biases[1], 0, width - hidden, width);
      hoisted = pad(slice(biases[1], 0, 0, width - hidden), {0}, {hidden}, PadMode::constant);
    }
    projected = projected + (biases[0] + hoisted);
  }

  std::vector<Value> sequences{projected};
  const Value lengths = lengths_to_mask(layer.lengths, x.dim(0));
  if (lengths) sequences.push_back(in_order(positions(x.program(), x.dim(0), 0, 3)) < lengths);
  std::vector<Value> initial;
  for (const Value state : cell.initial) {
    initial.push_back(state ? of_direction(state, pass.index)
                            : zeros(x.program(), {x.dtype(), {x.dim(1), hidden}}));
  }

  const LoopResults run = over_time(sequences, initial, [&](auto elements, auto state) {
    std::vector<Value> next = cell.step(pass, elements[0], state);
    const Value emitted = lengths ? where(elements[1], next[0], 0) : next[0];
    for (size_t i = 0; lengths && i < next.size(); ++i) {
      next[i] = where(elements[1], next[i], state[i]);
    }
    return LoopStep{{}, next, {emitted}};
  });
  std::vector<Value> results{in_order(run.stacked[0])};
  // As in ONNX Runtime, a sequence without elements ends in a state of zeros.
  for (const Value last : run.carried)
    results.push_back(lengths ? where(lengths > 0, last, 0) : last);
  return results;
}

RecurrentResults run_layer(Value x, const Recurrence& layer, const Cell& cell) {
  const int64_t directions = layer.direction == Direction::both ? 2 : 1;
  check(x, layer, cell, directions);
  std::vector<std::vector<Value>> parts(1 + cell.initial.size());
  for (int64_t index = 0; index < directions; ++index) {
    std::span<const Activation> activations = cell.usual_activations;
    if (!layer.activations.empty()) {
      activations = std::span(layer.activations).subspan(index * activations.size());
    }
    const Value weights = swap_axes(of_direction(layer.recurrent_weights, index), 0, 1);
    const std::vector<Value> results =
        run_pass(widen(x), layer, cell, {index, weights, {}, activations, layer.clip},
                 index == 1 || layer.direction == Direction::reverse);
    for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(cast(results[i], x.dtype()));
  }
  return {stack(parts[0], 1), stack(parts[1], 0), parts.size() > 2 ? stack(parts[2], 0) : Value()};
}

}  // namespace

LoopResults over_time(std::span<const Value> sequences, std::span<const Value> initial,
                      const TimeStep& step) {
  Program& program = Program::innermost(sequences);
  const int64_t steps = sequences.front().dim(0);
  std::vector<Value> elements;
  if (steps > 1) {
    return loop(program, steps, initial, [&](Value trip, std::span<const Value> state) {
      for (const Value sequence : sequences) elements.push_back(gather(sequence, trip, 0));
      return step(elements, state);
    });
  }
  // With no steps, one is still traced, for the types of what it emits.
  for (const Value sequence : sequences) {
    const Shape shape = sequence.shape().slice(1, sequence.rank());
    elements.push_back(steps == 1 ? reshape(sequence, shape)
                                  : zeros(program, {sequence.dtype(), shape}));
  }
  const LoopStep only = step(elements, initial);
  LoopResults results{full(program, {DType::i64, {}}, static_cast<double>(steps)),
                      steps == 1 ? only.carried : std::vector(initial.begin(), initial.end()),
                      {}};
  for (const Value emitted : only.emitted) {
    results.stacked.push_back(slice(unsqueeze(emitted, {0}), 0, 0, steps));
  }
  return results;
}

RecurrentResults rnn(Value x, const Recurrence& layer) {
  const auto step = [](const Pass& pass, Value input, std::span<const Value> state) {
    return std::vector{pass.activate(0, dot(state[0], pass.weights) + input)};
  };
  return run_layer(x, layer, {1, {tanh}, {layer.initial_h}, step});
}

RecurrentResults gru(Value x, const Recurrence& layer, bool linear_before_reset) {
  const auto step = [&](const Pass& pass, Value input, std::span<const Value> state) {
    const Value h = state[0];
    const int64_t hidden = h.dim(1);
    const auto gate = [&](Value all, int at) {
      return slice(all, 1, at * hidden, (at + 1) * hidden);
    };
    const Value product =
        dot(h, linear_before_reset ? pass.weights : slice(pass.weights, 1, 0, 2 * hidden));
    const Value update = pass.activate(0, gate(product, 0) + gate(input, 0));
    const Value reset = pass.activate(0, gate(product, 1) + gate(input, 1));
    Value recalled = linear_before_reset ? gate(product, 2) : dot(reset * h, gate(pass.weights, 2));
    if (pass.state_bias) recalled = recalled + pass.state_bias;
    if (linear_before_reset) recalled = reset * recalled;
    const Value candidate = pass.activate(1, recalled + gate(input, 2));
    return std::vector{candidate + update * (h - candidate)};
  };
  return run_layer(x, layer, {3, {sigmoid, tanh}, {layer.initial_h}, step, linear_before_reset});
}

RecurrentResults lstm(Value x, const Recurrence& layer, const LstmOptions& options) {
  const Shape& weights = layer.recurrent_weights.shape();
  if (weights.size() == 3) {
    require_shape(options.peepholes, "the peepholes", {weights[0], checked_mul(3, weights[2])});
  }
  const auto step = [&](const Pass& pass, Value input, std::span<const Value> state) {
    const std::vector<Value> sums = split(dot(state[0], pass.weights) + input, 1, 4);
    const auto gate = [&](int at, Value c) {
      if (!options.peepholes) return pass.activate(0, sums[at]);
      return pass.activate(
          0, sums[at] + split(of_direction(options.peepholes, pass.index), 0, 3)[at] * c);
    };
    const Value admit = gate(0, state[1]);
    const Value keep = options.couples_input_and_forget ? 1 - admit : gate(2, state[1]);
    const Value c = keep * state[1] + admit * pass.activate(1, sums[3]);
    const Value h = gate(1, c) * pass.activations[2](c);
    return std::vector{zoned_out(h, state[0], options.zoneout_h),
                       zoned_out(c, state[1], options.zoneout_c)};
  };
  return run_layer(x, layer,
                   {4, {sigmoid, tanh, tanh}, {layer.initial_h, options.initial_c}, step});
}

}  // namespace foveal::ops
