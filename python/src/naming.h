#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "bindings.h"

namespace foveal::python {

/// Runs `work`, which converts arguments, and puts the parts of `place` before its errors.
template <class Work>
auto naming(std::initializer_list<std::string_view> place, const Work& work) {
  const auto within = [&](const std::string& message) {
    std::string text;
    for (const std::string_view part : place) text += part;
    return text + ": " + message;
  };
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.status(), within(error.what()));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    refuse(within(from_str(nb::str(error.value()))));
  }
}

}  // namespace foveal::python
