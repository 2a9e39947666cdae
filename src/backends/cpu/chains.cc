#include "backends/cpu/chains.h"

#include <algorithm>
#include <array>
#include <limits>

#include "backends/cpu/bands.h"
#include "backends/cpu/target.h"
#include "core/arithmetic.h"

namespace foveal::cpu {
namespace {

// All costs are in cycles, for the thread that takes longest.
constexpr double barrier = 2500;
constexpr double least_share = 2500;
constexpr double kernel_call = 400;
constexpr double l3_bytes_per_cycle = 28;

constexpr int64_t longest_chain = 10;

/// How much of a working set of `bytes` has left L2 by the time that it is used again.
double missing(double bytes) {
  return std::clamp(bytes / static_cast<double>(target().l2_bytes) - 0.6, 0.0, 1.0);
}

double fraction(Range part, int64_t whole) {
  return static_cast<double>(part.size()) / static_cast<double>(whole);
}

struct Option {
  Chain chain;
  double cycles = std::numeric_limits<double>::infinity();
};

/// What some steps cost, however they are run.
class Estimate {
 public:
  Estimate(const Steps& steps, const BufferUses& uses, Range range, const Flow* flow)
      : steps_(steps), uses_(uses), range_(range), flow_(flow) {
    std::vector<int> seen = flow != nullptr ? flow->windows() : std::vector<int>();
    for (const Step& step : steps.in(range)) {
      cycles_ += step.kernel->traits().cycles;
      scratch_bytes_ =
          std::max(scratch_bytes_, static_cast<double>(step.kernel->traits().scratch_bytes));
      for (const std::vector<Place>* places : {&step.inputs, &step.outputs}) {
        for (const Place& place : *places) {
          if (steps.buffers[place.buffer].weight) {
            weight_bytes_ += bytes_of(place);
          } else if (std::ranges::count(seen, place.buffer) == 0) {
            seen.push_back(place.buffer);
            whole_bytes_ += bytes_of(place);
            if (places == &step.inputs) input_bytes_ += bytes_of(place);
          }
        }
      }
    }
  }

  int most_threads(int available) const {
    for (const Step& step : steps_.in(range_)) {
      if (!step.kernel->traits().splits ||
          (flow_ != nullptr && !step.kernel->splits_by_rows(available)))
        return 1;
    }
    const double worthwhile = (cycles_ + input_bytes_ * shared_byte_cycles) / least_share;
    return static_cast<int>(std::clamp<double>(worthwhile, 1, available));
  }

  /// For its inputs to go from one core to many, or back. Only what an L2 holds is with a core.
  double regrouping() const {
    return std::min(input_bytes_, static_cast<double>(target().l2_bytes)) / 2 * shared_byte_cycles;
  }

  Option on(int threads) const {
    Option option =
        flow_ != nullptr ? in_bands(threads) : Option{{range_, threads}, cycles_ / threads};
    option.cycles += whole_bytes_ / threads * missing(whole_bytes_ / threads) / l3_bytes_per_cycle;
    if (threads > 1) option.cycles += barrier + borrowed_bytes(threads) * shared_byte_cycles;
    return option;
  }

 private:
  double bytes_of(const Place& place) const {
    return static_cast<double>(std::min(steps_.buffers[place.buffer].bytes,
                                        place.shape().product() * size_of(place.dtype)));
  }

  /// The rows at the edges of a thread's stripe, which it reads from its neighbours.
  double borrowed_bytes(int threads) const {
    const Step& first = steps_.steps[range_.begin];
    if (!takes_bands(first)) return 0;
    const auto rows_in = [](const Place& place) { return place.shape()[0] * place.shape()[1]; };
    Range rows = flow_ != nullptr ? flow_->rows_for(threads / 2, threads).front()
                                  : Share{threads / 2, threads}.of(rows_in(first.outputs.front()));
    if (rows.size() == 0) return 0;
    const bool reads_around = first.kernel->traits().reads_around;
    if (reads_around) rows = first.kernel->rows_read(rows);
    const double read =
        fraction(rows, rows_in(reads_around ? first.inputs.front() : first.outputs.front()));
    return 2 * std::max(read - 1.0 / threads, 0.0) * bytes_of(first.inputs.front());
  }

  /// The most bytes of windows that are alive at once, were the whole image one band.
  double alive_bytes(std::span<const int64_t> kept) const {
    std::array<int64_t, longest_chain> alive{};
    for (size_t i = 0; const int buffer : flow_->windows()) {
      const Range steps = !kept.empty() && kept[i++] > 0 ? range_ : uses_[buffer];
      for (int64_t step = steps.begin; step < steps.end; ++step)
        alive[step - range_.begin] += steps_.buffers[buffer].bytes;
    }
    return static_cast<double>(std::ranges::max(alive));
  }

  Option in_bands(int threads) const {
    double stripe = 0;
    for (size_t i = 0; const Range rows : flow_->rows_for(threads / 2, threads)) {
      stripe +=
          steps_.steps[range_.begin + i].kernel->traits().cycles * fraction(rows, flow_->rows(i));
      ++i;
    }
    stripe = std::max(stripe, cycles_ / threads);
    const auto band = [&](double held, double also_needed) {
      return kernel_call * static_cast<double>(range_.size() - 1) +
             missing(held + also_needed + scratch_bytes_) * static_cast<double>(range_.size()) *
                 held / 2 / l3_bytes_per_cycle;
    };
    const double whole = alive_bytes({}) / threads;
    Option best{{range_, threads, 1}, stripe + band(whole, 0)};
    if (missing(whole + scratch_bytes_) == 0) return best;

    const std::vector<int64_t> kept_bytes = flow_->kept_bytes();
    double kept = 0;
    for (const int64_t bytes : kept_bytes) kept += static_cast<double>(bytes);
    const double sliding = alive_bytes(kept_bytes) / threads;
    for (int64_t bands = 2; bands <= flow_->rows(range_.size() - 1) / threads;
         bands += ceil_div(bands, 4)) {
      const auto count = static_cast<double>(bands);
      const double held = kept + sliding / count;
      const double reloading =
          weight_bytes_ *
          (1.0 / 64 + missing(held + weight_bytes_ + scratch_bytes_) / l3_bytes_per_cycle);
      const double cycles =
          stripe + band(held, weight_bytes_) * count + (kept / 32 + reloading) * (count - 1);
      if (cycles < best.cycles) best = {{range_, threads, bands}, cycles};
    }
    return best;
  }

  const Steps& steps_;
  const BufferUses& uses_;
  Range range_;
  const Flow* flow_;  // None for a single step.
  double cycles_ = 0;
  double weight_bytes_ = 0;
  double scratch_bytes_ = 0;
  double whole_bytes_ = 0;  // Of the arrays that are not windows,
  double input_bytes_ = 0;  // and of those that come from earlier steps.
};

/// The cheapest way through the steps up to some point.
struct Path {
  Option last;  ///< With the cycles of the whole way.
  bool came_from_many = false;
};
/// Ending on one thread, and on many.
using Paths = std::array<Path, 2>;

void consider(const Estimate& estimate, int threads, const Paths& before, Paths& after) {
  const Option option = estimate.on(threads);
  const bool many = threads > 1;
  for (const bool from_many : {false, true}) {
    const double cycles = before[from_many].last.cycles + option.cycles +
                          (from_many != many ? estimate.regrouping() : 0);
    if (cycles < after[many].last.cycles) after[many] = {{option.chain, cycles}, from_many};
  }
}

}  // namespace

std::vector<Chain> find_chains(const Steps& steps, const BufferUses& uses, int threads) {
  std::vector<Paths> paths(steps.steps.size() + 1);
  paths[0][0].last.cycles = 0;
  for (int64_t end = 1; end < std::ssize(paths); ++end) {
    for (int64_t begin = end - 1; begin >= std::max<int64_t>(end - longest_chain, 0); --begin) {
      std::optional<Flow> flow;
      if (begin < end - 1) {
        if (!takes_bands(steps.steps[begin]) || !takes_bands(steps.steps[end - 1])) break;
        flow = Flow::of(steps, uses, {begin, end});
        if (!flow) continue;
      }
      const Estimate estimate(steps, uses, {begin, end}, flow ? &*flow : nullptr);
      consider(estimate, 1, paths[begin], paths[end]);
      if (const int most = estimate.most_threads(threads); most > 1)
        consider(estimate, most, paths[begin], paths[end]);
    }
  }
  std::vector<Chain> chains;
  bool many = paths.back()[1].last.cycles < paths.back()[0].last.cycles;
  for (int64_t end = std::ssize(steps.steps); end > 0; end = chains.back().steps.begin) {
    chains.push_back(paths[end][many].last.chain);
    many = paths[end][many].came_from_many;
  }
  std::ranges::reverse(chains);
  return chains;
}

}  // namespace foveal::cpu
