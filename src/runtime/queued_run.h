#pragma once

#include <memory>
#include <vector>

#include "core/stop_signal.h"
#include "runtime/model.h"

namespace foveal {

/// A run of a model that holds all that it needs, and can be stopped.
struct QueuedRun {
  std::shared_ptr<const Model> model;
  std::vector<Datum> inputs;
  std::vector<Symbol> wanted;
  /// As for `Model::run`, but tensors are written only once the run can no longer fail or stop.
  std::vector<Datum> outputs;
  bool checks_finite = false;
  const Device* output_device = nullptr;

  std::vector<Datum> operator()(StopSignal& stop) const;
};

}  // namespace foveal
