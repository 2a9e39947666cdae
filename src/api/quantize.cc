#include "foveal/quantize.h"

#include <array>

#include "api/boundary.h"
#include "api/handles.h"
#include "api/json.h"
#include "core/scope_exit.h"
#include "core/stop_signal.h"
#include "formats/model_file.h"
#include "quantize/quantize.h"

using namespace foveal;
using namespace foveal::api;

namespace {

quantizer::Options quantizer_options(const foveal_quantize_options& given) {
  using enum quantizer::Mode;
  using enum quantizer::RangeMethod;
  require(given.threads >= 0, "expected a positive number of threads, got {}", given.threads);
  const size_t mode =
      choice_of("mode", given.mode, {"int8", "int8-weights", "int4-weights", "pruned"});
  const size_t ranges = choice_of("ranges", given.ranges, {"least-error", "min-max", "percentile"});
  const size_t activations = choice_of("activations", given.activations, {"uint8", "int8"});
  quantizer::Options options{.mode = std::array{int8, int8_weights, int4_weights, pruned}[mode],
                             .ranges = std::array{least_error, min_max, percentile}[ranges],
                             .activations = std::array{DType::u8, DType::i8}[activations],
                             .corrects_bias = !given.no_bias_correction,
                             .ranks_layers = !given.no_ranking,
                             .threads = given.threads};
  if (given.percentile != 0) options.percentile = given.percentile;
  if (given.block_size != 0) options.block_size = given.block_size;
  if (given.max_error != 0) options.max_error = given.max_error;
  options.keep_float = strings_of(given.keep_float, given.keep_float_count, "keep_float");
  return options;
}

std::vector<Datum> read_feed(const foveal_calibration& calibration, size_t feed, size_t inputs) {
  require(calibration.read != nullptr, "'read' is null");
  std::vector<foveal_value*> values(inputs);
  const ScopeExit release([&] { std::ranges::for_each(values, foveal_value_release); });
  if (!calibration.read(calibration.context, feed, values.data(), inputs)) throw Stopped(false);
  std::vector<Datum> data;
  append_data(values.data(), inputs, data);
  std::ranges::transform(data, data.begin(), downloaded);
  return data;
}

Json quantizer_report(const quantizer::Report& report) {
  Json errors = Json::object(), layers = Json::array();
  for (const auto& [name, error] : report.errors) errors[name] = error;
  for (const quantizer::LayerReport& layer : report.layers) {
    layers.push_back({{"name", layer.name},
                      {"operator", layer.op_type},
                      {"quantized", layer.is_quantized},
                      {"sensitivity", layer.sensitivity ? Json(*layer.sensitivity) : Json()}});
  }
  return {{"source_bytes", report.source_bytes},
          {"bytes", report.bytes},
          {"errors", errors},
          {"layers", layers}};
}

}  // namespace

foveal_status foveal_quantize(const char* source, const char* target,
                              const foveal_calibration* calibration,
                              const foveal_quantize_options* options, char** report) {
  return give(report, [&] {
    const Interruptible interruptible;
    const foveal_calibration given = calibration != nullptr ? *calibration : foveal_calibration{};
    quantizer::Options checked = quantizer_options(read_options(options));
    checked.progress = [&](const char* stage, size_t done, size_t total) {
      if (given.progress != nullptr && !given.progress(given.context, stage, done, total))
        throw Stopped(false);
    };
    const Module module = read_model_file(not_null(source, "source"));
    const auto read = [&](size_t feed) {
      return read_feed(given, feed, module.graph.inputs.size());
    };
    return report_of(quantizer_report(quantizer::quantize_model(
        module, not_null(target, "target"), {given.feed_count, read}, checked)));
  });
}
