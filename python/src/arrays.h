#pragma once

#include <vector>

#include "bindings.h"

/// Values to and from NumPy.
namespace foveal::python {

void import_numpy();

/// The NumPy type of elements; `object` for strings.
nb::handle numpy_dtype(foveal_dtype dtype);

/// An array, a list of arrays for a sequence, or `None`. Numbers are not copied.
nb::object to_python(Value value);

/// The value to feed to `port`. It may point into arrays, which are added to `owners`.
Value from_python(nb::handle object, const foveal_port& port, std::vector<nb::object>& owners);

}  // namespace foveal::python
