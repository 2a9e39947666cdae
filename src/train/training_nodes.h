#pragma once

#include <optional>

#include "graph/graph.h"

/// Turns nodes of an inference graph into what they are in training.
namespace foveal::train {

struct BatchNormInputs {
  Symbol scale, bias, mean, variance;
};
/// Nothing for a normalisation that is not by channel.
std::optional<BatchNormInputs> batch_norm_inputs(const Node& node);
/// Its second and third outputs become the new running mean and variance.
void normalize_by_batch(Node& node, const BatchNormInputs& inputs);

/// The mask follows from the uint32 scalar `key` and from `stream`, and from nothing else.
void drop_by_key(Node& node, Symbol key, int64_t stream);

/// Passes the gradient on to `original`, where quantizing it did not saturate.
void dequantize_straight_through(Node& node, Symbol original);

/// For a Reshape to a constant shape, in which the size of the batch may be written. If the tensor
/// `batch` is there, its first extent takes the place of the export's.
void reshape_any_batch(Node& node, Symbol batch, int64_t export_batch);

}  // namespace foveal::train
