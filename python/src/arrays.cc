#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>

#include "foveal/devices.hpp"
#include "naming.h"

namespace foveal::python {
namespace {

static_assert(std::is_same_v<npy_intp, int64_t>, "shapes pass to and from NumPy as they are");

/// By element type, once it has been used. They are kept until the process ends.
std::array<PyObject*, FOVEAL_FLOAT6_E3M2FN + 1> numpy_dtypes{};

PyArrayObject* as_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

/// A new reference, for the NumPy functions that take one over.
PyArray_Descr* new_descr(foveal_dtype dtype) {
  return reinterpret_cast<PyArray_Descr*>(numpy_dtype(dtype).inc_ref().ptr());
}

std::span<const int64_t> shape_of(PyArrayObject* array) {
  return {PyArray_DIMS(array), static_cast<size_t>(PyArray_NDIM(array))};
}

foveal_dtype dtype_of(PyArray_Descr* type) {
  auto* descr = reinterpret_cast<PyObject*>(type);
  const auto known = std::ranges::find(numpy_dtypes, descr);
  if (known != numpy_dtypes.end()) return static_cast<foveal_dtype>(known - numpy_dtypes.begin());
  if (std::string_view("OSUT").find(type->kind) != std::string_view::npos) {
    return FOVEAL_STRING;
  }
  const std::string name = from_str(nb::handle(descr).attr("name"));
  const foveal_dtype dtype = foveal_dtype_from_name(name.c_str());
  if (dtype == FOVEAL_UNKNOWN_DTYPE) refuse("there are no tensors of " + name);
  return dtype;
}

nb::object any_array(nb::handle object, PyArray_Descr* descr = nullptr, int requirements = 0) {
  return checked(PyArray_FromAny(object.ptr(), descr, 0, 0, requirements, nullptr));
}

/// Python's own numbers and lists have no width, so they take the `expected` one if that keeps
/// their kind. Everything else keeps its type.
nb::object to_array(nb::handle object, foveal_dtype expected) {
  PyObject* raw = object.ptr();
  if (PyArray_Check(raw) || nb::isinstance<DeviceTensor>(object)) return nb::borrow(object);
  if (expected == FOVEAL_STRING) return any_array(object, new_descr(expected));
  if (!PyArray_IsAnyScalar(raw) && nb::hasattr(object, "__dlpack__"))
    return array_from_dlpack(object);
  nb::object array = any_array(object);
  const bool is_plain = is_list(object) || PyLong_Check(raw) || PyFloat_CheckExact(raw);
  if (!is_plain || expected == FOVEAL_UNKNOWN_DTYPE) return array;
  auto* target = reinterpret_cast<PyArray_Descr*>(numpy_dtype(expected).ptr());
  const bool fits =
      PyArray_SIZE(as_array(array)) == 0 ||
      (PyArray_ISINTEGER(as_array(array)) && PyDataType_ISINTEGER(target)) ||
      PyArray_CanCastTypeTo(PyArray_DESCR(as_array(array)), target, NPY_SAME_KIND_CASTING) != 0;
  return fits ? any_array(object, new_descr(expected)) : array;
}

Value tensor_from(nb::handle object, foveal_dtype expected, std::vector<nb::object>& owners) {
  nb::object array = to_array(object, expected);
  if (!is_array(array)) return nb::cast<const DeviceTensor&>(array).value.shared();
  const foveal_dtype dtype = dtype_of(PyArray_DESCR(as_array(array)));
  if (dtype == FOVEAL_STRING && (expected == dtype || expected == FOVEAL_UNKNOWN_DTYPE)) {
    std::vector<std::string> strings;
    for (const nb::handle text : nb::object(array.attr("flat"))) strings.push_back(from_str(text));
    return Value::of_strings(shape_of(as_array(array)), strings);
  }
  if (dtype == FOVEAL_STRING) {
    refuse(std::string("expected ") + foveal_dtype_name(expected) + ", got strings or objects");
  }
  const bool is_dense_and_native = PyArray_ISCARRAY_RO(as_array(array));
  if (!is_dense_and_native) {
    array = any_array(array, new_descr(dtype), NPY_ARRAY_CARRAY_RO);
  }
  PyArrayObject* dense = as_array(owners.emplace_back(std::move(array)));
  return Value::wrap(dtype, shape_of(dense), PyArray_DATA(dense));
}

nb::object tensor_to_python(Value tensor) {
  if (device_of(tensor) != "cpu") return nb::cast(DeviceTensor{std::move(tensor)});
  const std::span<const int64_t> shape = tensor.shape();
  void* data = tensor.data();
  nb::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, new_descr(tensor.dtype()), static_cast<int>(shape.size()), shape.data(),
      nullptr, data, data != nullptr ? NPY_ARRAY_CARRAY : 0, nullptr));
  if (tensor.dtype() == FOVEAL_STRING) {
    auto** items = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
    for (size_t i = 0; i < tensor.size(); ++i) {
      Py_XDECREF(std::exchange(items[i], to_str(tensor.string(i)).release().ptr()));
    }
    return array;
  }
  nb::capsule owner(tensor.release(), [](void* handle) noexcept {
    foveal_value_release(static_cast<foveal_value*>(handle));
  });
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) != 0) throw nb::python_error();
  return array;
}

}  // namespace

void import_numpy() {
  if (_import_array() != 0) throw nb::python_error();
  for (foveal_dtype dtype = FOVEAL_FLOAT32; dtype < FOVEAL_BFLOAT16; ++dtype) numpy_dtype(dtype);
}

nb::handle numpy_dtype(foveal_dtype dtype) {
  PyObject*& known = numpy_dtypes.at(dtype);
  if (known == nullptr) {
    // NumPy learns the narrow types, and their names, from ml_dtypes.
    if (dtype >= FOVEAL_BFLOAT16) nb::module_::import_("ml_dtypes");
    const char* name = dtype == FOVEAL_STRING ? "object" : foveal_dtype_name(dtype);
    known = nb::module_::import_("numpy").attr("dtype")(name).release().ptr();
  }
  return known;
}

foveal_dtype dtype_from(nb::handle type) {
  // NumPy knows the names of the narrow types only once ml_dtypes is imported.
  if (nb::isinstance<nb::str>(type)) {
    if (const foveal_dtype dtype = foveal_dtype_from_name(c_string(type).c_str())) return dtype;
  }
  PyArray_Descr* descr = nullptr;
  if (type.is_none() || PyArray_DescrConverter(type.ptr(), &descr) == 0) {
    PyErr_Clear();
    refuse(std::string("expected an element type, got ") + nb::repr(type).c_str());
  }
  const nb::object owner = nb::steal(reinterpret_cast<PyObject*>(descr));
  return dtype_of(descr);
}

bool is_array(nb::handle object) { return PyArray_Check(object.ptr()); }

bool is_writable_array(nb::handle object) {
  return is_array(object) && PyArray_ISWRITEABLE(as_array(object));
}

bool view_array(nb::handle object, foveal_operand& operand) {
  if (!is_array(object) || !PyArray_ISNOTSWAPPED(as_array(object))) return false;
  PyArrayObject* array = as_array(object);
  operand.dtype = dtype_of(PyArray_DESCR(array));
  if (operand.dtype == FOVEAL_STRING) return false;
  operand.kind = FOVEAL_OPERAND_ARRAY;
  operand.rank = PyArray_NDIM(array);
  operand.shape = PyArray_DIMS(array);
  operand.byte_strides = PyArray_IS_C_CONTIGUOUS(array) ? nullptr : PyArray_STRIDES(array);
  operand.data = PyArray_DATA(array);
  return true;
}

nb::object to_python(Value value) {
  if (value.kind() == FOVEAL_TENSOR) return tensor_to_python(std::move(value));
  if (value.kind() == FOVEAL_NOTHING) return nb::none();
  nb::list arrays;
  for (size_t i = 0; i < value.length(); ++i) arrays.append(tensor_to_python(value.at(i)));
  return arrays;
}

Value value_from(nb::handle object, const foveal_port& port, std::vector<nb::object>& owners) {
  if (object.is_none()) return {};
  if (!port.is_sequence || !is_list(object)) return tensor_from(object, port.dtype, owners);
  std::vector<Value> tensors;
  for (const nb::handle item : object) tensors.push_back(tensor_from(item, port.dtype, owners));
  return Value::sequence_of(tensors);
}

Value from_python(nb::handle object, const foveal_port& port, std::vector<nb::object>& owners) {
  return naming({"input '", port.name, "'"}, [&] { return value_from(object, port, owners); });
}

}  // namespace foveal::python
