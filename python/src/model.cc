#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "arrays.h"
#include "bindings.h"
#include "files.h"
#include "foveal/emit_c.hpp"
#include "foveal/files.hpp"
#include "foveal/outline.hpp"
#include "images.h"
#include "pending.h"

namespace foveal::python {
namespace {

using namespace nb::literals;

nb::list describe(const std::vector<foveal_port>& ports) {
  nb::list described;
  for (const foveal_port& port : ports) described.append(to_python(port));
  return described;
}

nb::dict to_dict(nb::handle mapping) {
  if (nb::isinstance<nb::dict>(mapping)) return nb::borrow<nb::dict>(mapping);
  if (!nb::hasattr(mapping, "keys")) {
    refuse(std::string("expected a dict of inputs by name, got ") + nb::inst_name(mapping).c_str());
  }
  return nb::borrow<nb::dict>(nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(mapping));
}

nb::object parse_json(const std::string& text) {
  return nb::module_::import_("json").attr("loads")(text);
}

/// The tensors that a run is asked for by name, none for the model's outputs, and their place.
struct Wanted {
  Wanted(nb::handle outputs, nb::handle output_device) {
    if (!output_device.is_none()) device = c_string(output_device);
    if (outputs.is_none()) return;
    if (nb::isinstance<nb::str>(outputs) || !nb::isinstance<nb::iterable>(outputs)) {
      refuse(std::string("outputs: expected a list of names, got ") + nb::repr(outputs).c_str());
    }
    for (const nb::handle name : outputs) {
      keys.push_back(nb::borrow(name));
      texts.push_back(c_string(name));
    }
    if (keys.empty()) refuse("outputs: expected at least one name");
    for (const std::string& text : texts) names.push_back(text.c_str());
  }

  RunOptions options(bool check_finite) const {
    return {names, check_finite, device ? device->c_str() : nullptr};
  }

  std::optional<std::string> device;
  std::vector<nb::object> keys;
  std::vector<std::string> texts;
  std::vector<const char*> names;
};

nb::dict by_name(std::span<const nb::object> keys, std::vector<Value> outputs) {
  nb::dict results;
  for (size_t i = 0; i < keys.size(); ++i) results[keys[i]] = to_python(std::move(outputs[i]));
  return results;
}

/// A model, with its names ready as Python objects.
class BoundModel {
 public:
  explicit BoundModel(Model model)
      : model_(std::move(model)), inputs_(model_.inputs()), image_input_(image_input_of(model_)) {
    for (size_t i = 0; i < inputs_.size(); ++i) input_indices_[to_str(inputs_[i].name)] = i;
    for (const foveal_port& port : model_.outputs()) output_names_.push_back(to_str(port.name));
  }

  const Model& model() const { return model_; }

  nb::dict options;  ///< Those that it was made with, for its pickle.

  nb::dict run(nb::handle feeds, nb::handle outputs, bool check_finite,
               nb::handle output_device) const {
    const Wanted wanted(outputs, output_device);
    std::vector<nb::object> owners;
    const std::vector<Value> inputs = read(feeds, owners);
    return by_name(keys_of(wanted),
                   unlocked([&] { return model_.run(inputs, wanted.options(check_finite)); }));
  }

  nb::object run_async(nb::handle feeds, nb::handle outputs, nb::handle stream, nb::handle timeout,
                       nb::handle on_completion, nb::handle token, nb::handle output_device) const {
    const Wanted wanted(outputs, output_device);
    std::vector<nb::object> owners;
    const std::vector<Value> inputs = read(feeds, owners);
    return submit(
        {stream, timeout, on_completion, token},
        [&](const AsyncOptions& options) {
          return foveal::run_async(model_, inputs, options, wanted.options(false));
        },
        [owners, keys = keys_of(wanted)](std::vector<Value> results) {
          return by_name(keys, std::move(results));
        });
  }

  nb::object inspect(nb::handle shapes, nb::handle feeds) const {
    return parse_json(
        report_with(shapes, feeds, [&](const auto& hints) { return model_.inspect(hints); }));
  }

  nb::object outline(nb::handle shapes, nb::handle feeds, int runs) const {
    return parse_json(report_with(
        shapes, feeds, [&](const auto& hints) { return foveal::outline(model_, hints, runs); }));
  }

  std::string outline_html(nb::handle shapes, nb::handle feeds, int runs) const {
    return report_with(shapes, feeds, [&](const auto& hints) {
      return foveal::outline_html(model_, hints, runs);
    });
  }

  nb::object emit_c(nb::handle directory, nb::handle name, nb::handle shapes, nb::handle values,
                    bool external_weights, bool openmp) const {
    const std::string path = c_string(directory), stem = c_string(name);
    return parse_json(report_with(shapes, values, [&](const auto& hints) {
      return foveal::emit_c(
          model_, path, {0, stem.c_str(), hints.data(), hints.size(), external_weights, openmp});
    }));
  }

  /// What `report` makes of the hints that those shapes and feeds give.
  template <class Report>
  std::string report_with(nb::handle shapes, nb::handle feeds, const Report& report) const {
    std::vector<nb::object> owners;
    const std::vector<Value> values = feeds.is_none() ? std::vector<Value>() : read(feeds, owners);
    std::vector<foveal_input_hint> hints;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i].kind() == FOVEAL_NOTHING) continue;
      hints.push_back({.name = inputs_[i].name, .value = values[i].handle()});
    }
    std::vector<std::vector<int64_t>> extents(inputs_.size());
    for (const auto [name, shape] : shapes.is_none() ? nb::dict() : to_dict(shapes)) {
      const size_t i = input_index(name);
      if (!nb::try_cast(shape, extents[i])) {
        refuse(std::string("input '") + inputs_[i].name + "': expected a shape of integers, got " +
               nb::repr(shape).c_str());
      }
      hints.push_back({inputs_[i].name, extents[i].data(), extents[i].size()});
    }
    return unlocked([&] { return report(hints); });
  }

  nb::object profile(nb::handle feeds, int runs) const {
    std::vector<nb::object> owners;
    const std::vector<Value> inputs = read(feeds, owners);
    return parse_json(unlocked([&] { return model_.profile(inputs, runs); }));
  }

  std::vector<Value> read(nb::handle feeds, std::vector<nb::object>& owners) const {
    std::vector<Value> values(inputs_.size());
    owners.reserve(inputs_.size());
    for (const auto [name, object] : to_dict(feeds)) {
      const size_t index = input_index(name);
      values[index] = !image_input_.empty() && inputs_[index].name == image_input_
                          ? images_from(object, model_, inputs_[index], owners)
                          : from_python(object, inputs_[index], owners);
    }
    return values;
  }

 private:
  size_t input_index(nb::handle name) const {
    PyObject* index = PyDict_GetItem(input_indices_.ptr(), name.ptr());
    return index != nullptr ? PyLong_AsSize_t(index) : model_.find_input(c_string(name));
  }

  const std::vector<nb::object>& keys_of(const Wanted& wanted) const {
    return wanted.keys.empty() ? output_names_ : wanted.keys;
  }

  Model model_;
  std::vector<foveal_port> inputs_;
  std::string image_input_;
  nb::dict input_indices_;
  std::vector<nb::object> output_names_;
};

/// `source` is a path as `str`, the model's own `bytes`, or a list of its files.
BoundModel load(nb::handle source, int threads, nb::handle precision, nb::handle device,
                nb::handle cache_dir, nb::handle data_dir, nb::handle mode, int priority,
                const std::string& preprocess) {
  PreprocessOptions preprocessing{.json = preprocess.c_str()};
  const std::string mode_name = c_string(mode);
  const std::string precision_name = c_string(precision);
  const std::string device_name = c_string(device);
  const std::string cache_path = cache_dir.is_none() ? "" : c_string(cache_dir);
  const std::string data_path = data_dir.is_none() ? "" : c_string(data_dir);
  const LoadOptions options = {.threads = threads,
                               .precision = precision_name.c_str(),
                               .device = device_name.c_str(),
                               .cache_dir = cache_path.c_str(),
                               .data_dir = data_dir.is_none() ? nullptr : data_path.c_str(),
                               .mode = mode_name.c_str(),
                               .priority = priority,
                               .preprocess = preprocess.empty() ? nullptr : sized(preprocessing)};
  if (nb::isinstance<nb::list>(source)) return BoundModel(model_from_files(source, options));
  return BoundModel(
      read_source(source, [&](const auto& from) { return Model::load(from, options); }));
}

}  // namespace

nb::object to_python(const foveal_port& port) {
  nb::list shape;
  for (int axis = 0; axis < port.rank; ++axis) {
    const std::string_view name = port.extent_names[axis];
    if (port.shape[axis] >= 0) {
      shape.append(port.shape[axis]);
    } else {
      shape.append(name.empty() ? nb::object(nb::none()) : to_str(name));
    }
  }
  return nb::module_::import_("foveal._types")
      .attr("Port")(to_str(port.name),
                    port.dtype != FOVEAL_UNKNOWN_DTYPE ? numpy_dtype(port.dtype) : Py_None,
                    port.rank >= 0 ? nb::object(nb::tuple(shape)) : nb::none(), port.is_sequence,
                    port.is_optional, port.scale != 0 ? nb::cast(port.scale) : nb::none(),
                    port.scale != 0 ? nb::cast(port.zero_point) : nb::none());
}

nb::object to_python(Model model) { return nb::cast(BoundModel(std::move(model))); }

const Model& model_from(nb::handle model) { return nb::cast<const BoundModel&>(model).model(); }

std::vector<Value> inputs_of(nb::handle model, nb::handle feeds, std::vector<nb::object>& owners) {
  return nb::cast<const BoundModel&>(model).read(feeds, owners);
}

void bind_model(nb::module_& module) {
  nb::class_<BoundModel>(module, "Model", "Runs at any input shapes, from many threads at once.",
                         nb::is_weak_referenceable())
      .def_prop_ro("inputs", [](const BoundModel& self) { return describe(self.model().inputs()); })
      .def_prop_ro("outputs",
                   [](const BoundModel& self) { return describe(self.model().outputs()); })
      .def_prop_ro(
          "tensor_names",
          [](const BoundModel& self) {
            nb::list names;
            for (const char* name : self.model().tensor_names()) names.append(to_str(name));
            return names;
          },
          "What the model's nodes compute, in the order in which they run.")
      .def_prop_ro("metadata",
                   [](const BoundModel& self) {
                     nb::dict entries;
                     for (const auto& [key, value] : self.model().metadata()) {
                       entries[to_str(key)] = to_str(value);
                     }
                     return entries;
                   })
      .def_prop_ro(
          "header", [](const BoundModel& self) { return parse_json(header(self.model())); },
          "What an ONNX file says of itself: its producer, descriptions and version.")
      .def("run", &BoundModel::run, "feeds"_a.none(), "outputs"_a = nb::none(), nb::kw_only(),
           "check_finite"_a = false, "output_device"_a = nb::none(),
           "Computes the model's outputs, or any tensors that `outputs` names. With "
           "`check_finite`, it raises at the first NaN or infinity and names the node. With "
           "`output_device`, they are DeviceTensors there.")
      .def("run_async", &BoundModel::run_async, "feeds"_a.none(), "outputs"_a = nb::none(),
           nb::kw_only(), "stream"_a = nb::none(), "timeout"_a = nb::none(),
           "on_completion"_a = nb::none(), "token"_a = nb::none(), "output_device"_a = nb::none(),
           "Queues a run, and gives its Future. Dense inputs are read in place when it starts.")
      .def("inspect", &BoundModel::inspect, "shapes"_a = nb::none(), nb::kw_only(),
           "feeds"_a = nb::none(),
           "Every tensor's type and shape, operation counts and memory sizes, without running.")
      .def("outline", &BoundModel::outline, "shapes"_a = nb::none(), nb::kw_only(),
           "feeds"_a = nb::none(), "runs"_a = 20,
           "The graph; and if `feeds` has every input, the steps, their times and the memory plan.")
      .def("outline_html", &BoundModel::outline_html, "shapes"_a = nb::none(), nb::kw_only(),
           "feeds"_a = nb::none(), "runs"_a = 20, "The outline as a self-contained page.")
      .def_rw("_options", &BoundModel::options)
      .def("_files", [](const BoundModel& self) { return files_of(self.model()); })
      .def("__reduce_ex__",
           [](nb::handle self, int protocol) {
             return nb::module_::import_("foveal._pickling").attr("reduce_model")(self, protocol);
           })
      .def("_emit_c", &BoundModel::emit_c, "directory"_a, "name"_a, "shapes"_a.none(),
           "values"_a.none(), "external_weights"_a, "openmp"_a)
      .def("profile", &BoundModel::profile, "feeds"_a, nb::kw_only(), "runs"_a = 20,
           "Each step's median time. Saved as JSON, the result is also a Chrome trace.");
  module.def("load", load, "source"_a, "threads"_a, "precision"_a.none(), "device"_a.none(),
             "cache_dir"_a.none(), "data_dir"_a.none(), "mode"_a.none(), "priority"_a,
             "preprocess"_a);
}

}  // namespace foveal::python
