#pragma once

#include <unordered_map>
#include <vector>

#include "quantize/histogram.h"
#include "quantize/layers.h"
#include "runtime/model.h"

namespace foveal::quantizer {

/// The mean and the mean square of each channel that a layer reads.
struct Moments {
  std::vector<double> means, squares;
};

struct Observations {
  std::unordered_map<Symbol, Histogram> histograms;
  std::vector<Moments> moments;  ///< By layer; empty where no number was seen.
};

/// Runs models on the calibration data.
class Calibrator {
 public:
  Calibrator(const Module& original, const Calibration& data, const Options& options)
      : original_(original), data_(data), options_(options) {}

  size_t feeds() const { return data_.count; }
  void report(const char* stage, size_t done, size_t total) const;

  /// Runs the original on every feed. Throws for one that is empty or not finite.
  Observations observe(std::span<const Symbol> tensors, std::span<const Layer> layers);
  /// The relative L2 error of each output, on at most so many of the feeds.
  std::vector<double> errors(Module module, size_t most_feeds) const;

  /// How many feeds, spread evenly through the data, have their outputs kept for `errors`.
  static constexpr size_t most_compared = 16;

 private:
  struct Reference {
    size_t feed;
    std::vector<Datum> outputs;
  };

  const Module& original_;
  const Calibration& data_;
  const Options& options_;
  std::vector<Reference> references_;
};

}  // namespace foveal::quantizer
