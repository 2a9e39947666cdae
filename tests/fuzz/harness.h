#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dice.h"
#include "foveal/foveal.hpp"

namespace foveal::fuzz {

[[noreturn]] void report_finding(std::string_view what);
/// False if `action` is refused. An error that names no cause is a finding.
bool attempt(const std::function<void()>& action);

/// In a folder of this process's own.
std::string scratch_path(std::string_view name);
std::string read_bytes(const std::string& path);
void write_bytes(const std::string& path, std::string_view bytes);

/// Inputs as the model declares them, which are now and then full of hostile numbers.
std::vector<Value> inputs_for(const Model& model, Dice& dice);

}  // namespace foveal::fuzz
