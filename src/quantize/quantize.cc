#include "quantize/quantize.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <unordered_set>

#include "formats/onnx/operator_table.h"
#include "formats/onnx/writer.h"
#include "graph/nodes.h"
#include "quantize/fold.h"
#include "quantize/raise_opset.h"
#include "quantize/scheme.h"

namespace foveal::quantizer {
namespace {

void check_options(const Options& options, const Calibration& data) {
  require(data.count > 0 || options.mode != Mode::int8,
          "the calibration data is empty: int8 activations need sample inputs");
  require(data.count > 0 || !options.max_error, "an error budget needs calibration data");
  require(options.max_error.value_or(1) > 0, "expected a positive error budget, got {}",
          options.max_error.value_or(1));
  require(options.percentile > 50 && options.percentile <= 100,
          "expected a percentile above 50 and up to 100, got {}", options.percentile);
  const int64_t block = options.block_size;
  require(block >= 16 && block <= 1024 && (block & (block - 1)) == 0,
          "expected a block size that is a power of two from 16 to 1024, got {}", block);
}

Module prepared(const Module& source, Mode mode) {
  constexpr int first_per_channel_opset = 13, first_blocked_opset = 21;
  if (mode == Mode::pruned) return source;
  return fold_into_layers(raise_opset(
      source, mode == Mode::int4_weights ? first_blocked_opset : first_per_channel_opset));
}

bool is_finite(const Tensor& weights) {
  const std::byte* next = weights.data();
  float nan_unless_finite = 0;
  for (int64_t left = weights.size(); left > 0; --left, next += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, next, sizeof value);
    nan_unless_finite += value * 0;
  }
  return nan_unless_finite == 0;
}

/// Takes out of `layers` those that must stay as they are, and gives them.
std::vector<Layer> take_excluded(std::vector<Layer>& layers, const Options& options) {
  std::unordered_set<Symbol> kept;
  for (const std::string& name : options.keep_float) {
    const auto found = std::ranges::find(layers, name, [](auto& l) { return node_name(*l.node); });
    require(found != layers.end(), "the model has no layer named '{}' to keep in float", name);
    kept.insert(found->stored);
  }
  const auto excluded = std::ranges::stable_partition(layers, [&](const Layer& layer) {
    return !kept.contains(layer.stored) &&
           (options.mode == Mode::pruned || is_finite(*layer.weights));
  });
  std::vector<Layer> taken(excluded.begin(), excluded.end());
  layers.erase(excluded.begin(), excluded.end());
  return taken;
}

double worst_of(const std::vector<double>& errors) {
  return errors.empty() ? 0 : std::ranges::max(errors);
}

std::vector<double> sensitivities(const Scheme& scheme, const Calibrator& calibrator,
                                  size_t feeds) {
  const size_t count = scheme.layers().size();
  std::vector<double> errors;
  for (size_t i = 0; i < count; ++i) {
    std::vector<bool> alone(count);
    alone[i] = true;
    errors.push_back(worst_of(calibrator.errors(scheme.apply(alone), feeds)));
    calibrator.report("ranking layers", i + 1, count);
  }
  return errors;
}

std::vector<bool> all_but_first(const std::vector<size_t>& ranking, size_t count) {
  std::vector<bool> chosen(ranking.size(), true);
  for (size_t i = 0; i < count; ++i) chosen[ranking[i]] = false;
  return chosen;
}

/// How many of the most sensitive layers must stay in float, found by bisection.
size_t floats_for_budget(const Scheme& scheme, const Calibrator& calibrator,
                         const std::vector<size_t>& ranking, double budget) {
  const size_t most_trials = 2 + std::bit_width(ranking.size());
  size_t low = 0, enough = ranking.size();
  for (size_t trial = 1, tried = 0; low < enough; ++trial, tried = (low + enough) / 2) {
    const Module module = scheme.apply(all_but_first(ranking, tried));
    if (worst_of(calibrator.errors(module, Calibrator::most_compared)) <= budget) {
      enough = tried;
    } else {
      low = tried + 1;
    }
    calibrator.report("meeting the budget", trial, most_trials);
  }
  return enough;
}

LayerReport report_of(const Layer& layer, bool is_quantized) {
  return {std::string(node_name(*layer.node)), std::string(layer.node->op->name), is_quantized};
}

}  // namespace

Report quantize_model(const Module& source, const std::string& target, const Calibration& data,
                      const Options& options) {
  check_options(options, data);
  for (const Node& node : source.graph.nodes) onnx::domain_of(node);  // Refuses TFLite's.
  const Module module = prepared(source, options.mode);
  const OnnxIndex index(module);
  std::vector<Layer> layers = find_layers(index);
  const std::vector<Layer> excluded = take_excluded(layers, options);
  Calibrator calibrator(module, data, options);
  const auto make = options.mode == Mode::int8 ? make_qdq_scheme : make_weight_scheme;
  const std::unique_ptr<Scheme> scheme = make(index, std::move(layers), calibrator, options);
  require(!scheme->layers().empty(), "{}: {}", source.name,
          options.mode == Mode::pruned
              ? "no layer has enough zeros to be stored in less"
              : "its main graph has no Conv, Gemm or MatMul with float32 weights to quantize");

  std::vector<size_t> ranking(scheme->layers().size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::vector<double> alone;
  if (options.max_error ||
      (options.ranks_layers && data.count > 0 && options.mode != Mode::pruned)) {
    // Each layer costs a run on each feed, so a ranking that decides nothing gets fewer.
    alone = sensitivities(*scheme, calibrator, options.max_error ? 4 : 2);
    std::ranges::stable_sort(ranking, std::greater(), [&](size_t i) { return alone[i]; });
  }
  const std::vector<bool> chosen = all_but_first(
      ranking,
      options.max_error ? floats_for_budget(*scheme, calibrator, ranking, *options.max_error) : 0);
  const Module result = scheme->apply(chosen);

  Report report;
  if (data.count > 0) {
    for (size_t i = 0; const double error : calibrator.errors(result, Calibrator::most_compared))
      report.errors.emplace_back(module.graph.outputs[i++].name, error);
  }
  for (const size_t i : ranking) {
    report.layers.push_back(report_of(scheme->layers()[i], chosen[i]));
    if (!alone.empty()) report.layers.back().sensitivity = alone[i];
  }
  for (const Layer& layer : excluded) report.layers.push_back(report_of(layer, false));
  for (const auto& file : source.files) report.source_bytes += std::ssize(file->bytes());
  report.bytes = write_onnx(result, target);
  return report;
}

}  // namespace foveal::quantizer
