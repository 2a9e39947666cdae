#include "quantize.h"

#include <fmt/core.h>

#include "inputs.h"
#include "json.h"
#include "progress.h"
#include "text.h"

namespace foveal::cli {
namespace {

std::string percent_text(const Json& share) {
  return share.is_null() ? "" : fmt::format("{:.2f}%", 100 * share.get<double>());
}

void print_quantized(const Json& report) {
  constexpr size_t most_sensitive = 5;
  Table layers{{"layer", "operator", "error alone", ""}};
  size_t quantized = 0;
  for (const Json& layer : report["layers"]) {
    const bool is_quantized = layer["quantized"];
    quantized += is_quantized ? 1 : 0;
    if (is_quantized && (layer["sensitivity"].is_null() || quantized > most_sensitive)) continue;
    layers.push_back({layer["name"], layer["operator"], percent_text(layer["sensitivity"]),
                      is_quantized ? "" : "left in float"});
  }
  if (layers.size() > 1) {
    print_table("<<><", layers);
    print_line();
  }
  const double before = report["source_bytes"], after = report["bytes"];
  Table summary{{"size", fmt::format("{}B, {:.0f}% of {}B", with_prefix(after),
                                     100 * after / before, with_prefix(before))},
                {"layers", fmt::format("{} of {}", quantized, report["layers"].size())}};
  for (const auto& [name, error] : report["errors"].items()) {
    summary.push_back({"error", fmt::format("{} in {}", percent_text(error), name)});
  }
  print_table("<<", summary);
}

}  // namespace

void quantize(const Arguments& arguments, const QuantizeArguments& settings) {
  if (arguments.inputs.empty() && settings.mode == "int8") {
    throw UsageError(
        "int8 needs calibration data: give images, .npy files or folders of them after MODEL. "
        "--mode int8-weights needs none");
  }
  const Model model = load_model(arguments);
  Inputs inputs(model, arguments);
  Calibration calibration;
  if (!arguments.inputs.empty())
    calibration.feed_count = std::max<size_t>(inputs.files().size(), 1);
  calibration.read = [&](size_t feed) {
    if (!inputs.files().empty()) inputs.feed(inputs.read(inputs.files()[feed]));
    std::vector<Value> values;
    for (const Value& value : inputs.values())
      values.push_back(value.kind() == FOVEAL_NOTHING ? Value() : value.shared());
    return values;
  };
  std::optional<Progress> bar;
  calibration.progress = [&](const char* stage, size_t done, size_t total) {
    if (done == 1) bar.emplace(stage, total);
    bar->advance();
  };

  std::vector<const char*> kept;
  for (const std::string& name : settings.keep_float) kept.push_back(name.c_str());
  QuantizeOptions options = settings.options;
  options.mode = settings.mode.c_str();
  options.ranges = settings.ranges.c_str();
  options.activations = settings.activations.c_str();
  options.keep_float = kept.data();
  options.keep_float_count = kept.size();
  options.threads = arguments.threads;
  const std::string report =
      foveal::quantize(arguments.model, settings.output, calibration, options);
  bar.reset();
  (arguments.as_json ? print_json : print_quantized)(Json::parse(report));
}

}  // namespace foveal::cli
