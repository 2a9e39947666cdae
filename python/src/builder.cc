#include "foveal/builder.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "operands.h"

namespace foveal::python {
namespace {

using namespace nb::literals;

/// They point into `names`.
std::vector<Extent> extents_of(nb::handle shape, std::forward_list<std::string>& names) {
  if (!is_list(shape)) refuse(std::string("expected a shape, got ") + nb::repr(shape).c_str());
  std::vector<Extent> extents;
  for (const nb::handle extent : shape) {
    if (int64_t size = -1; extent.is_none() || nb::try_cast(extent, size)) {
      extents.emplace_back(size);
    } else {
      extents.emplace_back(names.emplace_front(c_string(extent)).c_str());
    }
  }
  return extents;
}

Symbol add_input(Builder& builder, nb::handle name, nb::handle dtype, nb::handle shape,
                 const std::vector<int64_t>& example) {
  std::forward_list<std::string> names;
  return {builder.input(c_string(name), dtype_from(dtype), extents_of(shape, names), example)};
}

Symbol add_constant(Builder& builder, nb::handle tensor, nb::handle name, nb::handle scale,
                    nb::handle zero_point, int64_t axis) {
  ArgumentReader reader;
  const std::string text = name.is_none() ? "" : c_string(name);
  return {builder.constant(reader.input(tensor),
                           {text.c_str(), reader.input(scale), reader.input(zero_point), axis})};
}

void add_output(Builder& builder, nb::handle name, nb::handle symbol, nb::handle dtype,
                nb::handle shape) {
  if (!nb::isinstance<Symbol>(symbol)) {
    refuse(std::string("expected a symbol of the graph, got ") + nb::inst_name(symbol).c_str());
  }
  const Value& value = nb::cast<const Symbol&>(symbol).value;
  if (dtype.is_none() && shape.is_none()) return builder.output(c_string(name), value);
  std::forward_list<std::string> names;
  builder.output(c_string(name), value, dtype_from(dtype), extents_of(shape, names));
}

nb::object compile(const Builder& builder, int threads, nb::handle precision, nb::handle device,
                   nb::handle mode, int priority) {
  return to_python(builder.compile({.threads = threads,
                                    .precision = c_string(precision).c_str(),
                                    .device = c_string(device).c_str(),
                                    .mode = c_string(mode).c_str(),
                                    .priority = priority}));
}

}  // namespace

void bind_builder(nb::module_& module) {
  nb::class_<Builder>(module, "Builder")
      .def(nb::init<>())
      .def("input", add_input, "name"_a.none(), "dtype"_a.none(), "shape"_a.none(), "example"_a)
      .def("constant", add_constant, "tensor"_a.none(), "name"_a.none(), "scale"_a.none(),
           "zero_point"_a.none(), "axis"_a)
      .def("output", add_output, "name"_a.none(), "symbol"_a.none(), "dtype"_a.none(),
           "shape"_a.none())
      .def("finish", &Builder::finish)
      .def("compile", compile)
      .def("save", [](const Builder& self, nb::handle path) { self.save(c_string(path)); })
      .def("supported_nodes", [](const Builder& self, nb::handle device) {
        nb::dict nodes;
        for (const auto& [name, is_supported] : self.supported_nodes(c_string(device))) {
          nodes[to_str(name)] = is_supported;
        }
        return nodes;
      });
}

}  // namespace foveal::python
