#pragma once

#include "api/boundary.h"
#include "foveal/streams.h"
#include "runtime/work_queue.h"

namespace foveal::api {

/// Queues `spec` as `options` say, and hands its event to the caller, if that wants one.
void submit(JobSpec spec, const foveal_async_options* options, foveal_event** event);

/// The same for what `make_spec` gives, behind the boundary.
template <class Make>
foveal_status queue(const foveal_async_options* options, foveal_event** event,
                    const Make& make_spec) noexcept {
  if (event != nullptr) *event = nullptr;
  return guarded([&] { submit(make_spec(), options, event); });
}

}  // namespace foveal::api
