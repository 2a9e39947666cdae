#include "passes/composite_adjoints.h"

#include "ops/arithmetic.h"
#include "ops/backward.h"
#include "ops/batch_statistics.h"
#include "ops/composites.h"
#include "ops/markers.h"
#include "ops/movement.h"
#include "passes/derivatives.h"

namespace foveal {
namespace {

using Shares = std::optional<std::vector<Value>>;

Shares through_pool(const ops::Pool& pool, Value x, Value dy) {
  if (pool.fn == ScalarFn::max) return {{ops::max_pool_gradient(x, dy, pool.window)}};
  if (pool.fn != ScalarFn::add) return {};
  const Shape taps = window_shape(pool.window);
  const Value ones = ops::full(x.program(), {x.dtype(), taps + Shape{1, x.dim(-1)}}, 1);
  return {{ops::data_gradient(dy, ones, pool.window, x.dim(-1), x.shape())}};
}

Shares through_normalize(const ops::Normalize& normalize, Value x, Value dy) {
  const int first = x.rank() - normalize.axes.size();
  if (normalize.axes.empty() || normalize.axes != Dims::range(first, x.rank())) return {};
  const Value dx = ops::normalize_gradient(ops::merge_from(x, first), ops::merge_from(dy, first),
                                           normalize.epsilon, normalize.centre);
  return {{reshape(dx, x.shape())}};
}

}  // namespace

Shares composite_adjoints(Value call, Value cotangent, FunctionRef<bool(int)> varies) {
  std::vector<Value> operands;
  for (const Id id : call->operands) operands.emplace_back(call.program(), id);

  if (call->as_composite<ops::StraightThrough>() != nullptr) return {{Value(), cotangent}};
  if (const auto* pool = call->as_composite<ops::Pool>())
    return through_pool(*pool, operands[0], cotangent);
  if (const auto* normalize = call->as_composite<ops::Normalize>())
    return through_normalize(*normalize, operands[0], cotangent);
  if (const auto* softmax = call->as_composite<ops::Softmax>()) {
    const Value mean = reduce(ScalarFn::add, chain(cotangent, call), {softmax->axis});
    return {{chain(cotangent - mean, call)}};
  }
  if (const auto* attention = call->as_composite<ops::Attention>()) {
    if (operands.size() > 3 && varies(3)) return {};
    return ops::attention_gradients(operands, cotangent, attention->scale, attention->nan_as_zero);
  }
  if (const auto* norm = call->as_composite<ops::BatchNorm>();
      norm != nullptr && norm->pass == ops::BatchNorm::Pass::forward) {
    const std::vector<Value> shares = ops::batch_norm_gradients(operands, cotangent, norm->bounds);
    return {{shares[0], Value(), shares[1], shares[2]}};
  }
  return {};
}

}  // namespace foveal
