#pragma once

#include "ir/primitives.h"

/// Pointwise arithmetic on symbolic values, so that an operator reads like its formula.
namespace foveal {

/// One side of a binary operation: a value, or a number that takes the other side's type.
class Term {
 public:
  Term(Value value) : value_(value) {}
  Term(double number) : number_(number), is_number_(true) {}

  Value beside(const Term& other) const {
    return is_number_ ? scalar_like(other.value_, number_) : value_;
  }

 private:
  Value value_;
  double number_ = 0;
  bool is_number_ = false;
};

Value combine(ScalarFn fn, const Term& a, const Term& b);

inline Value operator-(Value x) { return pointwise(ScalarFn::neg, x); }
inline Value operator+(const Term& a, const Term& b) { return combine(ScalarFn::add, a, b); }
inline Value operator-(const Term& a, const Term& b) { return combine(ScalarFn::sub, a, b); }
inline Value operator*(const Term& a, const Term& b) { return combine(ScalarFn::mul, a, b); }
inline Value operator/(const Term& a, const Term& b) { return combine(ScalarFn::div, a, b); }
inline Value operator&(const Term& a, const Term& b) { return combine(ScalarFn::bit_and, a, b); }
inline Value operator|(const Term& a, const Term& b) { return combine(ScalarFn::bit_or, a, b); }
inline Value operator^(const Term& a, const Term& b) { return combine(ScalarFn::bit_xor, a, b); }
inline Value operator<(const Term& a, const Term& b) { return combine(ScalarFn::less, a, b); }
inline Value operator>(const Term& a, const Term& b) { return b < a; }
inline Value operator<=(const Term& a, const Term& b) {
  return combine(ScalarFn::less_equal, a, b);
}
inline Value operator>=(const Term& a, const Term& b) { return b <= a; }

namespace ops {

inline Value equal(const Term& a, const Term& b) { return combine(ScalarFn::equal, a, b); }
inline Value minimum(const Term& a, const Term& b) { return combine(ScalarFn::min, a, b); }
inline Value maximum(const Term& a, const Term& b) { return combine(ScalarFn::max, a, b); }
inline Value clip(Value x, const Term& low, const Term& high) {
  return minimum(maximum(x, low), high);
}
inline Value where(Value condition, const Term& a, const Term& b) {
  return select(condition, a.beside(b), b.beside(a));
}
inline Value logical_not(Value x) { return equal(x, 0); }

inline Value abs(Value x) { return pointwise(ScalarFn::abs, x); }
inline Value floor(Value x) { return pointwise(ScalarFn::floor, x); }
inline Value round(Value x) { return pointwise(ScalarFn::round, x); }
inline Value sqrt(Value x) { return pointwise(ScalarFn::sqrt, x); }
inline Value exp(Value x) { return pointwise(ScalarFn::exp, x); }
inline Value log(Value x) { return pointwise(ScalarFn::log, x); }
inline Value tanh(Value x) { return pointwise(ScalarFn::tanh, x); }
inline Value sigmoid(Value x) { return pointwise(ScalarFn::sigmoid, x); }

}  // namespace ops
}  // namespace foveal
