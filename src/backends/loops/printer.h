#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "backends/loops/code.h"
#include "backends/loops/fusion.h"
#include "backends/loops/spelling.h"

namespace foveal::loops {

/// Where a back end keeps the values that are not inlined.
class Memory {
 public:
  virtual ~Memory() = default;
  /// An expression for the element at that row-major position.
  virtual std::string load(Id id, const Index& position) = 0;
  virtual const Tensor& constant(Id id) = 0;
  /// A statement that makes the run fail, since `reader` was given an index that is out of range.
  /// The code goes on.
  virtual std::string report_bad_index(const Instruction& reader, const std::string& index,
                                       int64_t extent) = 0;
};

/// Prints the statements that compute single elements: scalar functions as they are spelled, views
/// and movement as arithmetic on indices, and reductions as inner loops. The loops or the threads
/// around them are the back end's.
class Printer {
 public:
  Printer(const Program& program, const Fusion& fusion, Spelling& spelling, Code& code,
          Memory& memory)
      : program_(program), fusion_(fusion), spelling_(spelling), code_(code), memory_(memory) {}

  /// A name or a literal for one element, which is loaded, or computed if the value is inlined.
  std::string element(Id id, const Indices& indices);
  /// The same, computed even if the value is stored: this is the body of its step.
  std::string compute(Id id, const Indices& indices);
  /// From now on `text` is the element of `id` that is asked for, as for the sum of a product.
  void bind(Id id, std::string text) { bound_[id] = std::move(text); }

  /// One of the indices of a gather or a scatter, as a place on an axis of `extent`. It is checked
  /// unless it is certain to be one.
  Index checked_place(const Instruction& reader, const Indices& at, int64_t extent);

 private:
  std::string scalar(const Instruction& instruction, const Indices& indices);
  std::string pad(const Instruction& instruction, const Indices& indices);
  std::string concat(const Instruction& instruction, const Indices& indices);
  std::string gather(const Instruction& instruction, const Indices& indices);
  std::string reduce(const Instruction& instruction, const Indices& indices);
  /// Bounds on the elements of a value of integers.
  std::pair<double, double> bounds(Id id, int depth = 0);

  const Program& program_;
  const Fusion& fusion_;
  Spelling& spelling_;
  Code& code_;
  Memory& memory_;
  std::unordered_map<Id, std::string> bound_;
};

/// Where the operand of a view, of `shape`, has the view's element.
Indices through_view(const Instruction& view, const Shape& shape, const Indices& indices);

/// The condition on which `spread`, a place among elements that lie `step` apart from 0 on, is one
/// of the first `extent` of them; empty if it always is.
std::string lies_within(const Index& spread, int64_t extent, int64_t step);

}  // namespace foveal::loops
