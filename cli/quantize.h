#pragma once

#include "commands.h"
#include "foveal/quantize.hpp"

namespace foveal::cli {

struct QuantizeArguments {
  std::string output;
  std::string mode = "int8";
  std::string ranges = "least-error";
  std::string activations = "uint8";
  std::vector<std::string> keep_float;
  QuantizeOptions options = {};  ///< Its numbers and flags.
};

void quantize(const Arguments& arguments, const QuantizeArguments& settings);

}  // namespace foveal::cli
