#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ir/primitives.h"

/// Recurrent layers. T counts time steps, B sequences, I inputs, H hidden units, D directions and
/// G gates.
namespace foveal::ops {

/// Takes one element of each sequence and the state; gives the next state and what to emit.
using TimeStep =
    std::function<LoopStep(std::span<const Value> elements, std::span<const Value> state)>;

/// Runs `step` along the first axis of `sequences`, which have one length.
LoopResults over_time(std::span<const Value> sequences, std::span<const Value> initial,
                      const TimeStep& step);

enum class Direction : uint8_t { forward, reverse, both };

using Activation = std::function<Value(Value)>;

struct Recurrence {
  Value input_weights;      ///< [D, G * H, I]
  Value recurrent_weights;  ///< [D, G * H, H]
  // The rest is optional.
  Value bias;       ///< [D, 2 * G * H]: that of the input, then that of the state.
  Value lengths;    ///< [B]. Past its length, a sequence emits zeros and keeps its state.
  Value initial_h;  ///< [D, B, H]
  Direction direction = Direction::forward;
  /// Replace the usual ones: those of the first direction, then those of the second.
  std::vector<Activation> activations;
  std::optional<double> clip;  ///< Bounds what goes into each gate's activation.
};

struct RecurrentResults {
  Value y;  ///< [T, D, B, H]
  Value h;  ///< [D, B, H]
  Value c;  ///< [D, B, H], from an LSTM.
};

/// h' = tanh(W x + R h + b) over `x` of shape [T, B, I].
RecurrentResults rnn(Value x, const Recurrence& layer);

/// The gates are update, reset and candidate. The reset gate scales the state or, with
/// `linear_before_reset`, its product with the weights.
RecurrentResults gru(Value x, const Recurrence& layer, bool linear_before_reset = false);

struct LstmOptions {
  Value initial_c;  ///< [D, B, H]
  Value peepholes;  ///< [D, 3 * H]
  bool couples_input_and_forget = false;
  /// The share of the old state that each new one keeps.
  double zoneout_h = 0;
  double zoneout_c = 0;
};
/// The gates are input, output, forget and candidate.
RecurrentResults lstm(Value x, const Recurrence& layer, const LstmOptions& options = {});

}  // namespace foveal::ops
