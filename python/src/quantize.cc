#include "foveal/quantize.hpp"

#include <nanobind/stl/string.h>

#include "bindings.h"

namespace foveal::python {
namespace {

/// `feeds` holds dicts. Python's signals are heeded each time that the work advances.
nb::str quantize_file(nb::handle source, nb::handle target, const nb::list& feeds,
                      const nb::dict& settings, nb::handle progress) {
  const std::string from = c_string(source), to = c_string(target);
  const std::string mode = c_string(settings["mode"]), ranges = c_string(settings["ranges"]);
  const std::string activations = c_string(settings["activations"]);
  std::vector<std::string> kept;
  std::vector<const char*> kept_names;
  for (const nb::handle name : settings["keep_float"]) kept.push_back(c_string(name));
  for (const std::string& name : kept) kept_names.push_back(name.c_str());
  const QuantizeOptions options = {
      .mode = mode.c_str(),
      .ranges = ranges.c_str(),
      .percentile = nb::cast<double>(settings["percentile"]),
      .activations = activations.c_str(),
      .block_size = nb::cast<int64_t>(settings["block_size"]),
      .no_bias_correction = !nb::cast<bool>(settings["bias_correction"]),
      .no_ranking = !nb::cast<bool>(settings["ranking"]),
      .max_error = nb::cast<double>(settings["max_error"]),
      .keep_float = kept_names.data(),
      .keep_float_count = kept_names.size(),
      .threads = nb::cast<int>(settings["threads"])};

  const nb::object model = to_python(Model::load(from));
  std::vector<nb::object> owners;
  const auto read = [&](size_t feed) {
    const nb::gil_scoped_acquire lock;
    owners.clear();
    return inputs_of(model, feeds[feed], owners);
  };
  const auto advance = [&](const char* stage, size_t done, size_t total) {
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(stage, done, total);
  };
  const Calibration calibration{feeds.size(), read, advance};
  return to_str(unlocked([&] { return quantize(from, to, calibration, options); }));
}

}  // namespace

void bind_quantize(nb::module_& module) {
  module.def("quantize", quantize_file, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none());
}

}  // namespace foveal::python
