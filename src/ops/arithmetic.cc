#include "ops/arithmetic.h"

namespace foveal {

Value combine(ScalarFn fn, const Term& a, const Term& b) {
  // Named, so that every compiler adds the constants in the same order.
  const Value left = a.beside(b);
  const Value right = b.beside(a);
  return pointwise(fn, left, right);
}

}  // namespace foveal
