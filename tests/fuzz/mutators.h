#pragma once

#include <string>

#include "dice.h"

/// Each makes one change that leaves the file's structure whole, so that it reaches lowering.
namespace foveal::fuzz {

void mutate_onnx(std::string& file, Dice& dice);
void mutate_tflite(std::string& file, Dice& dice);

}  // namespace foveal::fuzz
