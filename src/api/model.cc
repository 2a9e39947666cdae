#include "api/boundary.h"
#include "api/handles.h"
#include "api/preprocess.h"
#include "formats/model_file.h"

using namespace foveal;
using namespace foveal::api;

namespace {

void release(const foveal_model* model) {
  if (model != nullptr && --model->owners == 0) delete model;
}

}  // namespace

ModelOptions api::model_options(const foveal_load_options& options) {
  const std::string precision = text_or(options.precision, "f32");
  if (precision != "f32" && precision != "fast") {
    fail(ErrorCode::unsupported, "precision '{}' is not supported; expected 'f32' or 'fast'",
         precision);
  }
  const std::string mode = text_or(options.mode, "latency");
  require(mode == "latency" || mode == "power", "mode: expected 'latency' or 'power', got '{}'",
          mode);
  return {.threads = options.threads,
          .device = text_or(options.device, "cpu"),
          .cache_dir = text_or(options.cache_dir),
          .saves_power = mode == "power",
          .priority = options.priority,
          .precision = precision == "fast" ? Precision::fast : Precision::f32};
}

foveal_model* api::new_model(const foveal_load_options& options,
                             FunctionRef<Module(ModelSource& source)> read) {
  const ModelOptions checked = model_options(options);
  ModelSource source;
  Module module = attach_preprocess(read(source), options.preprocess);
  return new foveal_model(std::move(module), checked, std::move(source));
}

const Module& api::readable_module(const foveal_model* model) {
  const Module& module = not_null(model, "model")->model.module();
  module.check_files();
  return module;
}

PortList::PortList(std::span<const Port> ports) {
  for (const Port& port : ports) {
    Entry& entry = entries_.emplace_back();
    entry.type = to_string(port);
    if (port.shape) {
      for (const Dimension& dimension : *port.shape) {
        entry.shape.push_back(std::max<int64_t>(dimension.extent, -1));
        entry.extent_names.push_back(dimension.name.c_str());
      }
    }
    entry.port = {.name = port.name.c_str(),
                  .type = entry.type.c_str(),
                  .dtype = port.dtype ? static_cast<foveal_dtype>(*port.dtype) : 0,
                  .rank = port.shape ? static_cast<int>(entry.shape.size()) : -1,
                  .shape = entry.shape.data(),
                  .extent_names = entry.extent_names.data(),
                  .is_sequence = port.is_sequence,
                  .is_optional = port.is_optional,
                  .scale = port.scale,
                  .zero_point = port.zero_point};
  }
}

foveal_model::foveal_model(Module module, const ModelOptions& options, ModelSource read_from)
    : model(std::move(module), options),
      inputs(model.module().graph.inputs),
      outputs(model.module().graph.outputs),
      source(std::move(read_from)) {
  for (const Node& node : model.module().graph.nodes) {
    for (const Symbol symbol : node.outputs) {
      if (symbol != no_symbol) tensor_names.push_back(model.module().symbol_names[symbol].c_str());
    }
  }
}

std::shared_ptr<const Model> foveal_model::share() const {
  ++owners;
  return {std::shared_ptr<const foveal_model>(this, release), &model};
}

size_t foveal_model::find_input(const char* name) const {
  const std::vector<Port>& ports = model.module().graph.inputs;
  const auto found = std::ranges::find(ports, not_null(name, "name"), &Port::name);
  if (found != ports.end()) return found - ports.begin();
  std::string names;
  for (const Port& port : ports) names += (names.empty() ? "'" : ", '") + port.name + "'";
  fail("the model has no input named '{}'; it takes {}", name, names.empty() ? "none" : names);
}

foveal_status foveal_model_load(const char* path, const foveal_load_options* options,
                                foveal_model** model) {
  return give(model, [&] {
    const foveal_load_options given = read_options(options);
    require(given.data_dir == nullptr,
            "data_dir is for a model in memory; a file's external data lies beside it");
    return new_model(given, [&](ModelSource& source) {
      return read_model_file(not_null(path, "path"), &source);
    });
  });
}

foveal_status foveal_model_load_bytes(const void* bytes, size_t size,
                                      const foveal_load_options* options, foveal_model** model) {
  return give(model, [&] {
    const foveal_load_options given = read_options(options);
    return new_model(given, [&](ModelSource& source) {
      return read_model_bytes(bytes_of(bytes, size), text_or(given.data_dir), &source);
    });
  });
}

void foveal_model_release(foveal_model* model) { release(model); }

size_t foveal_model_input_count(const foveal_model* model) {
  return model != nullptr ? model->inputs.size() : 0;
}

const foveal_port* foveal_model_input(const foveal_model* model, size_t index) {
  return model != nullptr ? model->inputs.at(index) : nullptr;
}

foveal_status foveal_model_find_input(const foveal_model* model, const char* name, size_t* index) {
  return guarded([&] { *not_null(index, "index") = not_null(model, "model")->find_input(name); });
}

size_t foveal_model_output_count(const foveal_model* model) {
  return model != nullptr ? model->outputs.size() : 0;
}

const foveal_port* foveal_model_output(const foveal_model* model, size_t index) {
  return model != nullptr ? model->outputs.at(index) : nullptr;
}

size_t foveal_model_tensor_count(const foveal_model* model) {
  return model != nullptr ? model->tensor_names.size() : 0;
}

const char* foveal_model_tensor_name(const foveal_model* model, size_t index) {
  return index < foveal_model_tensor_count(model) ? model->tensor_names[index] : nullptr;
}

size_t foveal_model_metadata_count(const foveal_model* model) {
  return model != nullptr ? model->model.module().metadata.size() : 0;
}

const char* foveal_model_metadata_key(const foveal_model* model, size_t index) {
  if (index >= foveal_model_metadata_count(model)) return nullptr;
  return model->model.module().metadata[index].first.c_str();
}

const char* foveal_model_metadata_value(const foveal_model* model, size_t index) {
  if (index >= foveal_model_metadata_count(model)) return nullptr;
  return model->model.module().metadata[index].second.c_str();
}
