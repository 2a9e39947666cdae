#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/dims.h"

namespace foveal::loops {

/// An integer expression of loop counters, with known bounds. It is kept as a sum of multiples, so
/// that what a reshape takes apart and an address puts together again cancels out.
class Index {
 public:
  Index(int64_t constant = 0) : constant_(constant) {}
  /// `text` is a name, or an expression in brackets, that lies from `low` to `high`.
  static Index variable(std::string text, int64_t low, int64_t high);

  int64_t low() const;
  int64_t high() const;
  bool is_constant() const { return terms_.empty(); }
  bool divides() const;
  std::string text() const;
  /// The text, in brackets unless it is a name or a number.
  std::string operand() const;

  friend Index operator+(Index a, const Index& b);
  friend Index operator-(const Index& a, const Index& b) { return a + b * -1; }
  friend Index operator*(Index a, int64_t factor);
  /// Of an index that is not negative, by a positive divisor.
  friend Index operator/(const Index& a, int64_t divisor);
  friend Index operator%(const Index& a, int64_t divisor);
  bool operator==(const Index& other) const { return (*this - other).text() == "0"; }

 private:
  struct Multiple {
    int64_t factor;
    std::string text;
    int64_t low;
    int64_t high;
    // For a quotient or a remainder.
    std::shared_ptr<const Index> dividend = {};
    int64_t divisor = 0;
    bool is_remainder = false;
  };

  /// (whole, rest), such that this is whole * divisor + rest and rest is not negative.
  std::pair<Index, Index> split(int64_t divisor) const;
  Index divided(int64_t divisor, bool is_remainder) const;
  Index rejoined() &&;

  std::vector<Multiple> terms_;
  int64_t constant_;
};

/// One for each axis.
using Indices = std::vector<Index>;

/// The row-major position of an element, and back.
Index flatten(const Indices& indices, const Shape& shape);
Indices unflatten(Index position, const Shape& shape);

}  // namespace foveal::loops
