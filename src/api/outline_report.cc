#include "api/outline_report.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>
#include <unordered_map>

#include "api/json.h"
#include "core/device.h"
#include "graph/nodes.h"
#include "graph/operator.h"

namespace foveal::api {
namespace {

template <class Items>
std::string short_list(const Items& items) {
  constexpr ptrdiff_t most = 16;
  const auto end = items.begin() + std::min(std::ssize(items), most);
  return fmt::format("[{}{}]", fmt::join(items.begin(), end, ", "),
                     end == items.end() ? "" : fmt::format(", ... {} in all", items.size()));
}

/// Empty for one that is large, or holds no plain numbers.
std::string elements_text(const Tensor& tensor) {
  constexpr int64_t most = 8;
  if (tensor.size() > most) return {};
  if (is_integer(tensor.dtype())) return short_list(tensor.aligned().to_ints());
  if (!is_float(tensor.dtype())) return {};
  return fmt::format("[{:g}]", fmt::join(tensor.aligned().to_doubles(), ", "));
}

class OutlineWriter {
  using Json = nlohmann::json;

 public:
  OutlineWriter(const Module& module, const Inspection& inspection) {
    for (const std::string& name : module.symbol_names) {
      tensors_.push_back({{"name", name}, {"type", nullptr}, {"is_constant", false}});
    }
    const auto set_type = [&](const Port& port) {
      if (port.dtype) tensors_[port.symbol]["type"] = to_string(port);
    };
    for (const InspectedTensor& tensor : inspection.tensors) {
      set_type(tensor.port);
      if (tensor.node != nullptr) work_[tensor.node] += tensor.multiply_adds;
    }
    for (const Port& port : inspection.nested_tensors) set_type(port);
    add_graph(module.graph);
  }

  void add_run(const RunOutline& run) {
    for (const StageOutline& stage : run.stages) add_stage(stage, run.profile);
  }

  Json finish() && {
    return {{"graphs", std::move(graphs_)},
            {"nodes", std::move(nodes_)},
            {"tensors", std::move(tensors_)},
            {"steps", std::move(steps_)},
            {"stages", std::move(stages_)}};
  }

 private:
  static Json symbols_json(const std::vector<Symbol>& symbols) {
    Json all = Json::array();
    for (const Symbol symbol : symbols) all.push_back(symbol == no_symbol ? Json() : Json(symbol));
    return all;
  }

  size_t add_graph(const Graph& graph) {
    const size_t index = graphs_.size();
    graphs_.push_back({});
    for (const auto& [symbol, tensor] : graph.constants) {
      tensors_[symbol].update({{"type", to_string(tensor.type())},
                               {"is_constant", true},
                               {"values", elements_text(tensor)}});
    }
    std::vector<Symbol> inputs, outputs;
    std::vector<size_t> nodes;
    for (const Port& port : graph.inputs) inputs.push_back(port.symbol);
    for (const Port& port : graph.outputs) outputs.push_back(port.symbol);
    for (const Node& node : graph.nodes) nodes.push_back(add_node(node));
    graphs_[index] = {{"inputs", inputs}, {"outputs", outputs}, {"nodes", nodes}};
    return index;
  }

  size_t add_node(const Node& node) {
    Json attributes = Json::object();
    Json subgraphs = Json::array();
    for (const auto& entry : node.attributes) {
      const auto show = [&](const std::string& text) { attributes[entry.first] = text; };
      std::visit(
          Overloaded{[&](const std::shared_ptr<const Graph>& graph) {
                       subgraphs.push_back({{"name", entry.first}, {"graph", add_graph(*graph)}});
                     },
                     [&](const Tensor& tensor) {
                       show(fmt::format("{} {}", tensor.type(), elements_text(tensor)));
                     },
                     [&]<class T>(const std::vector<T>& list) { show(short_list(list)); },
                     [&](double number) { show(fmt::format("{:g}", number)); },
                     [&](int64_t number) { show(std::to_string(number)); },
                     [&](const std::string& text) { show(text); }},
          entry.second);
    }
    by_origin_[&node.label] = nodes_.size();
    nodes_.push_back({{"name", node_name(node)},
                      {"operator", node.op->name},
                      {"inputs", symbols_json(node.inputs)},
                      {"outputs", symbols_json(node.outputs)},
                      {"captures", node.captures},
                      {"attributes", std::move(attributes)},
                      {"subgraphs", std::move(subgraphs)},
                      {"multiply_adds", work_[&node]},
                      {"in_place", false}});
    return nodes_.size() - 1;
  }

  std::set<size_t> nodes_of(const std::vector<const std::string*>& origins) const {
    std::set<size_t> nodes;
    for (const std::string* origin : origins) {
      if (by_origin_.contains(origin)) nodes.insert(by_origin_.at(origin));
    }
    return nodes;
  }

  using Reasons = std::unordered_map<std::string_view, std::string_view>;

  void add_step(const PlanOutline::Step& step, const StepProfile& profile, const Device* device,
                const Reasons& reasons) {
    Json kernels = Json::array();
    Json reason;
    for (const PlanOutline::Kernel& kernel : step.kernels) {
      kernels.push_back({{"name", kernel.name},
                         {"type", to_string(kernel.result)},
                         {"nodes", nodes_of(kernel.origins)}});
      for (const std::string* origin : kernel.origins) {
        if (!step.is_on_device && origin != nullptr && reasons.contains(*origin))
          reason = reasons.at(*origin);
      }
    }
    const size_t index = steps_.size();
    steps_.push_back({{"kernels", std::move(kernels)},
                      {"microseconds", profile.median_microseconds.at(index)},
                      {"multiply_adds", profile.last_run.at(index).multiply_adds},
                      {"device", step.is_on_device ? device->id() : "cpu"},
                      {"reason", reason},
                      {"threads", step.is_on_device ? Json() : Json(step.threads)}});
  }

  void add_stage(const StageOutline& stage, const StepProfile& profile) {
    const size_t first_step = steps_.size();
    Reasons reasons;
    for (const Placement& placement : stage.placements) {
      if (!placement.cpu_reason.empty()) reasons[placement.node] = placement.cpu_reason;
    }
    for (const PlanOutline::Step& step : stage.plan.steps)
      add_step(step, profile, stage.device, reasons);
    for (const size_t node : nodes_of(stage.plan.origins_in_place)) nodes_[node]["in_place"] = true;
    Json buffers = Json::array();
    for (const PlanOutline::Buffer& buffer : stage.plan.buffers) {
      buffers.push_back({{"offset", buffer.offset},
                         {"bytes", buffer.bytes},
                         {"first_step", first_step + buffer.first},
                         {"last_step", first_step + buffer.last}});
    }
    stages_.push_back({{"first_step", first_step},
                       {"workspace_bytes", stage.workspace_bytes},
                       {"scratch_bytes", stage.plan.scratch_bytes},
                       {"buffers", std::move(buffers)}});
  }

  Json graphs_ = Json::array();
  Json nodes_ = Json::array();
  Json tensors_ = Json::array();
  Json steps_ = Json::array();
  Json stages_ = Json::array();
  std::unordered_map<const Node*, double> work_;
  std::unordered_map<const std::string*, size_t> by_origin_;
};

}  // namespace

std::string outline_report(const Model& model, const Inspection& inspection,
                           const RunOutline& run) {
  OutlineWriter writer(model.module(), inspection);
  writer.add_run(run);
  nlohmann::json report = std::move(writer).finish();
  // A page is passed around, and the folders on the way to the file are no one else's business.
  report.update({{"name", std::filesystem::path(model.module().name).filename().string()},
                 {"device", model.options().device},
                 {"weight_bytes", inspection.weight_bytes},
                 {"notes", inspection.notes}});
  return json_text(report);
}

}  // namespace foveal::api
