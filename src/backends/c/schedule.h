#pragma once

#include <deque>
#include <string>
#include <vector>

#include "backends/c/constants.h"
#include "backends/c/emit.h"
#include "backends/c/step.h"

namespace foveal::c {

struct Buffer {
  Type type;
  std::string pointer = {};  ///< Unless it lies in the arena.
  bool is_scratch = false;
};

/// A unit, and the buffer of each of its values that has one.
struct Scope {
  explicit Scope(const Program& program) : unit(program), buffers(unit.program.size()) {}

  Unit unit;
  std::vector<size_t> buffers;
};

/// A line of the function that runs the model: the call of a step, or a statement.
struct Action {
  /// All that it touches. A statement names them as @0, @1 and so on; a step's results come first.
  std::vector<size_t> buffers;
  std::string statement = {};

  const Scope* scope = nullptr;
  Id root = 0;
  Step step = {};
  Placement placement = {};

  bool is_step() const { return scope != nullptr; }
};

/// Everything that a run does, in order, with loops and branches as statements.
struct Schedule {
  std::deque<Scope> scopes;
  std::vector<Buffer> buffers;
  std::vector<Action> actions;
  /// The first and the last action of each loop, inner ones first.
  std::vector<std::pair<int, int>> loops;
};

Schedule schedule(const Program& program, const Report& ports, loops::Spelling& spelling,
                  Constants& constants, bool openmp);

}  // namespace foveal::c
