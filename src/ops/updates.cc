#include "ops/updates.h"

#include <algorithm>
#include <array>
#include <bit>

#include "ops/arithmetic.h"
#include "ops/movement.h"

namespace foveal::ops {

UpdateTerms<float> narrowed(const UpdateTerms<double>& terms) {
  std::array<float, update_term_count> numbers{};
  std::ranges::copy(std::bit_cast<std::array<double, update_term_count>>(terms), numbers.begin());
  return std::bit_cast<UpdateTerms<float>>(numbers);
}

std::vector<Value> SumOfSquares::decompose(std::span<const Value> operands) const {
  const Value x = reshape(operands[0], {operands[0].size()});
  return {reduce(ScalarFn::add, x * x, {0})};
}

Value sum_of_squares(Value x) {
  return call(std::make_shared<SumOfSquares>(), {{x}}, {{x.dtype(), {1}}}).front();
}

std::vector<Value> Update::decompose(std::span<const Value> operands) const {
  const std::vector<Value> t = unstack(operands[0], 0);
  const UpdateTerms<Value> terms{t[0], t[1], t[2], t[3], t[4],  t[5],
                                 t[6], t[7], t[8], t[9], t[10], t[11]};
  const std::span state = operands.subspan(2);
  std::vector<Value> next(state.size());
  const Value gradient = terms.gradient_scale * operands[1] + terms.decay * state[0];
  Value direction = gradient;
  if (state.size() > 1) {
    next[1] = terms.momentum * state[1] + terms.pull * gradient;
    direction =
        select(terms.looks_ahead > 0, terms.momentum * next[1] + terms.pull * gradient, next[1]);
  }
  if (state.size() > 2) {
    next[2] = terms.square_momentum * state[2] + terms.square_pull * gradient * gradient;
    direction = direction / (sqrt(next[2]) * terms.correction + terms.epsilon);
  }
  next[0] = terms.shrink * state[0] - terms.rate * direction;
  for (size_t i = 0; i < next.size(); ++i) next[i] = select(terms.applies > 0, next[i], state[i]);
  return next;
}

std::vector<Value> update(Value terms, Value gradient, std::span<const Value> state) {
  std::vector<Value> operands{terms, gradient};
  operands.insert(operands.end(), state.begin(), state.end());
  return call(std::make_shared<Update>(), operands, std::vector(state.size(), gradient.type()));
}

}  // namespace foveal::ops
