#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/model.h"

namespace foveal {

/// What is known of an input that is not run: its value, its shape, or only its declaration.
struct InputHint {
  Datum value;
  std::optional<Shape> shape;
};

struct InspectedTensor {
  Port port;                   ///< Whatever is not certain is left open.
  const Node* node = nullptr;  ///< None for an input.
  bool depends_on_data = false;
  double multiply_adds = 0;  ///< Its node's, at the first of the node's outputs.
};

struct Inspection {
  std::vector<InspectedTensor> tensors;  ///< The inputs, then what each node gives.
  /// Those of subgraphs, without their names. Extents that depend on data count at their largest.
  std::vector<Port> nested_tensors;
  /// What was assumed, and why tensors are unknown.
  std::vector<std::string> notes;
  int64_t weight_bytes = 0;  ///< As the model stores them.
  // Unknown if an output is. Extents that depend on data count at their largest.
  std::optional<int64_t> packed_weight_bytes;
  std::optional<int64_t> workspace_bytes;
  // For an accelerator.
  const Device* device = nullptr;
  int64_t device_bytes = 0;
  std::vector<Placement> placements;
};

/// Lowers the model without running it. There is one hint for each input.
Inspection inspect(const Model& model, std::span<const InputHint> hints);

/// Opens up whatever `port` says that does not also hold for `type`. The first type sets it.
void widen_port(Port& port, const Type& type, bool is_first);

}  // namespace foveal
