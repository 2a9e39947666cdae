#include "ops/linear_algebra.h"

#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/arithmetic.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::onnx {
namespace {

Results det(const NodeContext& node) { return ops::determinant(node.input(0)); }

Results einsum(const NodeContext& node) {
  return ops::einsum(node.get<std::string>("equation"), node.inputs());
}

Results grouped_matmul(const NodeContext& node) {
  const Value weights = node.flag("transB") ? ops::swap_axes(node.input(1), -1, -2) : node.input(1);
  Value y = ops::grouped_matmul(widen(node.input(0)), widen(weights), node.input(2));
  if (const Value bias = node.optional(3)) {
    ops::require_shape(bias, "the bias", {weights.dim(0), weights.dim(2)});
    y = y + gather(widen(bias), node.input(2), 0);
  }
  return cast(y, node.input(0).dtype());
}

constexpr auto linear_algebra_table = std::to_array<Operator>({
    {"Det", "", det},
    {"Einsum", "equation", einsum},
    {"GroupedMatMul", "transB", grouped_matmul},
});

}  // namespace

std::span<const Operator> linear_algebra_operators() { return linear_algebra_table; }

}  // namespace foveal::onnx
