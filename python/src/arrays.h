#pragma once

#include <vector>

#include "bindings.h"
#include "foveal/calls.h"

/// Values to and from NumPy.
namespace foveal::python {

/// What a tensor on an accelerator is in Python.
struct DeviceTensor {
  Value value;
};

void import_numpy();

/// The NumPy type of elements; `object` for strings.
nb::handle numpy_dtype(foveal_dtype dtype);

/// Whatever `numpy.dtype` takes.
foveal_dtype dtype_from(nb::handle type);

inline bool is_list(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}
bool is_array(nb::handle object);
bool is_writable_array(nb::handle object);
/// Describes an array of numbers where it lies. False for an array of the other byte order, and
/// for anything else.
bool view_array(nb::handle object, foveal_operand& operand);

/// An array or `DeviceTensor`, a list of them for a sequence, or `None`. Numbers are not copied.
nb::object to_python(Value value);

/// The array or `DeviceTensor` of an object that has `__dlpack__`.
nb::object array_from_dlpack(nb::handle source);

/// The value to feed to `port`. It may point into arrays, which are added to `owners`.
Value value_from(nb::handle object, const foveal_port& port, std::vector<nb::object>& owners);
/// The same, naming the port in any error.
Value from_python(nb::handle object, const foveal_port& port, std::vector<nb::object>& owners);

}  // namespace foveal::python
