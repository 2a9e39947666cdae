#pragma once

#include <optional>
#include <variant>

#include "library/table.h"

namespace foveal {

/// A plain number that stands for a tensor of rank 0. It has a kind, but no width.
using Number = std::variant<bool, int64_t, double>;

/// Chooses the element types of the plain numbers among an operation's inputs. An integer follows
/// the first tensor of numbers, and a fraction the first tensor of floats. Without one they are
/// int64 and float32. Inputs that hold positions or counts neither lead nor follow, and an
/// integer that is handed on to a subgraph, as a loop's counter is, follows nothing.
class NumberTypes {
 public:
  /// `entry` is null for the inputs of a function, and for its results.
  explicit NumberTypes(const library::Entry* entry) : entry_(entry) {}

  void see(size_t input, DType dtype);
  void see(const Number& number) { has_fraction_ |= std::holds_alternative<double>(number); }
  /// Once all the inputs have been seen.
  DType of(size_t input, const Number& number) const;

 private:
  bool is_position(size_t input) const;
  bool hands_on_inputs() const;

  const library::Entry* entry_;
  std::optional<DType> first_number_;
  std::optional<DType> first_float_;
  bool has_fraction_ = false;
};

/// Writes one element. Throws for an integer that `dtype` does not hold.
void store(const Number& number, DType dtype, void* element);
Tensor scalar_of(const Number& number, DType dtype);

}  // namespace foveal
