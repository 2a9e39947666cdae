#include "quantize/calibrator.h"

#include <algorithm>
#include <cmath>

namespace foveal::quantizer {
namespace {

std::vector<double> numbers_in(const Datum& datum) {
  const Tensor* tensor = std::get_if<Tensor>(&datum);
  if (tensor == nullptr || (!is_float(tensor->dtype()) && !is_integer(tensor->dtype()))) return {};
  return tensor->aligned().to_doubles();
}

void check_feed(const Module& module, const std::vector<Datum>& feed) {
  bool is_empty = !feed.empty();
  for (size_t i = 0; i < feed.size(); ++i) {
    const Tensor* tensor = std::get_if<Tensor>(&feed[i]);
    is_empty &= tensor != nullptr && tensor->size() == 0;
    require(std::ranges::all_of(numbers_in(feed[i]), [](double x) { return std::isfinite(x); }),
            "input '{}' holds a NaN or an infinity", module.graph.inputs[i].name);
  }
  require(!is_empty, "every input is empty");
}

/// Adds to the sums, and gives how many numbers each channel had.
int64_t add_moments(const Layer& layer, const Tensor& input, Moments& sums) {
  if (input.size() == 0) return 0;
  const int axis = layer.is_convolution() ? 1 : input.rank() - 1;
  const int64_t channels = input.shape()[axis];
  const int64_t run = input.shape().slice(axis + 1, input.rank()).product();
  sums.means.resize(channels);
  sums.squares.resize(channels);
  const float* next = input.elements<float>().data();
  for (int64_t left = input.size(); left > 0; left -= channels * run) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      double sum = 0, squares = 0;
      for (const float* end = next + run; next != end; ++next) {
        sum += *next;
        squares += static_cast<double>(*next) * *next;
      }
      sums.means[channel] += sum;
      sums.squares[channel] += squares;
    }
  }
  return input.size() / channels;
}

struct Distance {
  void add(const std::vector<double>& actual, const std::vector<double>& expected) {
    for (size_t i = 0; i < expected.size(); ++i) {
      if (!std::isfinite(expected[i])) continue;
      // A result of another size, such as a list of boxes, counts as all wrong.
      const bool compares = actual.size() == expected.size() && std::isfinite(actual[i]);
      const double difference = expected[i] - (compares ? actual[i] : 0);
      error += difference * difference;
      size += expected[i] * expected[i];
    }
  }
  double relative() const { return std::sqrt(size > 0 ? error / size : error); }

  double error = 0, size = 0;
};

}  // namespace

void Calibrator::report(const char* stage, size_t done, size_t total) const {
  if (options_.progress) options_.progress(stage, done, total);
}

Observations Calibrator::observe(std::span<const Symbol> tensors, std::span<const Layer> layers) {
  const Model model(original_, {.threads = options_.threads});
  const size_t outputs = model.output_symbols().size();
  std::vector<Symbol> wanted(model.output_symbols().begin(), model.output_symbols().end());
  std::unordered_map<Symbol, size_t> places;
  const auto want = [&](Symbol symbol) {
    if (places.try_emplace(symbol, wanted.size()).second) wanted.push_back(symbol);
  };
  std::ranges::for_each(tensors, want);
  for (const Layer& layer : layers) {
    if (!layer.is_lookup()) want(layer.node->inputs[0]);
  }

  Observations seen{.moments = std::vector<Moments>(layers.size())};
  std::vector<int64_t> counts(layers.size());
  for (size_t feed = 0; feed < feeds(); ++feed) {
    std::vector<Datum> results(wanted.size());
    const auto result = [&](Symbol symbol) { return std::get<Tensor>(results[places.at(symbol)]); };
    try {
      const std::vector<Datum> inputs = data_.read(feed);
      model.check_arguments(inputs, wanted.size(), results.size());
      check_feed(original_, inputs);
      model.run(inputs, wanted, results);
      for (const Symbol symbol : tensors) {
        seen.histograms[symbol].add(result(symbol).elements<const float>());
        require(seen.histograms[symbol].is_finite(), "it makes a NaN or an infinity in '{}'",
                original_.symbol_names[symbol]);
      }
    } catch (const Error& error) {
      throw error.within(fmt::format("calibration feed {}", feed));
    }
    for (size_t i = 0; i < layers.size(); ++i) {
      if (layers[i].is_lookup()) continue;
      counts[i] += add_moments(layers[i], result(layers[i].node->inputs[0]), seen.moments[i]);
    }
    if (references_.size() * feeds() <= feed * most_compared) {
      results.resize(outputs);
      references_.push_back({feed, std::move(results)});
    }
    report("calibrating", feed + 1, feeds());
  }
  for (size_t i = 0; i < layers.size(); ++i) {
    for (std::vector<double>* sums : {&seen.moments[i].means, &seen.moments[i].squares}) {
      for (double& sum : *sums) sum /= static_cast<double>(counts[i]);
    }
  }
  return seen;
}

std::vector<double> Calibrator::errors(Module module, size_t most_feeds) const {
  const Model model(std::move(module), {.threads = options_.threads});
  std::vector<Distance> distances(model.output_symbols().size());
  const size_t count = std::min(most_feeds, references_.size());
  for (size_t i = 0; i < count; ++i) {
    const Reference& reference = references_[i * references_.size() / count];
    std::vector<Datum> results(distances.size());
    model.run(data_.read(reference.feed), model.output_symbols(), results);
    for (size_t output = 0; output < results.size(); ++output) {
      distances[output].add(numbers_in(results[output]), numbers_in(reference.outputs[output]));
    }
  }
  std::vector<double> errors;
  for (const Distance& distance : distances) errors.push_back(distance.relative());
  return errors;
}

}  // namespace foveal::quantizer
