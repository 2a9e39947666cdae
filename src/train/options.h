#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// include/foveal/train.h says what each option means.
namespace foveal::train {

enum class Loss : uint8_t {
  cross_entropy,
  sigmoid_cross_entropy,
  binary_cross_entropy,
  mse,
  smooth_l1,
  output,
};

/// As in PyTorch.
struct Optimizer {
  enum class Kind : uint8_t { sgd, adam, adamw };

  Kind kind = Kind::sgd;
  double rate = 0;
  double momentum = 0;  ///< Adam's first beta.
  double square_momentum = 0;
  double dampening = 0;
  double epsilon = 0;
  double weight_decay = 0;
  bool nesterov = false;

  /// How many arrays it keeps beside each weight.
  int states() const { return kind != Kind::sgd ? 2 : momentum != 0 ? 1 : 0; }
};

struct Options {
  Loss loss = Loss::cross_entropy;
  Optimizer optimizer;
  double label_smoothing = 0;
  std::string output;
  std::vector<std::string> freeze;
  std::vector<std::string> train;
  int64_t classes = 0;
  bool freezes_statistics = false;
  bool skips_dropout = false;
  double clip_norm = 0;
  int64_t accumulate = 1;
  double loss_scale = 1;
  bool adapts_loss_scale = false;
  uint64_t seed = 0;
};

}  // namespace foveal::train
