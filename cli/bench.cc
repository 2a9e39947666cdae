#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "inputs.h"
#include "json.h"
#include "text.h"

namespace foveal::cli {
namespace {

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// In milliseconds, in rising order.
std::vector<double> time_runs(const Model& model, List<Value> inputs, const Arguments& arguments) {
  constexpr double warm_up_milliseconds = 50;
  for (const Stopwatch warm_up; warm_up.milliseconds() < warm_up_milliseconds;) model.run(inputs);
  std::vector<double> times;
  const Stopwatch whole;
  do {
    const Stopwatch one;
    model.run(inputs);
    times.push_back(one.milliseconds());
  } while (arguments.runs > 0 ? std::ssize(times) < arguments.runs
                              : whole.milliseconds() < 1000 * arguments.seconds);
  std::ranges::sort(times);
  return times;
}

void print_steps(const Json& steps) {
  double total = 0;
  for (const Json& step : steps) total += step.value("microseconds", 0.0);
  Table table{{"kernel", "shape", "time (us)", "share", "GFLOP/s", "node"}};
  for (const Json& step : steps) {
    const double time = step["microseconds"];
    const double work = step["multiply_adds"];
    table.push_back({step["kernel"], step["type"], fmt::format("{:.1f}", time),
                     fmt::format("{:.1f}%", 100 * time / total),
                     work > 0 ? fmt::format("{:.1f}", 2 * work / time / 1000) : "", step["node"]});
  }
  table.push_back({fmt::format("{} steps", steps.size()), "", fmt::format("{:.1f}", total)});
  print_table("<<>>><", table);
  print_line();
}

void print_bench(const Json& report) {
  if (report.contains("steps")) print_steps(report["steps"]);
  Table table;
  for (const auto& [name, type] : report["inputs"].items()) {
    table.push_back({"input", name + ": " + type.get<std::string>()});
  }
  table.push_back({"device", report["device"]});
  table.push_back({"threads", report["threads"].dump()});
  table.push_back({"cpu target", report["cpu_target"]});
  table.push_back({"runs", report["runs"].dump()});
  for (const auto& [name, time] : report["milliseconds"].items()) {
    table.push_back({name, fmt::format("{:.4g} ms", time.get<double>())});
  }
  print_table("<<", table);
}

}  // namespace

void bench(const Arguments& arguments) {
  const Stopwatch loading;
  const Model model = load_model(arguments);
  Json milliseconds = {{"load", loading.milliseconds()}};

  Inputs inputs(model, arguments);
  inputs.feed_only_file();
  inputs.make_up_the_rest();
  std::vector<Value>& values = inputs.values();
  Json types = Json::object();
  for (size_t i = 0; i < values.size(); ++i) {
    const foveal_port& port = inputs.ports()[i];
    types[port.name] = type_text(values[i].dtype(), values[i].shape());
  }

  const Stopwatch first;
  model.run(values);
  milliseconds["first"] = first.milliseconds();
  const std::vector<double> times = time_runs(model, values, arguments);
  milliseconds["min"] = times.front();
  for (const size_t percent : {50, 90, 99}) {
    milliseconds[fmt::format("p{}", percent)] = times[times.size() * percent / 100];
  }
  Json report = {{"inputs", types},
                 {"device", arguments.device},
                 {"threads", arguments.threads > 0 ? arguments.threads : foveal_threads()},
                 {"cpu_target", cpu_target()},
                 {"runs", times.size()},
                 {"milliseconds", milliseconds}};

  if (arguments.profile || !arguments.trace.empty()) {
    constexpr size_t most_profiled_runs = 1000;
    const std::string profile = model.profile(values, std::min(times.size(), most_profiled_runs));
    if (!arguments.trace.empty()) write_file(arguments.trace, profile);
    if (arguments.profile) report["steps"] = Json::parse(profile)["steps"];
  }
  (arguments.as_json ? print_json : print_bench)(report);
}

}  // namespace foveal::cli
