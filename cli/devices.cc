#include "devices.h"

#include <fmt/core.h>

#include "foveal/devices.hpp"
#include "json.h"
#include "progress.h"
#include "text.h"

namespace foveal::cli {
namespace {

void list_devices(bool as_json) {
  Json json;
  Table table{{"id", "kind", "memory", "name"}};
  for (const foveal_device& device : devices()) {
    std::string description = device.description;
    if (device.name == std::string_view("cpu")) {
      description += fmt::format(" ({}, {} threads)", cpu_target(), foveal_threads());
    }
    json.push_back({{"name", device.name},
                    {"description", description},
                    {"kind", device.kind},
                    {"memory_bytes", device.memory_bytes}});
    const std::string memory = with_prefix(static_cast<double>(device.memory_bytes)) + "B";
    table.push_back({device.name, device.kind, memory, description});
  }
  as_json ? print_json(json) : print_table("<<><", table);
}

void list_absent(bool as_json) {
  Json json = Json::object();
  for (const foveal_device& backend : absent_backends()) {
    json[backend.name] = backend.description;
    if (!as_json) print_line(fmt::format("{} is absent: {}", backend.name, backend.description));
  }
  if (as_json) print_json(json);
}

void print_check(const Json& report) {
  Table table;
  int failed = 0;
  int on_cpu = 0;
  for (const Json& entry : report["cases"]) {
    const Json &failures = entry["failures"], &steps = entry["on_cpu"];
    failed += failures.empty() ? 0 : 1;
    on_cpu += steps.empty() ? 0 : 1;
    table.push_back({failures.empty() ? "ok" : "FAILED", entry["name"]});
    for (const std::string failure : failures) table.push_back({"", "  " + failure});
    for (const std::string step : steps) table.push_back({"", "  on the CPU: " + step});
  }
  print_table("<<", table);
  print_line(fmt::format("{}: {} cases, {} failed, {} with steps on the CPU",
                         report.value("device", ""), report["cases"].size(), failed, on_cpu));
}

bool passes_check(const std::string& device, bool as_json) {
  std::optional<Progress> progress;
  const Json report = Json::parse(check_device(device, [&](size_t done, size_t total) {
    done == 0 ? (void)progress.emplace(device, total) : progress->advance();
  }));
  progress.reset();
  (as_json ? print_json : print_check)(report);
  return report["passed"];
}

}  // namespace

bool describe_devices(const Arguments& common, const DeviceArguments& arguments) {
  if (!arguments.checked) {
    if (!arguments.lists_absent) list_devices(common.as_json);
    if (arguments.lists_absent || !common.as_json) list_absent(common.as_json);
    return true;
  }
  if (!arguments.checked->empty()) return passes_check(*arguments.checked, common.as_json);
  bool all_pass = true;
  for (const foveal_device& device : devices()) {
    if (device.name != std::string_view("reference")) {
      all_pass = passes_check(device.name, common.as_json) && all_pass;
    }
  }
  return all_pass;
}

}  // namespace foveal::cli
