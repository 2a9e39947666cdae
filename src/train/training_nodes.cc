#include "train/training_nodes.h"

#include <cmath>

#include "formats/onnx/operator_table.h"
#include "graph/nodes.h"
#include "library/options.h"
#include "ops/arithmetic.h"
#include "ops/batch_statistics.h"
#include "ops/elementwise.h"
#include "ops/fetch.h"
#include "ops/markers.h"
#include "ops/movement.h"
#include "ops/quantization.h"

namespace foveal::train {
namespace {

/// Takes (x, scale?, bias?, mean, variance).
Results batch_norm_in_training(const NodeContext& node) {
  const Value input = node.input(0);
  require(is_float(input.dtype()), "expected floats, got {}", input.type());
  const int64_t axis = input.rank() > 1 ? node.integer("axis", 1) : 1;
  const Value x =
      ops::move_axis(widen(input.rank() > 1 ? input : reshape(input, {input.size(), 1})), axis, -1);
  const auto count = static_cast<double>(x.shape().with(-1, 1).product());
  require(count > 1, "expected more than one value for each channel in training, got shape {}",
          input.shape());
  const auto parameter = [&](int index, double fallback) {
    return node.optional(index) ? node.input(index)
                                : ops::full(x.program(), {x.dtype(), {x.dim(-1)}}, fallback);
  };
  const Value statistics = ops::batch_statistics(x, node.number("epsilon", 1e-5F));
  Value y = ops::batch_norm_by(x, statistics, parameter(1, 1), parameter(2, 0));
  y = reshape(ops::move_axis(y, -1, axis), input.shape());
  if (node.has("activation"))
    y = library::activated({node.lowering(), node.node(), *library::find("batch_norm")}, y);

  const double kept = node.number("momentum", 0.9F);
  const auto running = [&](int index, ops::BatchStatistics::Row row, double factor) {
    const Value old = cast(node.input(index), x.dtype());
    return old * kept + reshape(ops::take(statistics, 0, row), old.shape()) * (factor * (1 - kept));
  };
  // The running variance is the unbiased one.
  return {cast(y, input.dtype()), running(3, ops::BatchStatistics::mean, 1),
          running(4, ops::BatchStatistics::variance, count / (count - 1))};
}

/// The finaliser of MurmurHash3: each bit of the result depends on all of `bits`.
Value scrambled(Value bits) {
  const auto folded = [](Value x, double shift) {
    return x ^ combine(ScalarFn::shift_right, x, shift);
  };
  return folded(folded(folded(bits, 16) * 0x85ebca6b, 13) * 0xc2b2ae35, 16);
}

/// Takes (x, ratio?, key).
Results dropout_in_training(const NodeContext& node) {
  const Value x = node.input(0);
  const double ratio = node.optional(1) ? ops::fetch_number(node.input(1))
                                        : node.number("p", node.number("ratio", 0.5));
  require(ratio >= 0 && ratio <= 1, "expected a ratio from 0 to 1, got {}", ratio);
  if (ratio == 0) return {x, ops::full(x.program(), {DType::boolean, x.shape()}, 1)};

  // Each index has its own random bits, so no array of the input's size is stored.
  Value bits = scrambled(node.input(2) + static_cast<double>(node.get<int64_t>("stream")));
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Value places = cast(ops::positions(x.program(), x.dim(axis), axis, x.rank()), DType::u32);
    bits = scrambled(bits + scrambled(places + 1));
  }
  const Value mask = bits > std::floor(ratio * UINT32_MAX);
  const Value kept = widen(x) * (ratio < 1 ? 1 / (1 - ratio) : 0);
  return {cast(ops::where(mask, kept, 0), x.dtype()), mask};
}

/// Takes (quantized, scale, zero point?, original).
Results dequantize_in_training(const NodeContext& node) {
  const Value y =
      std::get<Value>(onnx::find_operator("", "DequantizeLinear")->lower(node).items[0]);
  const Value x = cast(node.input(3), y.dtype());
  const Value step =
      ops::along_axis(cast(node.input(1), y.dtype()), y.shape(), node.integer("axis", 1));
  if (is_float(node.input(0).dtype())) return ops::straight_through(y, x);
  return ops::straight_through(y, ops::where(ops::abs(x - y) <= step * 0.501, x, 0));
}

/// Takes (x, shape, batch?).
Results reshape_in_training(const NodeContext& node) {
  const Value x = node.input(0);
  const int64_t exported = node.get<int64_t>("export_batch");
  const int64_t batch = node.optional(2) ? node.input(2).dim(0) : exported;
  Shape shape = ops::fetch_dims(node.input(1));
  if (!shape.empty() && shape[0] > 0 && shape[0] % exported == 0 && x.rank() > 0 &&
      x.dim(0) % batch == 0) {
    shape[0] = checked_mul(shape[0] / exported, batch);
  }
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !node.flag("allowzero")) shape[axis] = x.dim(axis);
  }
  return reshape(x, ops::inferred_shape(shape, x.size()));
}

constexpr Operator batch_norm_node{"training batch norm", "", batch_norm_in_training};
constexpr Operator dropout_node{"training dropout", "", dropout_in_training};
constexpr Operator dequantize_node{"training dequantize", "", dequantize_in_training};
constexpr Operator reshape_node{"training reshape", "", reshape_in_training};

}  // namespace

std::optional<BatchNormInputs> batch_norm_inputs(const Node& node) {
  const auto input = [&](size_t index) { return input_of(node, index); };
  if (is_one_of(node, "BatchNormalization")) {
    if (attribute_or<int64_t>(node, "spatial", 1) == 0 || node.outputs.size() > 3) return {};
    return {{input(1), input(2), input(3), input(4)}};
  }
  if (attribute_or<std::string>(node, "mode", "spatial") != "spatial") return {};
  return {{input(3), input(4), input(1), input(2)}};
}

void normalize_by_batch(Node& node, const BatchNormInputs& inputs) {
  node.op = &batch_norm_node;
  node.inputs = {input_of(node, 0), inputs.scale, inputs.bias, inputs.mean, inputs.variance};
}

void drop_by_key(Node& node, Symbol key, int64_t stream) {
  node.op = &dropout_node;
  node.inputs = {input_of(node, 0), input_of(node, 1), key};
  node.attributes.emplace_back("stream", stream);
}

void dequantize_straight_through(Node& node, Symbol original) {
  node.op = &dequantize_node;
  node.inputs = {input_of(node, 0), input_of(node, 1), input_of(node, 2), original};
}

void reshape_any_batch(Node& node, Symbol batch, int64_t export_batch) {
  node.op = &reshape_node;
  node.inputs = {input_of(node, 0), input_of(node, 1), batch};
  node.attributes.emplace_back("export_batch", export_batch);
}

}  // namespace foveal::train
