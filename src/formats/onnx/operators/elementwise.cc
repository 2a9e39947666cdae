#include <array>

#include "formats/onnx/operators/adapter.h"

namespace foveal::onnx {
namespace {

template <ScalarFn fn>
Results unary(const NodeContext& node) {
  return pointwise(fn, node.input(0));
}

constexpr std::array operators{
    Operator{"Abs", "", unary<ScalarFn::abs>},
};

}  // namespace

std::span<const Operator> elementwise_operators() { return operators; }

}  // namespace foveal::onnx
