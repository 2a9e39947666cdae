#include <fmt/core.h>

#include "foveal/outline.hpp"
#include "inputs.h"
#include "json.h"
#include "text.h"

namespace foveal::cli {
namespace {

std::string work_text(const Json& entry) {
  const double count = entry["multiply_adds"];
  return count > 0 ? with_prefix(count) : "";
}

std::string bytes_text(const Json& bytes) {
  return bytes.is_null() ? "unknown" : with_prefix(bytes) + "B";
}

void print_placement(const Json& placement, Table& summary) {
  Table steps{{"step", "device", "type", "node", ""}};
  int on_cpu = 0;
  for (const Json& step : placement["steps"]) {
    const Json& reason = step["reason"];
    on_cpu += reason.is_null() ? 0 : 1;
    steps.push_back({step["kernel"], step["device"], step["type"], step["node"],
                     reason.is_null() ? "" : reason});
  }
  print_table("<<<<<", steps);
  print_line();
  summary.push_back(
      {"device", fmt::format("{}; {} of {} steps run on the CPU", placement.value("device", ""),
                             on_cpu, placement["steps"].size())});
  summary.push_back({"device memory", bytes_text(placement["device_bytes"])});
}

void print_inspection(const Json& report) {
  Table tensors{{"tensor", "operator", "multiply-adds", "type"}};
  for (const Json& tensor : report["tensors"]) {
    std::string type = tensor["dtype"].is_null() ? "unknown" : tensor["type"];
    if (tensor["depends_on_data"]) type += " (depends on data)";
    const Json& source = tensor["operator"];
    tensors.push_back(
        {tensor["name"], source.is_null() ? "input" : source, work_text(tensor), type});
  }
  print_table("<<><", tensors);
  print_line();

  Table operators{{"operator", "nodes", "multiply-adds"}};
  for (const Json& entry : report["operators"]) {
    operators.push_back({entry["name"], entry["nodes"].dump(), work_text(entry)});
  }
  print_table("<>>", operators);
  print_line();

  Table summary;
  for (const std::string side : {"input", "output"}) {
    for (const Json& port : report[side + "s"]) {
      summary.push_back(
          {side, fmt::format("{}: {}", port.value("name", ""), port.value("type", ""))});
    }
  }
  summary.push_back({"multiply-adds", with_prefix(report["multiply_adds"])});
  summary.push_back({"weights", bytes_text(report["weight_bytes"])});
  summary.push_back({"packed weights", bytes_text(report["packed_weight_bytes"])});
  summary.push_back({"workspace", bytes_text(report["workspace_bytes"])});
  if (!report["placement"].is_null()) print_placement(report["placement"], summary);
  for (const Json& note : report["notes"]) summary.push_back({"note", note});
  print_table("<<", summary);
}

/// The graph is worth seeing even if the model cannot run on inputs that are made up.
std::string page_of(const Model& model, Inputs& inputs) {
  constexpr int runs = 10;
  const std::vector<foveal_input_hint> given = inputs.hints();
  try {
    inputs.make_up_the_rest();
    return outline_html(model, inputs.hints(), runs);
  } catch (const std::runtime_error& error) {
    std::string page = outline_html(model, given, runs);
    tell(fmt::format("the page has no steps; give inputs or --shape that it can run on: {}",
                     error.what()));
    return page;
  }
}

}  // namespace

void inspect(const Arguments& arguments) {
  const Model model = load_model(arguments);
  Inputs inputs(model, arguments);
  inputs.feed_only_file();
  if (!arguments.html.empty()) return write_file(arguments.html, page_of(model, inputs));
  (arguments.as_json ? print_json : print_inspection)(Json::parse(model.inspect(inputs.hints())));
}

}  // namespace foveal::cli
