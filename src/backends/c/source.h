#pragma once

#include <string>

#include "backends/c/arena.h"

namespace foveal::c {

struct Source {
  std::string steps;       ///< Their functions.
  std::string run;         ///< The statements that call them.
  loops::Words run_words;  ///< The names in those, comments aside.
  std::vector<Layer> layers;
};

/// Prints each step as it has been placed. Steps with equal code share one function.
Source print_source(const Schedule& schedule, const Arena& arena, loops::Spelling& spelling,
                    Constants& constants, bool openmp);

}  // namespace foveal::c
