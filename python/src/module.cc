#include <array>
#include <cstring>

#include "arrays.h"
#include "bindings.h"

namespace foveal::python {
namespace {

/// By status. They are kept until the process ends.
std::array<nb::handle, FOVEAL_TIMED_OUT + 1> error_types;

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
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

void bind_library(nb::module_& module) {
  module.attr("version") = foveal_version();
  module.def("cpu_target", [] { return to_str(cpu_target()); });
  module.def("threads", foveal_threads, "The thread count of models that name none.");
  module.def("set_threads", set_threads, nb::arg("threads"),
             "Sets the thread count of models that are loaded from now on and name none.");
  module.def("devices", [] {
    nb::list all;
    for (const foveal_device& device : devices()) {
      all.append(nb::make_tuple(device.name, device.description));
    }
    return all;
  });
}

}  // namespace
}  // namespace foveal::python

NB_MODULE(_native, module) {
  using namespace foveal::python;
  // Operators that a program still holds at exit are no leak to tell its user of.
  nanobind::set_leak_warnings(false);
  import_numpy();
  bind_errors();
  bind_library(module);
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
