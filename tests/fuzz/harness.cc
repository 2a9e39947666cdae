#include "harness.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace foveal::fuzz {
namespace {

Value tensor_for(const foveal_port& port, int64_t open_extent, Dice& dice) {
  std::vector<int64_t> shape(port.shape, port.shape + std::max(port.rank, 0));
  if (port.rank < 0) shape.resize(dice.below(5), -1);
  for (int64_t& extent : shape) extent = extent < 0 ? open_extent : extent;
  const foveal_dtype dtype = port.dtype != FOVEAL_UNKNOWN_DTYPE ? port.dtype : FOVEAL_FLOAT32;
  if (dtype == FOVEAL_COMPLEX64 || dtype == FOVEAL_COMPLEX128) return Value::zeros(dtype, shape);

  const std::string_view name = foveal_dtype_name(dtype);
  const bool is_float = name.find("float") != std::string_view::npos;
  const Value numbers = Value::zeros(is_float ? FOVEAL_FLOAT64 : FOVEAL_INT64, shape);
  const size_t count = numbers.size();
  auto* data = static_cast<char*>(numbers.data());
  // Few different integers, so that indices are often in range.
  const size_t spread = dice.among({1, 2, 2, 4, 256});
  for (size_t i = 0; i < count; ++i) {
    if (is_float) {
      reinterpret_cast<double*>(data)[i] = static_cast<double>(dice.below(256)) / 128 - 0.5;
    } else {
      reinterpret_cast<int64_t*>(data)[i] = static_cast<int64_t>(dice.below(spread));
    }
  }
  while (count > 0 && dice.one_in(3)) dice.spoil(data + dice.below(count) * 8, 8, is_float);
  if (dtype != FOVEAL_STRING) return numbers.converted(dtype);

  std::vector<std::string> strings(count);
  for (std::string& text : strings)
    text = dice.among({"", "a", "a b,c", "-1e99", "7", "\xff", "é"});
  return Value::of_strings(shape, strings);
}

}  // namespace

void report_finding(std::string_view what) {
  std::fprintf(stderr, "finding: %s\n", std::string(what).c_str());
  std::abort();
}

bool attempt(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    if (error.status() == FOVEAL_INTERNAL_ERROR) report_finding(error.what());
    return false;
  }
}

std::string scratch_path(std::string_view name) {
  static const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("foveal-fuzz-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  return folder / name;
}

std::string read_bytes(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void write_bytes(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

std::vector<Value> inputs_for(const Model& model, Dice& dice) {
  const int64_t open_extent = dice.extent();
  std::vector<Value> inputs;
  for (const foveal_port& port : model.inputs()) {
    if (port.is_optional && dice.one_in(2)) {
      inputs.emplace_back();
    } else if (port.is_sequence) {
      std::vector<Value> members(dice.below(4));
      for (Value& member : members) member = tensor_for(port, dice.extent(), dice);
      inputs.push_back(Value::sequence_of(members));
    } else {
      inputs.push_back(tensor_for(port, open_extent, dice));
    }
  }
  return inputs;
}

}  // namespace foveal::fuzz
