#pragma once

#include <optional>
#include <span>

#include "train/network.h"

/// The programs that a trainer runs. The inputs of each start with the batch's arrays, the uint32
/// key of the dropouts, and the network's state.
namespace foveal::train {

struct BatchTypes {
  std::vector<Type> inputs;
  std::optional<Type> labels;
};

/// A float32 vector, and the first output of a step.
struct StepFigures {
  float loss;
  float accuracy;
  float gradient_norm;  ///< Before clipping. Not finite if the step must be skipped.
};

/// A step's further inputs are the loss scale, the `ops::UpdateTerms`, each of the optimizer's
/// states for all trained weights, and their sums of gradients if it accumulates.
struct StepProgram {
  Program program;
  /// For each output after the figures, the array that it replaces, counted from the first of the
  /// network's state, with the loss scale and the terms left out.
  std::vector<int> replaces;
};
/// Unless it `updates`, it only adds its gradients to their sums.
StepProgram step_program(const Network& network, const BatchTypes& batch, const Options& options,
                         bool updates);

/// In inference mode: the loss and the accuracy if `measures`, and else the model's outputs.
Program inference_program(const Network& network, const BatchTypes& batch, const Options& options,
                          bool measures);

/// Throws, listing them, if nodes have no gradient. The inputs' open extents are guessed, so a
/// graph that does not take the guess goes unchecked until its first step.
void check_gradients(const Network& network);

}  // namespace foveal::train
