#include <array>
#include <cstring>

#include "arrays.h"
#include "bindings.h"
#include "foveal/bounds.hpp"

namespace foveal::python {
namespace {

/// By status. They are kept until the process ends.
std::array<nb::handle, FOVEAL_TIMED_OUT + 1> error_types;

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // What a signal handler raised, such as KeyboardInterrupt, is why the work stopped.
    if (error.status() == FOVEAL_CANCELLED && PyErr_Occurred() != nullptr) return;
    // Likewise if it raised within a kernel in Python, which has left it pending.
    if (PyErr_Occurred() == nullptr && Py_MakePendingCalls() != 0) return;
    const auto size = static_cast<Py_ssize_t>(std::strlen(error.what()));
    const nb::object message =
        checked(PyUnicode_DecodeUTF8(error.what(), size, "backslashreplace"));
    PyErr_SetObject(error_types.at(error.status()).ptr(), message.ptr());
  }
}

void bind_errors() {
  const nb::module_ errors = nb::module_::import_("foveal._errors");
  const auto bind = [&](foveal_status status, const char* name) {
    error_types.at(status) = nb::getattr(errors, name).release();
  };
  bind(FOVEAL_INVALID_ARGUMENT, "InvalidArgumentError");
  bind(FOVEAL_INVALID_MODEL, "InvalidModelError");
  bind(FOVEAL_UNSUPPORTED, "UnsupportedError");
  bind(FOVEAL_IO_ERROR, "FileError");
  bind(FOVEAL_OUT_OF_MEMORY, "OutOfMemoryError");
  bind(FOVEAL_INTERNAL_ERROR, "Error");
  bind(FOVEAL_CANCELLED, "CancelledError");
  bind(FOVEAL_TIMED_OUT, "TimedOutError");
  nb::register_exception_translator(raise_in_python);
}

/// Python runs signal handlers on its main thread alone, which is also where pending calls run.
void heed_signals() {
  static constexpr auto handler_raises = [](void* /*context*/) {
    const nb::gil_scoped_acquire lock;
    return PyErr_CheckSignals() != 0;
  };
  Py_AddPendingCall([](void*) { return foveal_set_interrupter(handler_raises, nullptr), 0; },
                    nullptr);
}

void bind_library(nb::module_& module) {
  module.attr("version") = foveal_version();
  module.def("cpu_target", [] { return to_str(cpu_target()); });
  module.def("threads", foveal_threads, "The thread count of models that name none.");
  module.def("set_threads", set_threads, nb::arg("threads"),
             "Sets the thread count of models that are loaded from now on and name none.");
  module.def(
      "limit", [](nb::handle name) { return limit(c_string(name)); }, nb::arg("name"),
      "One of the limits on input: tensor_bytes, rank, nodes, nesting or steps.");
  module.def(
      "set_limit", [](nb::handle name, int64_t value) { set_limit(c_string(name), value); },
      nb::arg("name"), nb::arg("value"), "Moves a limit, for all that is loaded or planned later.");
}

}  // namespace
}  // namespace foveal::python

NB_MODULE(_native, module) {
  using namespace foveal::python;
  // Operators that a program still holds at exit are no leak to tell its user of.
  nanobind::set_leak_warnings(false);
  import_numpy();
  bind_errors();
  heed_signals();
  bind_library(module);
  bind_devices(module);
  bind_model(module);
  bind_images(module);
  bind_symbols(module);
  bind_calls(module);
  bind_builder(module);
  bind_streams(module);
  bind_plugins(module);
  bind_memory(module);
  bind_quantize(module);
  bind_training(module);
}
