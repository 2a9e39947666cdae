#pragma once

#include "commands.h"

namespace foveal::cli {

struct TrainArguments {
  std::string data;
  std::string output;
  int epochs = 5;
  int batch = 32;
  double validation = 0.2;
  std::string optimizer = "adamw";
  double rate = 0;
  double weight_decay = 0;
  double clip_norm = 0;
  std::vector<std::string> freeze;
  bool new_head = false;
  bool head_only = false;
  uint64_t seed = 0;
  bool resume = false;
  double checkpoint_seconds = 60;
};

void train(const Arguments& common, const TrainArguments& arguments);

}  // namespace foveal::cli
