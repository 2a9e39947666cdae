#include "api/reports.h"

#include <map>

#include "api/boundary.h"
#include "api/handles.h"
#include "api/json.h"
#include "core/device.h"
#include "core/stop_signal.h"
#include "formats/onnx/messages.h"
#include "formats/tflite/reader.h"
#include "foveal/emit_c.h"
#include "foveal/files.h"
#include "graph/operator.h"
#include "runtime/c_export.h"
#include "runtime/inspector.h"

using namespace foveal;
using namespace foveal::api;

namespace {

Json or_null(std::optional<int64_t> number) { return number ? Json(*number) : Json(); }

/// An integer, unless it is too large for one.
Json count_json(double count) { return count < 0x1p63 ? Json(std::llround(count)) : Json(count); }

Json port_json(const Port& port) {
  Json shape;
  if (port.shape) {
    shape = Json::array();
    for (const Dimension& dimension : *port.shape) {
      const Json open = dimension.name.empty() ? Json() : Json(dimension.name);
      shape.push_back(dimension.extent >= 0 ? Json(dimension.extent) : open);
    }
  }
  Json entry{{"name", port.name},
             {"type", to_string(port)},
             {"dtype", port.dtype ? Json(to_string(*port.dtype)) : Json()},
             {"shape", shape}};
  if (port.scale != 0) entry.update({{"scale", port.scale}, {"zero_point", port.zero_point}});
  return entry;
}

Json ports_json(const std::vector<Port>& ports) {
  Json all = Json::array();
  for (const Port& port : ports) all.push_back(port_json(port));
  return all;
}

Json placement_json(const Inspection& inspection) {
  if (inspection.device == nullptr) return {};
  const std::string& device = inspection.device->id();
  Json steps = Json::array();
  for (const Placement& step : inspection.placements) {
    const bool is_on_cpu = !step.cpu_reason.empty();
    steps.push_back({{"kernel", step.kernel},
                     {"node", step.node},
                     {"type", to_string(step.result)},
                     {"device", is_on_cpu ? "cpu" : device},
                     {"reason", is_on_cpu ? Json(step.cpu_reason) : Json()}});
  }
  return {
      {"device", device}, {"device_bytes", inspection.device_bytes}, {"steps", std::move(steps)}};
}

Json inspection_json(const Module& module, const Inspection& inspection) {
  struct Tally {
    int64_t nodes = 0;
    double multiply_adds = 0;
  };
  std::map<std::string_view, Tally> tallies;
  for (const Node& node : module.graph.nodes) ++tallies[node.op->name].nodes;

  Json tensors = Json::array();
  double multiply_adds = 0;
  for (const InspectedTensor& tensor : inspection.tensors) {
    Json entry = port_json(tensor.port);
    entry["depends_on_data"] = tensor.depends_on_data;
    entry["operator"] = tensor.node != nullptr ? Json(tensor.node->op->name) : Json();
    entry["multiply_adds"] = count_json(tensor.multiply_adds);
    tensors.push_back(std::move(entry));
    if (tensor.node != nullptr)
      tallies[tensor.node->op->name].multiply_adds += tensor.multiply_adds;
    multiply_adds += tensor.multiply_adds;
  }
  Json operators = Json::array();
  for (const auto& [name, tally] : tallies) {
    operators.push_back({{"name", name},
                         {"nodes", tally.nodes},
                         {"multiply_adds", count_json(tally.multiply_adds)}});
  }
  return {{"inputs", ports_json(module.graph.inputs)},
          {"outputs", ports_json(module.graph.outputs)},
          {"tensors", std::move(tensors)},
          {"operators", operators},
          {"multiply_adds", count_json(multiply_adds)},
          {"weight_bytes", inspection.weight_bytes},
          {"packed_weight_bytes", or_null(inspection.packed_weight_bytes)},
          {"workspace_bytes", or_null(inspection.workspace_bytes)},
          {"placement", placement_json(inspection)},
          {"notes", inspection.notes}};
}

Json profile_json(const StepProfile& profile, int runs) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  Json steps = Json::array();
  Json events = Json::array();
  for (const StepTime& step : profile.last_run) {
    const std::string type = to_string(step.result);
    steps.push_back({{"kernel", step.kernel},
                     {"node", step.node},
                     {"type", type},
                     {"microseconds", profile.median_microseconds[steps.size()]},
                     {"multiply_adds", step.multiply_adds}});
    events.push_back({{"name", step.kernel},
                      {"ph", "X"},
                      {"pid", 0},
                      {"tid", 0},
                      {"ts", Microseconds(step.start - profile.last_run.front().start).count()},
                      {"dur", Microseconds(step.duration).count()},
                      {"args", {{"node", step.node}, {"type", type}}}});
  }
  return {{"runs", runs}, {"steps", std::move(steps)}, {"traceEvents", std::move(events)}};
}

Json emission_json(const c::Report& report) {
  const auto parameters = [](const std::vector<c::Port>& ports) {
    Json all = Json::array();
    for (const c::Port& port : ports) {
      all.push_back({{"name", port.name},
                     {"parameter", port.parameter},
                     {"dtype", to_string(port.type.dtype)},
                     {"shape", std::vector(port.type.shape.begin(), port.type.shape.end())}});
    }
    return all;
  };
  Json steps = Json::array();
  for (const c::Layer& layer : report.layers) {
    steps.push_back({{"function", layer.function},
                     {"node", layer.node},
                     {"type", to_string(layer.result)},
                     {"multiply_adds", layer.multiply_adds},
                     {"in_band", layer.is_banded},
                     {"overlaps", layer.overlaps}});
  }
  return {{"inputs", parameters(report.inputs)},
          {"outputs", parameters(report.outputs)},
          {"arena_bytes", report.arena_bytes},
          {"weight_bytes", report.weight_bytes},
          {"multiply_adds", report.multiply_adds},
          {"uses_floats", report.uses_floats},
          {"steps", std::move(steps)}};
}

}  // namespace

std::vector<InputHint> api::hints_by_input(const foveal_model& model,
                                           const foveal_input_hint* hints, size_t count) {
  std::vector<InputHint> by_input(model.inputs.size());
  for (const foveal_input_hint& hint : array_of(hints, count, "hints")) {
    InputHint& known = by_input[model.find_input(hint.name)];
    if (hint.value != nullptr) {
      known.value = downloaded(hint.value->datum);
    } else {
      known.shape = shape_of(hint.shape, hint.rank);
    }
  }
  return by_input;
}

char* api::profile_report(const StepProfile& profile, int runs) {
  return report_of(profile_json(profile, runs));
}

foveal_status foveal_model_header(const foveal_model* model, char** report) {
  return give(report, [&] {
    readable_module(model);
    const std::span<const std::byte> bytes = model->source.model.bytes;
    const onnx::ModelHeader header =
        is_tflite(bytes)
            ? onnx::ModelHeader()
            : onnx::ModelHeader::parse({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    return report_of({{"producer_name", header.producer_name},
                      {"domain", header.domain},
                      {"description", header.description},
                      {"graph_name", header.graph_name},
                      {"graph_description", header.graph_description},
                      {"version", or_null(header.version)}});
  });
}

foveal_status foveal_model_inspect(const foveal_model* model, const foveal_input_hint* hints,
                                   size_t hint_count, char** report) {
  return give(report, [&] {
    const Interruptible interruptible;
    const Model& engine = not_null(model, "model")->model;
    const std::vector<InputHint> by_input = hints_by_input(*model, hints, hint_count);
    return report_of(inspection_json(engine.module(), inspect(engine, by_input)));
  });
}

foveal_status foveal_model_profile(const foveal_model* model, const foveal_value* const* inputs,
                                   size_t input_count, int runs, char** report) {
  return give(report, [&] {
    const Interruptible interruptible;
    std::vector<Datum> data;
    append_data(inputs, input_count, data);
    return profile_report(profile_steps(not_null(model, "model")->model, data, runs), runs);
  });
}

foveal_status foveal_emit_c(const foveal_model* model, const char* directory,
                            const foveal_emit_c_options* options, char** report) {
  return give(report, [&] {
    const Interruptible interruptible;
    const Module& module = readable_module(model);
    const foveal_emit_c_options given = read_options(options);
    return report_of(
        emission_json(export_c(module, hints_by_input(*model, given.hints, given.hint_count),
                               {text_or(given.name, "net"), given.external_weights, given.openmp},
                               not_null(directory, "directory"))));
  });
}

void foveal_report_release(char* report) { delete[] report; }
