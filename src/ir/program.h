#pragma once

#include <deque>
#include <functional>
#include <memory_resource>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/arithmetic.h"
#include "ir/instruction.h"

namespace foveal {

/// Thrown when lowering asks for a value that depends on data and nothing can supply it.
class NeedsData : public Error {
 public:
  NeedsData() : Error(ErrorCode::unsupported, "a shape or branch depends on the input's data") {}
};

/// Supplies values that depend on a program's inputs, by running what has been lowered so far.
class DataSource {
 public:
  virtual ~DataSource() = default;
  virtual Tensor fetch(Id id) = 0;
  /// For a scalar that is known to lie between 0 and `most`.
  virtual int64_t fetch_extent(Id id, int64_t /*most*/) { return fetch(id).to_ints().front(); }
};

/// A symbolic array: the result of an instruction. It is valid while its program lives.
class Value {
 public:
  /// No value, as for an optional operand that was left out.
  Value() = default;
  Value(Program& program, Id id) : program_(&program), id_(id) {}

  explicit operator bool() const { return program_ != nullptr; }
  bool operator==(const Value&) const = default;

  Program& program() const {
    require(program_ != nullptr, "a required input is missing");
    return *program_;
  }
  Id id() const { return id_; }
  const Instruction& instruction() const;
  const Instruction* operator->() const { return &instruction(); }
  Value operand(int index) const { return {program(), instruction().operands[index]}; }

  const Type& type() const { return instruction().type; }
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return shape().size(); }
  int64_t size() const { return type().size(); }
  /// Negative axes count from the end; one out of range is an error.
  int64_t dim(int64_t axis) const { return shape()[checked_axis(axis, rank())]; }
  bool is_constant() const { return instruction().is_constant; }

  /// The numbers themselves. If they depend on data this ends a stage of the run, and what is
  /// lowered from here on is cached for these very numbers: fetch as little as will do.
  Tensor fetch() const;
  /// The same for an extent that depends on data and cannot exceed `most`.
  int64_t fetch_extent(int64_t most) const;
  /// Its number, if it is a literal with one element and no bool.
  std::optional<double> literal() const;

 private:
  Program* program_ = nullptr;
  Id id_ = -1;
};

/// Primitives with concrete shapes, in an order in which they can run. Adding an instruction
/// shares it with an equal one, and folds it if it is small and constant.
class Program {
 public:
  Program() = default;
  /// The body of a loop. Values of `parent` that it uses become extra inputs, or are copied in if
  /// they are constant.
  explicit Program(Program* parent) : parent_(parent), depth_(parent->depth_ + 1) {}
  Program(Program&&) = default;
  Program& operator=(Program&&) = default;

  Value input(const Type& type);
  Value constant(Tensor tensor);
  /// A constant that is too large to hash each time, under a name that stands for its content.
  Value constant(Tensor tensor, Fingerprint identity);
  /// `operands` may belong to programs around this one. Their ids replace the instruction's own.
  Value add(Instruction instruction, std::span<const Value> operands);
  /// The values of an instruction, whether it gives one or several.
  std::vector<Value> results(Value instruction);
  /// `value` as a value of this program.
  Value capture(Value value);

  Id size() const { return static_cast<Id>(storage_->instructions.size()); }
  const Instruction& operator[](Id id) const { return storage_->instructions[id]; }
  Value value(Id id) { return {*this, id}; }
  const std::vector<Id>& inputs() const { return inputs_; }
  const std::vector<Id>& outputs() const { return outputs_; }
  void set_outputs(std::span<const Value> values);
  /// The values of the parent that stand behind the last inputs.
  const std::vector<Value>& captures() const { return captures_; }
  Fingerprint fingerprint() const;

  /// The most deeply nested of the programs that `values` belong to.
  static Program& innermost(std::span<const Value> values);

  /// Marks the instructions that are added from now on.
  void set_origin(const std::string* origin) { origin_ = origin; }
  const std::string* origin() const { return origin_; }
  void set_data_source(DataSource* source) { data_source_ = source; }

 private:
  friend class Value;

  Value append(Instruction instruction);
  DataSource& data_source() const;
  bool should_fold(const Instruction& instruction) const;

  /// Programs are built and dropped whole, several times for each new shape, so they allocate in
  /// bulk.
  struct Storage {
    std::pmr::monotonic_buffer_resource arena;
    std::pmr::deque<Instruction> instructions{
        &arena};  // A deque keeps references valid as it grows.
    std::pmr::unordered_map<Fingerprint, Id> by_fingerprint{&arena};
  };

  std::unique_ptr<Storage> storage_ = std::make_unique<Storage>();
  std::vector<Id> inputs_;
  std::vector<Id> outputs_;

  Program* parent_ = nullptr;
  int depth_ = 0;
  std::vector<Value> captures_;
  std::unordered_map<Id, Id> captured_;

  const std::string* origin_ = nullptr;
  DataSource* data_source_ = nullptr;
};

inline const Instruction& Value::instruction() const { return program()[id_]; }

/// The instructions that `roots` depend on, in order, not looking behind those that `is_leaf`.
std::vector<Id> dependencies(const Program& program, std::span<const Id> roots,
                             const std::function<bool(Id)>& is_leaf = {});

/// One instruction a line, for debugging.
std::string to_string(const Program& program);

}  // namespace foveal
