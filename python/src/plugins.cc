#include <algorithm>
#include <cstring>
#include <memory>

#include "foveal/plugin.hpp"
#include "operands.h"

namespace foveal::python {
namespace {

template <class T>
nb::tuple tuple_of(const T* items, size_t count) {
  nb::list list;
  for (const T item : std::span(items, count)) list.append(item);
  return nb::tuple(list);
}

nb::object value_of(const foveal_attribute& attribute) {
  switch (attribute.kind) {
    case FOVEAL_ATTRIBUTE_INTEGER: return nb::int_(attribute.integer);
    case FOVEAL_ATTRIBUTE_FLOAT: return nb::float_(attribute.number);
    case FOVEAL_ATTRIBUTE_TEXT: return to_str(attribute.text);
    case FOVEAL_ATTRIBUTE_INTEGERS: return tuple_of(attribute.integers, attribute.count);
    default: return tuple_of(attribute.numbers, attribute.count);
  }
}

/// Calls a method of the functions at `place`, with the inputs as `convert` gives them.
nb::object call_method(size_t place, const char* method, const foveal_kernel_call& call,
                       nb::object (*convert)(const foveal_buffer&), nb::handle outputs) {
  nb::list inputs;
  for (const foveal_buffer& input : std::span(call.inputs, call.input_count)) {
    inputs.append(input.dtype == FOVEAL_UNKNOWN_DTYPE ? nb::none() : convert(input));
  }
  nb::dict attributes;
  for (const foveal_attribute& attribute : std::span(call.attributes, call.attribute_count)) {
    attributes[attribute.name] = value_of(attribute);
  }
  const nb::object functions = nb::module_::import_("foveal._plugins").attr("registered")[place];
  return functions.attr(method)(inputs, outputs, attributes);
}

nb::object type_of(const foveal_buffer& buffer) {
  return nb::make_tuple(numpy_dtype(buffer.dtype), tuple_of(buffer.shape, buffer.rank));
}

/// The kernel may keep its arguments, or change them.
nb::object copy_of(const foveal_buffer& buffer) {
  return to_python(Value::from(foveal_tensor_copy, buffer.dtype, buffer.shape, buffer.rank,
                               buffer.data, nullptr));
}

void infer(size_t place, const foveal_kernel_call& call) {
  const nb::object types = call_method(place, "infer", call, type_of, nb::int_(call.output_count));
  for (size_t i = 0; i < call.output_count; ++i) {
    foveal_buffer& output = call.outputs[i];
    const nb::tuple shape(nb::object(types[i].attr("shape")));
    output.dtype = dtype_from(types[i].attr("dtype"));
    output.rank = shape.size();  // The library refuses one past the limit.
    for (size_t axis = 0; axis < std::min<size_t>(output.rank, FOVEAL_MAX_RANK); ++axis) {
      if (!nb::try_cast(shape[axis], output.shape[axis])) {
        refuse(std::string("expected a shape of integers, got ") + nb::repr(shape).c_str());
      }
    }
  }
}

void compute(size_t place, const foveal_kernel_call& call) {
  const std::span buffers(call.outputs, call.output_count);
  nb::list outputs;
  for (const foveal_buffer& buffer : buffers) outputs.append(copy_of(buffer));
  call_method(place, "compute", call, copy_of, outputs);
  for (size_t i = 0; i < buffers.size(); ++i) {
    Operand result;
    view_array(outputs[i], result);
    std::memcpy(buffers[i].data, result.data, nb::cast<size_t>(outputs[i].attr("nbytes")));
  }
}

bool is_main_thread() {
  const nb::module_ threading = nb::module_::import_("threading");
  return threading.attr("main_thread")().attr("ident").equal(threading.attr("get_ident")());
}

/// Has the main thread raise it when it next runs Python.
void raise_later(const nb::python_error& error) {
  const auto raise = [](void* kept) {
    std::unique_ptr<nb::python_error>(static_cast<nb::python_error*>(kept))->restore();
    return -1;
  };
  Py_AddPendingCall(raise, new nb::python_error(error));
}

OperatorDefinition::Kernel locked(void (*step)(size_t, const foveal_kernel_call&), size_t place) {
  return [step, place](const foveal_kernel_call& call) {
    const nb::gil_scoped_acquire lock;
    try {
      step(place, call);
    } catch (const nb::python_error& error) {
      const std::string traceback = error.what();  // Text needs no lock.
      // Only text crosses the C interface, but the likes of KeyboardInterrupt must come through.
      if (!error.matches(PyExc_Exception) && is_main_thread()) raise_later(error);
      refuse(traceback);
    }
  };
}

void register_functions(nb::handle domain, nb::handle name, size_t inputs, size_t optional_inputs,
                        size_t outputs, const nb::dict& defaults, size_t required, size_t place) {
  ArgumentReader reader;
  std::forward_list<std::string> names;
  std::vector<Attribute> attributes;
  for (const auto [key, value] : defaults) {
    attributes.push_back(reader.attribute(names.emplace_front(c_string(key)).c_str(), value));
  }
  register_operator({c_string(domain), c_string(name), inputs, optional_inputs, outputs, attributes,
                     required, locked(infer, place), locked(compute, place)});
}

}  // namespace

void bind_plugins(nb::module_& module) {
  module.def("register_operator", register_functions);
  module.def("load_operator", [](nb::handle path, nb::handle name) {
    return to_str(foveal_operator_name(load_operator(c_string(path), c_string(name)).handle()));
  });
}

}  // namespace foveal::python
