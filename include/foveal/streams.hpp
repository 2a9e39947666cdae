// Streams and futures in C++, over streams.h, which documents each call.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <optional>

#include "foveal/calls.hpp"
#include "foveal/streams.h"

namespace foveal {
inline namespace v1 {

using Seconds = std::chrono::duration<double>;

class Future;
class Stream;

struct AsyncOptions {
  const Stream* stream = nullptr;  ///< By default the shared queue.
  std::optional<Seconds> timeout = {};
  /// Its captures serve as the token. It must not throw.
  std::function<void(const Future& finished)> on_completion = {};
};

/// Queued work, which is also the event of its end. Destroying it neither waits nor cancels.
class Future {
 public:
  /// Queues work with a C function, whose last arguments are the options and the event.
  template <class Function, class... Args>
  static Future from(const AsyncOptions& options, Function function, Args... args);

  bool is_done() const { return wait_for(Seconds::zero()); }
  /// Whether it is done by then.
  bool wait_for(Seconds most) const {
    bool done = false;
    check(foveal_event_poll(handle(), most.count(), &done));
    return done;
  }
  /// Waits, and gives the outputs or throws the failure.
  std::vector<Value> get() const {
    size_t count = 0;
    check(foveal_event_output_count(handle(), &count));
    std::vector<Value> outputs;
    while (outputs.size() < count) {
      outputs.push_back(Value::from(foveal_event_output, handle(), outputs.size()));
    }
    return outputs;
  }
  /// False if it is too late.
  bool cancel() const { return foveal_event_cancel(handle()); }
  Seconds since(const Future& earlier) const {
    double seconds = 0;
    check(foveal_event_elapsed(earlier.handle(), handle(), &seconds));
    return Seconds(seconds);
  }

  foveal_event* handle() const { return handle_.get(); }

 private:
  using Callback = std::function<void(const Future&)>;

  Future(foveal_event* event, void (*release)(foveal_event*)) : handle_(event, release) {}

  static void complete(void* token, foveal_status /*status*/, foveal_event* event) noexcept {
    const std::unique_ptr<Callback> callback(static_cast<Callback*>(token));
    (*callback)(Future(event, [](foveal_event* /*lent*/) {}));
  }

  std::unique_ptr<foveal_event, void (*)(foveal_event*)> handle_;
};

class Stream {
 public:
  Stream() {
    foveal_stream* created = nullptr;
    check(foveal_stream_create(&created));
    handle_.reset(created, foveal_stream_release);
  }

  /// An event that is done when the work so far is.
  Future record(std::function<void(const Future&)> on_completion = {}) const {
    return Future::from({.stream = this, .on_completion = std::move(on_completion)},
                        foveal_event_record);
  }
  void wait(const Future& event) const { check(foveal_stream_wait(handle(), event.handle())); }
  void synchronize() const { check(foveal_stream_synchronize(handle())); }

  foveal_stream* handle() const { return handle_.get(); }

 private:
  std::shared_ptr<foveal_stream> handle_;
};

template <class Function, class... Args>
Future Future::from(const AsyncOptions& options, Function function, Args... args) {
  foveal_async_options raw{};
  if (options.stream != nullptr) raw.stream = options.stream->handle();
  if (options.timeout) {
    // In C, zero stands for no timeout.
    const double seconds = options.timeout->count();
    raw.timeout_seconds = seconds == 0 ? std::numeric_limits<double>::min() : seconds;
  }
  if (options.on_completion) {
    raw.on_completion = complete;
    raw.token = new Callback(options.on_completion);
  }
  foveal_event* event = nullptr;
  const foveal_status status = function(args..., sized(raw), &event);
  if (status != FOVEAL_OK) delete static_cast<Callback*>(raw.token);
  check(status);
  return {event, foveal_event_release};
}

/// Outputs that hold a tensor receive a copy of their result.
inline Future run_into_async(const Model& model, List<Value> inputs, List<Value> outputs,
                             const AsyncOptions& options = {}, const RunOptions& run = {}) {
  const foveal_run_options raw = run.for_outputs(outputs.size());
  return Future::from(options, foveal_model_run_async, model.handle(), Value::handles(inputs),
                      inputs.size(), Value::handles(outputs), outputs.size(), &raw);
}

inline Future run_async(const Model& model, List<Value> inputs, const AsyncOptions& options = {},
                        const RunOptions& run = {}) {
  return run_into_async(model, inputs, model.room_for_outputs(run), options, run);
}

inline Future execute_async(const Plan& plan, List<Operand> inputs, List<Operand> out = {},
                            const AsyncOptions& options = {}, std::span<std::byte> workspace = {}) {
  foveal_execution execution = {0,          inputs.data(),    inputs.size(),   out.data(),
                                out.size(), workspace.data(), workspace.size()};
  return Future::from(options, foveal_plan_execute_async, plan.handle(), sized(execution));
}

}  // namespace v1
}  // namespace foveal
