#pragma once

#include <deque>
#include <string>
#include <vector>

#include "backends/devices/accelerator.h"
#include "backends/gpu/kernels/target.h"

namespace foveal::gpu {

/// A named operation of docs/back-ends.md that the device has agreed to run.
class Operation final : public Composite {
 public:
  explicit Operation(std::string name) : name_(std::move(name)) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  std::string_view name() const override { return name_; }
  Fingerprint settings() const override { return settings_.result(); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  void set_integer(const char* name, int64_t integer);
  void set_float(const char* name, double number);
  void set_integers(const char* name, const Dims& integers);
  /// Of each input in turn. Only those that are given are operands.
  void add_input(bool is_given);

  /// With no arrays yet.
  foveal_step step() const;
  /// Its inputs, from one array for each operand.
  std::vector<foveal_step_array> inputs(std::span<const foveal_step_array> operands) const;

  int64_t multiply_adds = 0;

 private:
  std::string name_;
  Hasher settings_;
  std::vector<foveal_attribute> attributes_;
  std::deque<Dims> lists_;
  std::vector<bool> is_given_;
};

/// It points into `type`.
foveal_step_array array_of(const Type& type, size_t buffer = 0, int64_t offset = 0);

/// Offers the device what it could take as named operations, and makes those that it takes calls of
/// an `Operation`.
Program with_operations(Program program, const devices::Accelerator& device, const Target& target);

}  // namespace foveal::gpu
