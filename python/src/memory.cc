#include "foveal/memory.hpp"

#include <dlpack/dlpack.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"

namespace foveal::python {
namespace {

// The names of a capsule before and after its tensor is taken over.
constexpr const char* unused = "dltensor";
constexpr const char* used = "used_dltensor";

void delete_unless_used(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, unused) == 0) return;
  auto* managed = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, unused));
  managed->deleter(managed);
}

void release_object(PyObject* object) {
  if (!nb::is_alive()) return;
  const nb::gil_scoped_acquire lock;
  Py_DECREF(object);
}

nb::object dlpack_capsule(nb::handle object) {
  std::vector<nb::object> owners;
  Value tensor = value_from(object, {}, owners);
  if (!owners.empty()) {
    // The consumer may write, and this form of DLPack has no way to forbid that.
    const nb::object array =
        is_writable_array(owners.back()) ? owners.back() : owners.back().attr("copy")();
    tensor = value_from(array, {}, owners);
    tensor = adopt_tensor(tensor.dtype(), tensor.shape(), tensor.data(),
                          std::shared_ptr<PyObject>(array.inc_ref().ptr(), release_object));
  }
  return checked(PyCapsule_New(to_dlpack(tensor), unused, delete_unless_used));
}

}  // namespace

nb::object array_from_dlpack(nb::handle source) {
  if (!nb::hasattr(source, "__dlpack__")) {
    refuse(std::string("expected an object with __dlpack__, got ") + nb::inst_name(source).c_str());
  }
  // The library waits for the legacy default stream. Some producers order nothing unless it is
  // named.
  nb::dict options;
  if (nb::hasattr(source, "__dlpack_device__") &&
      nb::int_(source.attr("__dlpack_device__")()[0]).equal(nb::int_(int{kDLCUDA}))) {
    options["stream"] = 1;
  }
  const nb::object capsule = source.attr("__dlpack__")(**options);
  void* managed = PyCapsule_GetPointer(capsule.ptr(), unused);
  if (managed == nullptr) throw nb::python_error();
  Value tensor = from_dlpack(static_cast<DLManagedTensor*>(managed));
  PyCapsule_SetName(capsule.ptr(), used);
  return to_python(std::move(tensor));
}

void bind_memory(nb::module_& module) {
  module.def("map_tensor", [](nb::handle dtype, const std::vector<int64_t>& shape, int descriptor,
                              int64_t offset, bool writable) {
    return to_python(map_tensor(dtype_from(dtype), shape, descriptor, offset, writable));
  });
  module.def(
      "from_dlpack", array_from_dlpack, nb::arg("source").none(),
      "An array of another library's tensor, or a DeviceTensor if it lies on a CUDA device. It is "
      "shared if dense and otherwise copied.");
  module.def("dlpack_capsule", dlpack_capsule);
}

}  // namespace foveal::python
