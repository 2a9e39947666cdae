#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backends/loops/printer.h"
#include "passes/arena_plan.h"

namespace foveal::c {

using loops::Index;
using loops::Indices;

/// The main program, a loop's body or a side of a branch, ready to print.
class Unit {
 public:
  explicit Unit(const Program& source);

  /// The numbers of a constant, folded once.
  const Tensor& constant(Id id) const;

  const Program program;
  const loops::Fusion fusion;

 private:
  mutable std::map<Id, Tensor> constants_;
};

/// Where a step reads an operand, for each element that it writes.
enum class Access : uint8_t { same_position, window, anywhere };

/// A function that computes one stored value.
struct Step {
  struct Parameter {
    enum class Kind : uint8_t { operand, result, constant, scratch };
    Kind kind;
    std::string name;
    DType dtype;
    Id id = 0;  ///< Of an operand; or which of the results it is.
    Tensor constant = {};
    std::optional<Access> access = {};
    Overlap overlap = {};
  };

  std::string kind;
  std::vector<Parameter> parameters;
  std::string body;
  int64_t scratch_bytes = 0;
  int64_t multiply_adds = 0;
  bool can_fail = false;

  /// How many rows it can compute one at a time, or 0.
  int64_t rows = 0;
  /// Which of the `window_rows` rows of the operand under its window each of those reads.
  WindowAxis row_window = {};
  int64_t window_rows = 0;
};

/// Of a value that lives only within a band, the last few rows.
struct Ring {
  int64_t rows;
  int64_t row_size;
};

/// What the memory plan asks of a step.
struct Placement {
  bool by_rows = false;  ///< It takes the parameter `row`, and computes only that.
  bool backwards = false;
  bool overlaps = false;  ///< Its result lies over an operand, other than as below.
  std::optional<Id> in_place = {};
  std::map<Id, Ring> rings = {};
};

/// Writes one step's function, and notes how that touches memory.
class StepWriter final : private loops::Memory {
 public:
  StepWriter(const Unit& unit, Id root, loops::Spelling& spelling, Placement placement,
             bool openmp);

  const Instruction& operator[](Id id) const { return unit.program[id]; }

  // Parameters.
  /// A value that is not inlined, in its own type.
  std::string array(Id id);
  std::string result(int index = 0);
  std::string table(const Tensor& tensor);
  /// A step has one at most. Within a parallel loop it is local to the thread.
  std::string scratch(DType dtype, int64_t count);
  /// A pointer to an element of a value that is not inlined.
  std::string address(Id id, const Index& position);
  std::string report_failure();

  /// Notes loads within `body` at `position`, in arrays of `size` elements, as that kind of access.
  void expect(Access access, const Index& position, int64_t size, FunctionRef<void()> body);
  /// Computes and stores the step's element at that row-major position.
  void finish_element(const Index& position);
  /// The outermost loop, which runs backwards or on many threads as the placement asks.
  void outer_loop(std::string_view stem, int64_t count, FunctionRef<void(const Index&)> body);
  /// The row that the function is called for, if it runs by rows, and otherwise 0.
  Index row() const;
  bool is_by_rows() const { return placement_.by_rows; }
  /// Whether any load so far needed a division to find its element.
  bool has_divided() const { return has_divided_; }

  /// `window_overlap` is asked about the operand under the window, by the size of its elements.
  Step finish(std::string kind, const std::function<Overlap(int64_t)>& window_overlap = {}) &&;

  const Unit& unit;
  const Id root;
  loops::Spelling& spelling;
  loops::Code code;
  loops::Printer printer;
  Step step;

 private:
  std::string load(Id id, const Index& position) override;
  const Tensor& constant(Id id) override { return unit.constant(id); }
  std::string report_bad_index(const Instruction& /*reader*/, const std::string& /*index*/,
                               int64_t /*extent*/) override {
    return report_failure();
  }
  Step::Parameter& parameter(Step::Parameter::Kind kind, Id id, DType dtype);
  /// Gives the array's name, and notes the access.
  std::string accessed(Id id, const Index& position);
  Index within_ring(Id id, const Index& position) const;

  Placement placement_;
  bool openmp_;
  bool is_parallel_ = false;
  bool has_divided_ = false;
  struct Expected {
    Access access;
    Index position;
    int64_t size;
  };
  std::optional<Expected> expected_;
  std::map<Id, std::string> constant_names_;
};

}  // namespace foveal::c
