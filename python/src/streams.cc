#include "pending.h"

namespace foveal::python {
namespace {

using namespace nb::literals;

struct Pending {
  nb::object future;
  Deliver deliver;
};

void complete(Pending* owned, const Future& finished) {
  const nb::gil_scoped_acquire lock;
  const std::unique_ptr<Pending> pending(owned);
  try {
    // As a Python function, so that it raises what any other call would.
    const nb::object outcome = nb::cpp_function([&] { return pending->deliver(finished.get()); });
    pending->future.attr("_complete")(outcome);
  } catch (nb::python_error& error) {
    error.discard_as_unraisable(pending->future);
  }
}

AsyncOptions options_of(const Queuing& queuing) {
  AsyncOptions options;
  if (!nb::try_cast(queuing.stream, options.stream)) {
    refuse(std::string("stream: expected a Stream, got ") + nb::inst_name(queuing.stream).c_str());
  }
  if (queuing.timeout.is_none()) return options;
  double seconds = 0;
  if (!nb::try_cast(queuing.timeout, seconds)) {
    refuse(std::string("timeout: expected seconds, got ") + nb::repr(queuing.timeout).c_str());
  }
  options.timeout = Seconds(seconds);
  return options;
}

nb::object record(nb::pointer_and_handle<Stream> stream, nb::handle on_completion,
                  nb::handle token) {
  return submit(
      {stream.h, nb::none(), on_completion, token},
      [](const AsyncOptions& options) { return Future::from(options, foveal_event_record); },
      [](const std::vector<Value>&) { return nb::none(); });
}

const Future& event_of(nb::handle future) {
  if (!nb::hasattr(future, "_event")) {
    refuse(std::string("expected a foveal.Future, got ") + nb::inst_name(future).c_str());
  }
  return nb::cast<const Future&>(future.attr("_event"));
}

}  // namespace

nb::object submit(const Queuing& queuing, const std::function<Future(const AsyncOptions&)>& start,
                  Deliver deliver) {
  AsyncOptions options = options_of(queuing);
  nb::object future =
      nb::module_::import_("foveal._streams").attr("Future")(queuing.on_completion, queuing.token);
  auto* pending = new Pending{future, std::move(deliver)};
  options.on_completion = std::bind_front(complete, pending);
  std::optional<Future> event;
  try {
    event = start(options);
  } catch (...) {
    delete pending;
    throw;
  }
  future.attr("_event") = nb::cast(std::move(*event));
  return future;
}

void bind_streams(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Future>(module, "Event")
      .def("cancel", &Future::cancel)
      .def("seconds_since", [](const Future& self, nb::handle earlier) {
        const Future& from = event_of(earlier);
        return unlocked([&] { return self.since(from).count(); });
      });
  nb::class_<Stream>(module, "Stream", "Does one piece of work at a time, in the order it came.")
      .def(nb::init<>())
      .def("record", record, nb::kw_only(), "on_completion"_a = nb::none(), "token"_a = nb::none(),
           "A future that is done when the work so far is.")
      .def(
          "wait", [](const Stream& self, nb::handle event) { self.wait(event_of(event)); },
          "event"_a.none(), "Later work starts after that future, however it ends.")
      .def("synchronize", &Stream::synchronize, Unlocked(),
           "Waits for the work so far, and raises the first failure since it was last called.");
  // Queued work calls into the interpreter, so it must end before that does.
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(foveal_shut_down, Unlocked()));
}

}  // namespace foveal::python
