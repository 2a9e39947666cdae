#pragma once

#include "calls/planned_call.h"

/// Operations, called on arrays. Each call is a small graph that takes the same path as a model.
namespace foveal {

/// Plans the call unless its plan is in the cache, and runs it. `results`, which comes empty,
/// receives new tensors if the request has no outputs.
void call(Request request, std::pmr::vector<Datum>& results);

/// A dense copy, made where the array lies.
Tensor dense_copy(const Array& array);

/// Its plain numbers are constants.
std::shared_ptr<const PlannedCall> plan_call(Request request);

/// The types and shapes of the results. Only the data of constants is read.
std::vector<Port> infer(Request request);

}  // namespace foveal
