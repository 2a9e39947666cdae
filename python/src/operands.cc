#include "operands.h"

#include <algorithm>
#include <cstring>

namespace foveal::python {
namespace {

bool is_a(nb::handle object, const char* type_name) {
  return nb::isinstance(object, nb::module_::import_("foveal._types").attr(type_name));
}

[[noreturn]] void refuse_attribute(const char* name, nb::handle object) {
  refuse(std::string("attribute '") + name + "': cannot take " + nb::repr(object).c_str());
}

/// For Python's integers and NumPy's.
int64_t to_integer(nb::handle object) {
  const int64_t value = PyLong_AsLongLong(object.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    refuse(std::string("expected an integer of 64 bits, got ") + nb::repr(object).c_str());
  }
  return value;
}

}  // namespace

nb::object result_to_python(Value value) {
  return value.kind() == FOVEAL_SYMBOL ? nb::cast(Symbol{std::move(value)})
                                       : to_python(std::move(value));
}

nb::object results_to_python(std::span<Value> values, bool as_tuple) {
  if (values.size() == 1 && !as_tuple) return result_to_python(std::move(values.front()));
  nb::list results;
  for (Value& value : values) results.append(result_to_python(std::move(value)));
  return nb::tuple(results);
}

Operand ArgumentReader::input(nb::handle object, bool is_list) {
  PyObject* raw = object.ptr();
  if (Operand array; view_array(object, array)) return array;
  if (object.is_none()) return {};
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) return to_integer(object);
  if (PyFloat_CheckExact(raw)) return PyFloat_AS_DOUBLE(raw);
  if (nb::isinstance<DeviceTensor>(object)) return nb::cast<const DeviceTensor&>(object).value;
  if (nb::isinstance<Symbol>(object)) {
    has_seen_symbol_ = true;
    return nb::cast<const Symbol&>(object).value;
  }
  if (PyTuple_Check(raw) && !PyTuple_CheckExact(raw)) {
    if (const Operand marked = marked_input(object, is_list); marked.kind != FOVEAL_OPERAND_NONE) {
      return marked;
    }
  }
  return values_.emplace_front(value_from(object, {.is_sequence = is_list}, owners_));
}

/// Nothing, unless it is one of the package's named tuples.
Operand ArgumentReader::marked_input(nb::handle object, bool is_list) {
  if (is_a(object, "Constant")) return constant(input(object[0], is_list));
  if (!is_a(object, "TensorType") && !is_a(object, "Port")) return {};
  const nb::object shape = object.attr("shape");
  if (!python::is_list(shape))
    refuse(std::string("expected a shape, got ") + nb::repr(shape).c_str());
  const std::span extents = array_of<int64_t>(nb::len(shape));
  for (size_t axis = 0; axis < extents.size(); ++axis) extents[axis] = to_integer(shape[axis]);
  Operand array;
  array.kind = FOVEAL_OPERAND_ARRAY;
  array.dtype = dtype_from(object.attr("dtype"));
  array.rank = extents.size();
  array.shape = extents.data();
  return array;
}

std::pmr::vector<Operand> ArgumentReader::outputs(nb::handle out) {
  auto operands = list<Operand>(0);
  const auto add = [&](nb::handle array) {
    if (is_writable_array(array) && view_array(array, operands.emplace_back())) return;
    if (nb::isinstance<DeviceTensor>(array)) return operands.push_back(input(array));
    refuse(std::string("out: expected a writable array of numbers in native byte order, got ") +
           (is_array(array) ? "another array" : nb::inst_name(array).c_str()));
  };
  if (python::is_list(out)) {
    for (const nb::handle array : owners_.emplace_back(nb::tuple(out))) add(array);
  } else if (!out.is_none()) {
    add(out);
  }
  return operands;
}

Attribute ArgumentReader::attribute(const char* name, nb::handle object) {
  PyObject* raw = object.ptr();
  if (object.is_none()) return {name, std::optional<int64_t>()};
  if (PyLong_Check(raw)) return {name, to_integer(object)};
  if (PyFloat_Check(raw)) return {name, PyFloat_AS_DOUBLE(raw)};
  if (PyUnicode_Check(raw)) {
    const char* text = nullptr;
    if (!nb::try_cast(object, text) || std::strlen(text) < nb::len(object))
      refuse_attribute(name, object);
    return {name, text};
  }
  if (is_list(object)) return list_attribute(name, object);
  if (PyType_Check(raw) || nb::hasattr(object, "isnative")) {
    return {name, foveal_dtype_name(dtype_from(object))};
  }
  // NumPy's arrays and scalars.
  if (nb::hasattr(object, "tolist"))
    return attribute(name, owners_.emplace_back(object.attr("tolist")()));
  if (PyRange_Check(raw)) return list_attribute(name, nb::tuple(object));
  if (PyCallable_Check(raw) == 0) refuse_attribute(name, object);
  if (as_operator(object) == nullptr) {
    object = owners_.emplace_back(nb::module_::import_("foveal._calls").attr("fuse")(object));
  }
  return {name, *as_operator(object)};
}

Attribute ArgumentReader::list_attribute(const char* name, nb::handle items) {
  const std::span elements(PySequence_Fast_ITEMS(items.ptr()), nb::len(items));
  Attribute list(name, std::optional<int64_t>());
  list.count = elements.size();
  if (std::ranges::all_of(elements,
                          [](PyObject* item) { return PyIndex_Check(item) && !is_array(item); })) {
    list.kind = FOVEAL_ATTRIBUTE_INTEGERS;
    const std::span integers = array_of<int64_t>(list.count);
    std::ranges::transform(elements, integers.begin(), to_integer);
    list.integers = integers.data();
    return list;
  }
  list.kind = FOVEAL_ATTRIBUTE_FLOATS;
  const std::span numbers = array_of<double>(list.count);
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (!nb::try_cast(nb::handle(elements[i]), numbers[i])) refuse_attribute(name, items);
  }
  list.numbers = numbers.data();
  return list;
}

}  // namespace foveal::python
