#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backends/gpu/kernels/target.h"
#include "backends/loops/printer.h"

namespace foveal::gpu {

using loops::Index;
using loops::Indices;
/// Names or literals for neighbouring elements.
using Lanes = std::vector<std::string>;

/// Arrays start at a multiple of this and are padded to one, so threads may take four elements at
/// a time.
inline constexpr int64_t vector_bytes = 16;

/// An array that a kernel takes.
struct Argument {
  enum class Kind : uint8_t { value, scratch, table, bad_index };

  Kind kind;
  int index;  ///< The id of a value, or a place in that list of the step.
  Type type;
  int64_t offset = 0;  ///< In bytes. With an offset, the alignment may be that of an element.
};

/// An index that is checked. If it is out of range, the kernel stores it as an int64.
struct IndexCheck {
  const std::string* origin;
  int64_t extent;

  auto operator<=>(const IndexCheck&) const = default;
};

struct Kernel {
  std::string name;  ///< For profiles.
  std::string text;  ///< From the parameters on.
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  int64_t groups;
  int threads;
  int64_t multiply_adds = 0;
};

/// The kernels that compute one stored value, in order.
struct KernelStep {
  std::vector<Kernel> kernels;
  std::vector<Type> scratch;
  /// Constants in the form that the kernels read, each the output of a program with no inputs.
  std::vector<std::shared_ptr<const Program>> tables;
  std::vector<IndexCheck> checks;
};

/// What the kernels of one step are written from, and to.
struct StepContext {
  const Instruction& operator[](Id id) const { return program[id]; }

  Argument value(Id id) const { return {Argument::Kind::value, id, program[id].type}; }
  Argument scratch(const Type& type);
  Argument table(const Tensor& tensor);
  /// What `make` gives for a constant of the program.
  Argument table(Id constant, FunctionRef<Value(Value)> make);
  /// Whether neighbours along that axis of a value come from neighbours in memory.
  bool runs_along(Id id, int axis) const;

  const Program& program;
  const loops::Fusion& fusion;
  const Target& target;
  loops::Spelling& spelling;
  Id root;
  /// The product that the step finishes, or else the root.
  Id core;
  KernelStep step = {};
  std::map<Id, Tensor> constants = {};
};

/// An array in a kernel's text.
struct Pointer {
  std::string name;
  DType dtype;
  bool is_shared = false;
  bool is_aligned = true;

  std::string at(const Index& position) const {
    return fmt::format("{}[{}]", name, position.text());
  }
};

/// Writes one kernel. Its groups lie along one axis, the only one on which CUDA allows 2^31.
class KernelWriter final : private loops::Memory {
 public:
  KernelWriter(StepContext& context, int64_t groups, int threads);
  /// With a thread for each of `items`, which `each_item` hands out.
  static KernelWriter for_items(StepContext& context, int64_t items);

  Pointer input(const Argument& argument) { return pointer(inputs_, "in", argument); }
  Pointer output(const Argument& argument) { return pointer(outputs_, "out", argument); }
  Pointer shared(DType dtype, int64_t count);

  /// Neighbours that are read in one block share a vector load. What is read must not change
  /// while that block runs.
  std::string read(const Pointer& array, const Index& position);
  Lanes read_four(const Pointer& array, const Index& position);
  void write(const Pointer& array, const Index& position, const Lanes& values);
  /// Computes and stores the root's elements from that row-major position on, given the core's.
  void finish(const Index& position, const Lanes& cores);

  /// Variables that start as `value`.
  Lanes variables(DType dtype, int64_t count, const std::string& value);
  /// target = fn(target, term).
  void combine(ScalarFn fn, DType dtype, const std::string& target, const std::string& term);
  void barrier() { code.line("BARRIER;"); }

  /// A loop whose counter may index an array in registers.
  void unrolled(int64_t count, FunctionRef<void(const Index&)> body);
  /// Runs `body` only where `index` is below `count`.
  void if_below(const Index& index, int64_t count, FunctionRef<void(const Index&)> body);
  void each_item(int64_t items, FunctionRef<void(const Index&)> body) {
    if_below(group * threads_ + thread, items, body);
  }
  /// For those of the four indices from 4 * `quad` on that are below `extent`: all at once if
  /// `period` is a multiple of 4, or else one by one. `body` gets the first lane, its index, and
  /// how many there are.
  void in_quad(const Index& quad, int64_t extent, int64_t period,
               FunctionRef<void(int lane, const Index& index, int count)> body);

  /// Adds the kernel to the step.
  void done(std::string name, int64_t multiply_adds = 0);

  StepContext& context;
  loops::Code code;
  loops::Printer printer;
  const Index group;
  const Index thread;

 private:
  std::string load(Id id, const Index& position) override;
  const Tensor& constant(Id id) override;
  std::string report_bad_index(const Instruction& reader, const std::string& index,
                               int64_t extent) override;
  static Pointer pointer(std::vector<Argument>& known, std::string_view stem,
                         const Argument& argument);

  int64_t groups_;
  int threads_;
  std::vector<Argument> inputs_;
  std::vector<Argument> outputs_;
  std::string shared_arrays_;
};

/// 4 if that divides `extent`, or else 1.
inline int width_for(int64_t extent) { return extent % 4 == 0 ? 4 : 1; }

}  // namespace foveal::gpu
