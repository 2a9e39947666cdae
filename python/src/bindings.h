#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "foveal/foveal.hpp"

namespace foveal::python {

namespace nb = nanobind;

void bind_model(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_images(nb::module_& module);
void bind_symbols(nb::module_& module);
void bind_calls(nb::module_& module);
void bind_builder(nb::module_& module);
void bind_streams(nb::module_& module);
void bind_plugins(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_quantize(nb::module_& module);
void bind_training(nb::module_& module);

nb::object to_python(Model model);
/// A dict of arrays as the inputs of a `foveal.Model`. They may point into arrays, which are added
/// to `owners`.
std::vector<Value> inputs_of(nb::handle model, nb::handle feeds, std::vector<nb::object>& owners);
/// A `foveal.Port`.
nb::object to_python(const foveal_port& port);

[[noreturn]] inline void refuse(const std::string& message) {
  throw Error(FOVEAL_INVALID_ARGUMENT, message);
}

/// Takes over what a function of Python's C interface returned, or raises its error.
template <class Object = nb::object>
Object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal<Object>(result);
}

// Text in a model need not be UTF-8, so stray bytes make the round trip as surrogates.

inline nb::str to_str(std::string_view text) {
  return checked<nb::str>(PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape"));
}

/// Takes `str` or `bytes`.
inline std::string from_str(nb::handle text) {
  if (!nb::isinstance<nb::str>(text) && !nb::isinstance<nb::bytes>(text)) {
    refuse(std::string("expected a string, got ") + nb::inst_name(text).c_str());
  }
  const auto bytes =
      nb::isinstance<nb::bytes>(text)
          ? nb::borrow<nb::bytes>(text)
          : checked<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  return {bytes.c_str(), bytes.size()};
}

/// For a name or path, which C would cut short at a null character.
inline std::string c_string(nb::handle text) {
  std::string result = from_str(text);
  if (result.find('\0') != std::string::npos) {
    refuse(nb::repr(text).c_str() + std::string(" holds a null character"));
  }
  return result;
}

/// Lets other Python threads go on meanwhile.
template <class Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

/// Calls `read`, unlocked, with a file's path if `source` is `str`, or its content if `bytes`.
template <class Read>
auto read_source(nb::handle source, const Read& read) {
  if (nb::isinstance<nb::bytes>(source)) {
    const auto bytes = nb::borrow<nb::bytes>(source);
    const std::span content(static_cast<const std::byte*>(bytes.data()), bytes.size());
    return unlocked([&] { return read(content); });
  }
  const std::string path = c_string(source);
  return unlocked([&] { return read(path); });
}

}  // namespace foveal::python
