#include "foveal/devices.hpp"

#include <nanobind/stl/string.h>

#include "arrays.h"

namespace foveal::python {
namespace {

using namespace nb::literals;

nb::list entries_of(const std::vector<foveal_device>& devices) {
  nb::list entries;
  for (const foveal_device& device : devices) {
    entries.append(nb::make_tuple(to_str(device.name), to_str(device.description),
                                  to_str(device.kind), device.memory_bytes));
  }
  return entries;
}

nb::tuple shape_as_tuple(const DeviceTensor& tensor) {
  nb::list shape;
  for (const int64_t extent : tensor.value.shape()) shape.append(extent);
  return nb::tuple(shape);
}

nb::object moved(const Value& tensor, const std::string& device) {
  return to_python(unlocked([&] { return to_device(tensor, device); }));
}

nb::object downloaded(const DeviceTensor& tensor) { return moved(tensor.value, "cpu"); }

nb::object as_numpy(const DeviceTensor& tensor, nb::handle dtype, nb::handle copy) {
  if (copy.is(Py_False)) refuse("a tensor on a device cannot become an array without a copy");
  const nb::object array = downloaded(tensor);
  return dtype.is_none() ? array : array.attr("astype")(dtype, "copy"_a = false);
}

nb::object exporter_of(nb::handle tensor) {
  return nb::module_::import_("foveal._memory").attr("to_dlpack")(tensor);
}

void bind_device_tensor(nb::module_& module) {
  nb::class_<DeviceTensor>(module, "DeviceTensor", "A dense array in an accelerator's memory.")
      .def_prop_ro("device", [](const DeviceTensor& self) { return to_str(device_of(self.value)); })
      .def_prop_ro(
          "dtype",
          [](const DeviceTensor& self) { return nb::borrow(numpy_dtype(self.value.dtype())); })
      .def_prop_ro("shape", shape_as_tuple)
      .def("numpy", downloaded, "A copy in the host's memory.")
      .def("__array__", as_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__",
           [](nb::handle self, const nb::kwargs& options) {
             return exporter_of(self).attr("__dlpack__")(**options);
           })
      .def("__dlpack_device__",
           [](nb::handle self) { return exporter_of(self).attr("__dlpack_device__")(); })
      .def("__repr__", [](const DeviceTensor& self) {
        return nb::str("<foveal.DeviceTensor {}{} on {}>")
            .format(foveal_dtype_name(self.value.dtype()), nb::list(shape_as_tuple(self)),
                    to_str(device_of(self.value)));
      });
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_device_tensor(module);
  module.def("devices", [] { return entries_of(unlocked(devices)); });
  module.def("absent_backends", [] { return entries_of(unlocked(absent_backends)); });
  module.def("check_device", [](nb::handle device) {
    return unlocked([id = c_string(device)] { return check_device(id); });
  });
  module.def(
      "to_device",
      [](nb::handle tensor, nb::handle device) {
        std::vector<nb::object> owners;
        const Value value = value_from(tensor, {}, owners);
        Value result = unlocked([&, id = c_string(device)] { return to_device(value, id); });
        // What stays on the host still points into its array.
        const bool stays = !owners.empty() && device_of(result) == "cpu";
        return stays ? owners.back() : to_python(std::move(result));
      },
      "tensor"_a, "device"_a,
      "A DeviceTensor on that device, or an array for 'cpu'. What lies there already is shared.");
}

}  // namespace foveal::python
