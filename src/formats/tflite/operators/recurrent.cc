#include "ops/recurrent.h"

#include <array>

#include "formats/tflite/operators/adapter.h"
#include "ops/checks.h"
#include "ops/composites.h"
#include "ops/movement.h"

/// Layers over whole sequences. They compute in float32, whatever their tensors hold.
namespace foveal::tflite {
namespace {

/// Where the inputs of one direction start.
struct Side {
  int weights;
  int state;
  int layer_norm = -1;
};

/// Gives [T, B, H] for `x` of [T, B, I].
using Pass = Value (*)(const NodeContext& node, Value x, const Side& side);

/// x times the transpose of the matrix at input `index`.
Value times_input(const NodeContext& node, Value x, int index) {
  const Value matrix = Operand(node, index).real();
  ops::require_rank(matrix, "the weights", 2);
  return dot(x, transpose(matrix, {1, 0}));
}

Value initial_state(const NodeContext& node, int index, const Shape& shape) {
  const Value given = optional_real(node, index);
  return given ? reshape(given, shape) : ops::zeros(node.program(), {DType::f32, shape});
}

Value rnn_pass(const NodeContext& node, Value x, const Side& side) {
  const Value drive = times_input(node, x, side.weights) + Operand(node, side.weights + 2).real();
  const Value start = initial_state(node, side.state, drive.shape().slice(1, 3));
  const auto step = [&](std::span<const Value> elements, std::span<const Value> state) {
    const Value next =
        activated(elements[0] + times_input(node, state[0], side.weights + 1), activation_of(node));
    return LoopStep{{}, {next}, {next}};
  };
  return ops::over_time({{drive}}, {{start}}, step).stacked.front();
}

class LstmPass {
 public:
  LstmPass(const NodeContext& node, const Side& side)
      : node_(node), side_(side), first_gate_(part(input_weights) ? input_gate : forget_gate) {}

  Value run(Value x) const {
    std::vector<Value> drives;
    for (int gate = first_gate_; gate <= output_gate; ++gate) {
      drives.push_back(times_input(node_, x, side_.weights + input_weights + gate));
    }
    const int64_t outputs = node_.input(side_.weights + state_weights + output_gate).dim(-1);
    const std::array start{initial_state(node_, side_.state, {x.dim(1), outputs}),
                           initial_state(node_, side_.state + 1, {x.dim(1), drives[0].dim(-1)})};
    const auto each = [this](auto elements, auto state) { return step(elements, state); };
    return ops::over_time(drives, start, each).stacked.front();
  }

 private:
  enum Gate : int { input_gate, forget_gate, cell_gate, output_gate };
  /// Where each kind of input starts. The cell gate has no peephole.
  enum Part : int { input_weights, state_weights = 4, peepholes = 8, biases = 11, projection = 15 };

  Value part(int offset) const { return optional_real(node_, side_.weights + offset); }

  Value limited(Value x, std::string_view option) const {
    const double bound = node_.number(option, 0);
    return bound > 0 ? ops::clip(x, -bound, bound) : x;
  }

  /// What goes into a gate's activation.
  Value gate_sum(int gate, std::span<const Value> drives, Value output, Value cell) const {
    Value sum = drives[gate - first_gate_] +
                times_input(node_, output, side_.weights + state_weights + gate);
    const Value peephole = gate == cell_gate ? Value() : part(peepholes + std::min(gate, 2));
    if (peephole) sum = sum + peephole * cell;
    const Value gain =
        side_.layer_norm < 0 ? Value() : optional_real(node_, side_.layer_norm + gate);
    if (gain) sum = ops::normalize(sum, {1}, 1e-8, true) * gain;
    return sum + part(biases + gate);
  }

  LoopStep step(std::span<const Value> drives, std::span<const Value> state) const {
    const Activation activation = activation_of(node_);
    const auto sum = [&](int gate, Value cell) { return gate_sum(gate, drives, state[0], cell); };
    const Value kept = ops::sigmoid(sum(forget_gate, state[1]));
    const Value admitted =
        first_gate_ == input_gate ? ops::sigmoid(sum(input_gate, state[1])) : 1 - kept;
    const Value cell = limited(
        kept * state[1] + admitted * activated(sum(cell_gate, state[1]), activation), "cell_clip");
    Value output = ops::sigmoid(sum(output_gate, cell)) * activated(cell, activation);
    if (part(projection)) {
      output = times_input(node_, output, side_.weights + projection);
      if (const Value bias = part(projection + 1)) output = output + bias;
      output = limited(output, "projection_clip");
    }
    return {{}, {output, cell}, {output}};
  }

  const NodeContext& node_;
  Side side_;
  int first_gate_;  ///< Without an input gate, the forget gate does its work too.
};

Value lstm_pass(const NodeContext& node, Value x, const Side& side) {
  return LstmPass(node, side).run(x);
}

/// The real numbers of one direction's output.
Value sweep(const NodeContext& node, Pass pass, const Side& side, bool is_time_major,
            bool is_backward) {
  const auto ordered = [&](Value x) { return is_backward ? ops::flip(x, {0}) : x; };
  const auto laid = [&](Value x) { return is_time_major ? x : ops::swap_axes(x, 0, 1); };
  const Value x = Operand(node, 0).real();
  ops::require_rank(x, "the input", 3);
  return laid(ordered(pass(node, ordered(laid(x)), side)));
}

Results one_way(const NodeContext& node, Pass pass, const Side& side) {
  return encoded(sweep(node, pass, side, node.flag("time_major"), false), output_encoding(node));
}

Results both_ways(const NodeContext& node, Pass pass, const std::array<Side, 2>& sides,
                  bool is_time_major, int auxiliary_input) {
  if (optional_real(node, auxiliary_input)) {
    fail(ErrorCode::unsupported, "an auxiliary input is not supported");
  }
  const std::vector<Value> outputs{sweep(node, pass, sides[0], is_time_major, false),
                                   sweep(node, pass, sides[1], is_time_major, true)};
  if (node.flag("merge_outputs")) return concat(outputs, -1);
  return outputs;
}

Results sequence_rnn(const NodeContext& node) { return one_way(node, rnn_pass, {1, 4}); }

Results sequence_lstm(const NodeContext& node) {
  if (node.flag("diagonal")) {
    fail(ErrorCode::unsupported, "diagonal recurrent weights are not supported");
  }
  return one_way(node, lstm_pass, {1, 18, 20});
}

Results two_way_rnn(const NodeContext& node) {
  return both_ways(node, rnn_pass, {{{1, 4}, {5, 8}}}, node.flag("time_major"), 9);
}

Results two_way_lstm(const NodeContext& node) {
  return both_ways(node, lstm_pass, {{{1, 35}, {18, 37}}}, node.flag("time_major", true), 39);
}

constexpr auto recurrent_table = std::to_array<Operator>({
    {"BIDIRECTIONAL_SEQUENCE_LSTM",
     "activation:i8 cell_clip:f32 projection_clip:f32 merge_outputs:i8 time_major:i8",
     two_way_lstm},
    {"BIDIRECTIONAL_SEQUENCE_RNN", "time_major:i8 activation:i8 merge_outputs:i8", two_way_rnn},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM",
     "activation:i8 cell_clip:f32 projection_clip:f32 time_major:i8 asymmetric:unused diagonal:i8",
     sequence_lstm},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", "time_major:i8 activation:i8", sequence_rnn},
});

}  // namespace

std::span<const Operator> recurrent_operators() { return recurrent_table; }

}  // namespace foveal::tflite
