#include "quantize/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace foveal::quantizer {
namespace {

/// That leaves the sign, the exponent and 6 more bits: a bin spans under 2% of its values.
constexpr int dropped_bits = 17;

struct Bin {
  double value;
  double count;
};

struct Bounds {
  double low, high;
};

/// In rising order, with their middles held within `all`.
std::vector<Bin> filled_bins(const std::vector<int64_t>& counts, Bounds all) {
  std::vector<Bin> bins;
  for (uint32_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    const double middle = std::bit_cast<float>((2 * i + 1) << (dropped_bits - 1));
    bins.push_back({std::clamp(middle, all.low, all.high), static_cast<double>(counts[i])});
  }
  std::ranges::sort(bins, {}, &Bin::value);
  return bins;
}

Grid grid_over(Bounds bounds, DType dtype) {
  const bool is_symmetric = dtype == DType::i8;
  const double span = is_symmetric ? std::max(-bounds.low, bounds.high) : bounds.high - bounds.low;
  // Scales are multiplied by others, and must leave room for that.
  constexpr double least_scale = 1e-18;
  const double scale = span == 0 ? 1 : std::max(span / highest_value(dtype), least_scale);
  const int zero_point = is_symmetric ? 0 : static_cast<int>(std::lround(-bounds.low / scale));
  return {dtype, static_cast<float>(scale), zero_point};
}

double squared_error(const std::vector<Bin>& bins, const Grid& grid) {
  const double low = grid.lowest(), high = grid.highest();
  const double rounding = static_cast<double>(grid.scale) * grid.scale / 12;
  double sum = 0;
  for (const auto [value, count] : bins) {
    const double clipped = value - std::clamp(value, low, high);
    // What rounds to zero, as most of a ReLU's result does, is off by no more than itself.
    sum += count * (clipped * clipped + std::min(value * value, rounding));
  }
  return sum;
}

Bounds least_error_bounds(const std::vector<Bin>& bins, Bounds all, DType dtype) {
  constexpr int steps_per_halving = 16, halvings = 6;
  Bounds best = all;
  double least = squared_error(bins, grid_over(best, dtype));
  const auto shrink = [&](bool low, bool high) {
    const Bounds start = best;
    for (int step = 0; step <= steps_per_halving * halvings; ++step) {
      const double part = std::exp2(-static_cast<double>(step) / steps_per_halving);
      const Bounds tried{low ? all.low * part : start.low, high ? all.high * part : start.high};
      if (const double error = squared_error(bins, grid_over(tried, dtype)); error < least) {
        least = error;
        best = tried;
      }
    }
  };
  shrink(true, true);
  if (all.low < 0 && all.high > 0) {
    shrink(true, false);
    shrink(false, true);
  }
  return best;
}

Bounds percentile_bounds(const std::vector<Bin>& bins, double percentile) {
  double total = 0;
  for (const Bin& bin : bins) total += bin.count;
  const auto first_past_tail = [&](auto bin) {
    for (double left = total * (1 - percentile / 100); (left -= bin->count) >= 0;) ++bin;
    return bin->value;
  };
  return {std::min(first_past_tail(bins.begin()), 0.0),
          std::max(first_past_tail(bins.rbegin()), 0.0)};
}

}  // namespace

void Histogram::add(std::span<const float> values) {
  counts_.resize(size_t{1} << (32 - dropped_bits));
  int64_t* counts = counts_.data();
  float least = least_, most = most_;
  for (const float value : values) {
    ++counts[std::bit_cast<uint32_t>(value) >> dropped_bits];
    least = value < least ? value : least;
    most = value > most ? value : most;
  }
  least_ = least;
  most_ = most;
}

bool Histogram::is_finite() const {
  if (counts_.empty()) return true;
  const size_t signs = counts_.size() / 2;
  const size_t infinity =
      std::bit_cast<uint32_t>(std::numeric_limits<float>::infinity()) >> dropped_bits;
  for (size_t i = infinity; i < signs; ++i) {
    if (counts_[i] > 0 || counts_[signs + i] > 0) return false;
  }
  return true;
}

Grid Histogram::grid(const Options& options) const {
  Bounds bounds{least_, most_};
  const std::vector<Bin> bins = filled_bins(counts_, bounds);
  if (options.ranges == RangeMethod::least_error) {
    bounds = least_error_bounds(bins, bounds, options.activations);
  } else if (options.ranges == RangeMethod::percentile && !bins.empty()) {
    const Bounds inner = percentile_bounds(bins, options.percentile);
    // A tensor that is nearly all zeros keeps the few values that it has.
    if (inner.high - inner.low > 1e-30) bounds = inner;
  }
  return grid_over(bounds, options.activations);
}

}  // namespace foveal::quantizer
