#pragma once

#include <map>
#include <unordered_set>

#include "quantize/layers.h"

namespace foveal::quantizer {

/// Which tensors are to be in 8 bits, so that they stay so from one layer to the next.
struct Placement {
  Placement(const OnnxIndex& index, std::span<const Layer> chosen);

  /// The inputs of a node that it takes in 8 bits. One that is not `stored` is quantized for such
  /// nodes alone.
  std::span<const Symbol> quantized_inputs(const Node& node) const;

  /// The tensors that all their readers get in 8 bits, each with the one whose range it has.
  std::map<Symbol, Symbol> stored;
  std::unordered_set<const Node*> layers, joins;
};

/// The bounds of a Relu, or of a Clip if they are constant.
std::optional<std::pair<double, double>> clip_bounds(const OnnxIndex& index, const Node& node);

}  // namespace foveal::quantizer
