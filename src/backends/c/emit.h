#pragma once

#include <string>
#include <vector>

#include "ir/program.h"

/// Compiles a program to C99 that needs no library but the standard one's <math.h> and <string.h>.
namespace foveal::c {

struct Options {
  std::string name = "net";  ///< Starts every public name, and names the files.
  bool external_weights = false;
  /// Spreads loops over threads. No layer then overlaps its input or runs in bands.
  bool openmp = false;
};

struct Port {
  std::string name;  ///< The model's.
  Type type;
  float scale = 0;  ///< Unless it is not quantized.
  int32_t zero_point = 0;
  std::string parameter = {};  ///< In C; `emit` chooses it.
};

struct Layer {
  std::string function;
  std::string node;
  Type result;
  int64_t multiply_adds;
  bool is_banded;
  bool overlaps;
};

struct Report {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  int64_t arena_bytes = 0;
  int64_t weight_bytes = 0;
  int64_t multiply_adds = 0;
  bool uses_floats = false;
  std::vector<Layer> layers;
};

struct File {
  std::string path;  ///< Within the output folder.
  std::string content;
};

struct Emitted {
  std::vector<File> files;
  Report report;
};

struct Obstacle {
  std::string place;  ///< The label of a node.
  std::string reason;
};

/// All that keeps the program's instructions from being emitted.
std::vector<Obstacle> obstacles(const Program& program);

/// For a program without obstacles. There is a port for each of its inputs and outputs.
Emitted emit(const Program& program, std::vector<Port> inputs, std::vector<Port> outputs,
             const Options& options);

}  // namespace foveal::c
