#include "operands.h"

namespace foveal::python {
namespace {

template <class... Inputs>
nb::object apply(const char* name, const Inputs&... inputs) {
  return nb::module_::import_("foveal.ops").attr(name)(inputs...);
}

nb::object port_of(const Symbol& symbol) {
  return to_python(*foveal_symbol_port(symbol.value.handle()));
}

/// Python's `/` gives fractions even of integers, where the operator `div` truncates.
nb::object true_divide(nb::handle a, nb::handle b) {
  const auto as_floats = [](nb::handle x) {
    const nb::object dtype = nb::getattr(x, "dtype", nb::none());
    const bool is_whole =
        !dtype.is_none() &&
        std::string_view("biu").find(from_str(dtype.attr("kind"))) != std::string_view::npos;
    return is_whole ? apply("cast", x, nb::arg("dtype") = "float32") : nb::borrow(x);
  };
  return apply("div", as_floats(a), as_floats(b));
}

void bind_arithmetic(nb::class_<Symbol>& symbol) {
  using Names = std::pair<std::string, const char*>;
  for (const auto& [method, op] : {Names{"add", "add"},
                                   {"sub", "sub"},
                                   {"mul", "mul"},
                                   {"floordiv", "floor_div"},
                                   {"mod", "mod"},
                                   {"pow", "pow"},
                                   {"matmul", "matmul"},
                                   {"and", "bitwise_and"},
                                   {"or", "bitwise_or"},
                                   {"xor", "bitwise_xor"}}) {
    symbol.def(("__" + method + "__").c_str(),
               [name = op](nb::handle self, nb::handle other) { return apply(name, self, other); });
    symbol.def(("__r" + method + "__").c_str(),
               [name = op](nb::handle self, nb::handle other) { return apply(name, other, self); });
  }
  for (const auto& [method, op] : {Names{"lt", "less"},
                                   {"le", "less_equal"},
                                   {"gt", "greater"},
                                   {"ge", "greater_equal"},
                                   {"eq", "equal"},
                                   {"ne", "not_equal"}}) {
    symbol.def(("__" + method + "__").c_str(),
               [name = op](nb::handle self, nb::handle other) { return apply(name, self, other); });
  }
  for (const auto& [method, op] :
       {Names{"neg", "neg"}, {"abs", "abs"}, {"invert", "bitwise_not"}}) {
    symbol.def(("__" + method + "__").c_str(),
               [name = op](nb::handle self) { return apply(name, self); });
  }
  symbol.def("__truediv__", true_divide);
  symbol.def("__rtruediv__",
             [](nb::handle self, nb::handle other) { return true_divide(other, self); });
  // NumPy then leaves `array + symbol` to the symbol.
  symbol.attr("__array_ufunc__") = nb::none();
}

}  // namespace

void bind_symbols(nb::module_& module) {
  nb::class_<Symbol> symbol(module, "Symbol",
                            "A tensor of a graph that is being built or traced. It has no data.");
  for (const char* field : {"name", "dtype", "shape"}) {
    symbol.def_prop_ro(
        field, [field](const Symbol& self) -> nb::object { return port_of(self).attr(field); });
  }
  symbol
      .def("__repr__",
           [](const Symbol& self) {
             const foveal_port* port = foveal_symbol_port(self.value.handle());
             return to_str(std::string("<symbol '") + port->name + "': " + port->type + ">");
           })
      .def("__bool__",
           [](const Symbol&) { refuse("a symbol has no data to branch on; use where or if_"); })
      .def("__array__", [](const Symbol&, const nb::args&, const nb::kwargs&) {
        refuse("a symbol has no data for NumPy; use the operators of foveal.ops");
      });
  bind_arithmetic(symbol);
}

}  // namespace foveal::python
