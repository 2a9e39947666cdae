#pragma once

#include <functional>
#include <vector>

#include "bindings.h"
#include "foveal/streams.hpp"

/// Queued work, as a `foveal.Future`.
namespace foveal::python {

/// The keywords that every function which queues work takes.
struct Queuing {
  nb::handle stream;
  nb::handle timeout;
  nb::handle on_completion;
  nb::handle token;
};

/// Turns the outputs into the future's result. What it captures lives until the work has ended,
/// and is destroyed under the interpreter's lock.
using Deliver = std::function<nb::object(std::vector<Value> outputs)>;

nb::object submit(const Queuing& queuing, const std::function<Future(const AsyncOptions&)>& start,
                  Deliver deliver);

}  // namespace foveal::python
