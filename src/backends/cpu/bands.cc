#include "backends/cpu/bands.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/target.h"
#include "core/arithmetic.h"

namespace foveal::cpu {
namespace {

constexpr Range nothing{INT64_MAX, 0};

Range hull(Range a, Range b) {
  return b.size() == 0 ? a : Range{std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

int64_t rows_of(const Place& place) { return place.shape()[0] * place.shape()[1]; }

/// The bytes of its buffer that each row of a place lies within, if its rows divide the buffer.
std::optional<int64_t> row_bytes(const Steps& steps, const Place& place) {
  const Layout& layout = place.layout;
  if (layout.rank() < 4 || layout.shape[1] == 1) return {};
  const int64_t pitch = layout.strides[1];
  int64_t last = layout.offset;
  for (int axis = 2; axis < layout.rank(); ++axis) {
    if (layout.strides[axis] < 0) return {};
    last += (layout.shape[axis] - 1) * layout.strides[axis];
  }
  const int64_t bytes = pitch * size_of(place.dtype);
  const bool fits = last < pitch &&
                    (layout.shape[0] == 1 || layout.strides[0] == pitch * layout.shape[1]) &&
                    bytes * rows_of(place) == steps.buffers[place.buffer].bytes;
  return fits ? std::optional(bytes) : std::nullopt;
}

/// How rows flow through a run of steps.
class Flow {
 public:
  /// A step's use of a window.
  struct Link {
    int window;
    int input;
    int64_t row_bytes;
  };
  struct Node {
    const Kernel* kernel;
    int64_t rows;
    std::optional<Link> writes;
    std::vector<Link> reads;
  };

  /// Nothing if the steps cannot run in bands.
  static std::optional<Flow> of(const Steps& steps, const BufferUses& uses, Range range) {
    Flow flow;
    std::vector<int> escaping;
    for (int64_t index = range.begin; index < range.end; ++index) {
      const Step& step = steps.steps[index];
      const Place& output = step.outputs.front();
      Node& node = flow.nodes.emplace_back(Node{step.kernel.get(), rows_of(output)});
      for (int input = 0; const Place& place : step.inputs) {
        // Another thread may be the one to write the rows that this one needs.
        if (std::ranges::count(escaping, place.buffer) > 0) return {};
        if (std::ranges::count(flow.windows, place.buffer) > 0) {
          const std::optional<Link> link = flow.link(steps, place, input);
          if (!link) return {};
          node.reads.push_back(*link);
        }
        ++input;
      }
      const Range used = uses[output.buffer];
      if (steps.buffers[output.buffer].kind != Buffer::Kind::temporary ||
          used.begin < range.begin || used.end > range.end) {
        escaping.push_back(output.buffer);
        if (flow.reads_outside(steps, {range.begin, index + 1}, output.buffer)) return {};
      } else if (node.writes = flow.link(steps, output, -1); !node.writes) {
        return {};
      }
    }
    return flow;
  }

  /// The rows of each step that go into band `index` of `count`, with nothing computed before.
  std::vector<Range> rows_for(int64_t index, int64_t count) const {
    std::vector<Range> rows(nodes.size());
    std::vector<Range> needed(windows.size(), nothing);
    for (size_t i = nodes.size(); i-- > 0;) {
      const Node& node = nodes[i];
      const Kernel& kernel = *node.kernel;
      if (!node.writes) {
        rows[i] = {kernel.band_start(node.rows * index / count),
                   kernel.band_start(node.rows * (index + 1) / count)};
      } else if (const Range bytes = needed[node.writes->window]; bytes.size() > 0) {
        rows[i] = {kernel.band_start_before(bytes.begin / node.writes->row_bytes),
                   kernel.band_start(ceil_div(bytes.end, node.writes->row_bytes))};
      }
      for (const Link& link : node.reads)
        needed[link.window] = hull(needed[link.window], bytes_read(node, link, rows[i]));
    }
    return rows;
  }

  /// The bytes of each window that are read or written when each step computes its `rows`.
  std::vector<Range> touched_by(std::span<const Range> rows) const {
    std::vector<Range> touched(windows.size(), nothing);
    for (size_t i = 0; i < nodes.size(); ++i) {
      for (const Link& link : nodes[i].reads)
        touched[link.window] = hull(touched[link.window], bytes_read(nodes[i], link, rows[i]));
      if (const auto& link = nodes[i].writes)
        touched[link->window] = hull(touched[link->window], scaled(rows[i], *link));
    }
    return touched;
  }

  std::vector<Node> nodes;
  std::vector<int> windows;  ///< Their buffers.

 private:
  static Range scaled(Range rows, const Link& link) {
    return {rows.begin * link.row_bytes, rows.end * link.row_bytes};
  }

  static Range bytes_read(const Node& node, const Link& link, Range rows) {
    return rows.size() == 0 ? Range{} : scaled(node.kernel->rows_read(link.input, rows), link);
  }

  static bool reads_outside(const Steps& steps, Range range, int buffer) {
    return std::ranges::any_of(std::span(steps.steps).subspan(range.begin, range.size()),
                               [&](const Step& step) {
                                 return std::ranges::count(step.inputs, buffer, &Place::buffer) > 0;
                               });
  }

  std::optional<Link> link(const Steps& steps, const Place& place, int input) {
    const std::optional<int64_t> bytes = row_bytes(steps, place);
    if (!bytes) return {};
    if (std::ranges::count(windows, place.buffer) == 0) windows.push_back(place.buffer);
    return Link{static_cast<int>(std::ranges::find(windows, place.buffer) - windows.begin()), input,
                *bytes};
  }
};

/// Estimates in cycles, for the thread that takes longest.
class CostModel {
 public:
  CostModel(const Steps& steps, const BufferUses& uses, int threads)
      : steps_(steps), uses_(uses), threads_(threads) {}

  /// A share must be worth the hand-over to another core.
  int threads_for(double cycles) const {
    constexpr double least_share = 4000;
    return static_cast<int>(std::clamp<double>(cycles / least_share, 1, threads_));
  }

  std::pair<Chain, double> alone(int64_t index) const {
    const Kernel::Traits& traits = steps_.steps[index].kernel->traits();
    const int threads = traits.splits ? threads_for(traits.cycles) : 1;
    const double cycles = (traits.cycles + traffic({index, index + 1}, {})) / threads;
    return {{{index, index + 1}, threads, 1}, cycles + (threads > 1 ? barrier : 0)};
  }

  std::optional<std::pair<Chain, double>> together(Range range) const {
    const std::optional<Flow> flow = Flow::of(steps_, uses_, range);
    if (!flow || flow->windows.empty()) return {};
    double cycles = 0;
    int64_t weight_bytes = 0;
    int64_t scratch_bytes = 0;
    for (const Step& step : std::span(steps_.steps).subspan(range.begin, range.size())) {
      cycles += step.kernel->traits().cycles;
      scratch_bytes = std::max(scratch_bytes, step.kernel->traits().scratch_bytes);
      for (const Place& place : step.inputs) {
        if (const Buffer& buffer = steps_.buffers[place.buffer]; buffer.weight)
          weight_bytes += buffer.bytes;
      }
    }
    const int threads = threads_for(cycles);
    const double stripe = stripe_cycles(*flow, threads) + traffic(range, flow->windows) / threads;

    double whole = 0;
    for (const int buffer : flow->windows)
      whole += static_cast<double>(steps_.buffers[buffer].bytes);
    const double kept = kept_bytes(*flow);
    const auto weights = static_cast<double>(weight_bytes);

    std::optional<std::pair<Chain, double>> best;
    const int64_t most_bands = flow->nodes.back().rows / threads;
    for (int64_t bands = 1; bands <= most_bands; bands += ceil_div(bands, 4)) {
      const double held = kept + whole / static_cast<double>(bands * threads);
      const double spilled = missing(held + weights + static_cast<double>(scratch_bytes));
      const double again = kept / 32 + weights / 64 + spilled * weights / l3_bytes_per_cycle;
      const double each =
          call * static_cast<double>(range.size()) + spilled * 2 * held / l3_bytes_per_cycle;
      const double total =
          stripe + each * static_cast<double>(bands) + again * static_cast<double>(bands - 1);
      if (!best || total < best->second) best = {{range, threads, bands}, total};
    }
    if (best && threads > 1) best->second += barrier;
    return best;
  }

 private:
  static constexpr double barrier = 1500;
  static constexpr double call = 400;
  static constexpr double l3_bytes_per_cycle = 28;

  /// How much of a working set of `bytes` has left L2 by the time that it is used again.
  static double missing(double bytes) {
    return std::clamp(bytes / static_cast<double>(target().l2_bytes) - 0.6, 0.0, 1.0);
  }

  /// For the arrays that the steps read and write whole.
  double traffic(Range range, std::span<const int> windows) const {
    std::vector<int> seen(windows.begin(), windows.end());
    double bytes = 0;
    for (const Step& step : std::span(steps_.steps).subspan(range.begin, range.size())) {
      for (const std::vector<Place>* places : {&step.inputs, &step.outputs}) {
        for (const Place& place : *places) {
          const Buffer& buffer = steps_.buffers[place.buffer];
          if (buffer.weight || std::ranges::count(seen, place.buffer) > 0) continue;
          seen.push_back(place.buffer);
          bytes += static_cast<double>(
              std::min(buffer.bytes, place.shape().product() * size_of(place.dtype)));
        }
      }
    }
    return bytes * missing(bytes / threads_) / l3_bytes_per_cycle;
  }

  static double stripe_cycles(const Flow& flow, int threads) {
    const std::vector<Range> rows = flow.rows_for(threads / 2, threads);
    double cycles = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      cycles += flow.nodes[i].kernel->traits().cycles * static_cast<double>(rows[i].size()) /
                static_cast<double>(flow.nodes[i].rows);
    }
    return cycles;
  }

  /// What the windows keep from one band for the next.
  static double kept_bytes(const Flow& flow) {
    const std::vector<Range> upper = flow.rows_for(0, 2);
    std::vector<Range> lower = flow.rows_for(1, 2);
    for (size_t i = 0; i < lower.size(); ++i)
      lower[i].begin = std::max(lower[i].begin, upper[i].end);
    const std::vector<Range> before = flow.touched_by(upper);
    int64_t bytes = 0;
    for (size_t window = 0; const Range after : flow.touched_by(lower))
      bytes += Range{after.begin, before[window++].end}.size();
    return static_cast<double>(bytes);
  }

  const Steps& steps_;
  const BufferUses& uses_;
  int threads_;
};

bool takes_bands(const Step& step) {
  return step.kernel->traits().takes_bands && step.outputs.front().layout.rank() >= 4;
}

}  // namespace

BufferUses find_uses(const Steps& steps) {
  BufferUses uses(steps.buffers.size(), nothing);
  for (int64_t index = 0; const Step& step : steps.steps) {
    for (const std::vector<Place>* places : {&step.inputs, &step.outputs}) {
      for (const Place& place : *places)
        uses[place.buffer] = hull(uses[place.buffer], {index, index + 1});
    }
    ++index;
  }
  return uses;
}

std::vector<Chain> find_chains(const Steps& steps, const BufferUses& uses, int threads) {
  constexpr int64_t longest = 12;
  const CostModel model(steps, uses, threads);
  // best[i] is the cheapest way to run the first i steps: its cost and its last chain.
  std::vector<std::pair<Chain, double>> best(steps.steps.size() + 1);
  for (int64_t end = 1; end < std::ssize(best); ++end) {
    best[end] = model.alone(end - 1);
    best[end].second += best[end - 1].second;
    int64_t largest = 0;
    for (int64_t begin = end - 1;
         begin >= std::max<int64_t>(end - longest, 0) && takes_bands(steps.steps[begin]); --begin) {
      if (begin == end - 1) continue;
      largest = std::max(largest, steps.buffers[steps.steps[begin].outputs.front().buffer].bytes);
      if (largest < target().l2_bytes / 8) continue;
      const auto chain = model.together({begin, end});
      if (chain && chain->second + best[begin].second < best[end].second) {
        best[end] = {chain->first, chain->second + best[begin].second};
      }
    }
  }
  std::vector<Chain> chains;
  for (int64_t end = std::ssize(steps.steps); end > 0; end = chains.back().steps.begin)
    chains.push_back(best[end].first);
  std::ranges::reverse(chains);
  return chains;
}

Stripe plan_stripe(const Steps& steps, const BufferUses& uses, const Chain& chain, int thread) {
  const Flow flow = *Flow::of(steps, uses, chain.steps);
  std::vector<Range> fresh = flow.rows_for(thread, chain.threads);
  for (Range& rows : fresh) rows.end = rows.begin;
  // What each band adds to what has been computed, and what of each window is alive meanwhile.
  std::vector<std::vector<Range>> rows;
  std::vector<std::vector<Range>> alive;
  for (int64_t band = 0; band < chain.bands; ++band) {
    const std::vector<Range> needed =
        flow.rows_for(thread * chain.bands + band, chain.threads * chain.bands);
    for (size_t i = 0; i < fresh.size(); ++i) {
      fresh[i] = {fresh[i].end, std::max(fresh[i].end, needed[i].size() > 0 ? needed[i].end : 0)};
    }
    rows.push_back(fresh);
    alive.push_back(flow.touched_by(fresh));
  }

  Stripe stripe;
  for (size_t window = 0; window < flow.windows.size(); ++window) {
    for (size_t band = 1; band < alive.size(); ++band) {
      alive[band][window].end = std::max(alive[band][window].end, alive[band - 1][window].end);
      Range& earlier = alive[alive.size() - 1 - band][window];
      earlier.begin = std::min(earlier.begin, alive[alive.size() - band][window].begin);
    }
    int64_t bytes = 0;
    for (const std::vector<Range>& band : alive) bytes = std::max(bytes, band[window].size());
    stripe.windows.push_back(
        {flow.windows[window], bytes, bytes > 0 ? alive.front()[window].begin : 0});
  }

  std::vector<Stripe::Window> windows = stripe.windows;
  for (size_t band = 0; band < alive.size(); ++band) {
    for (int index = 0; Stripe::Window & window : windows) {
      if (const Range bytes = alive[band][index];
          bytes.size() > 0 && bytes.end > window.start + window.bytes) {
        stripe.actions.emplace_back(
            Stripe::Slide{index, bytes.begin - window.start,
                          Range{bytes.begin, alive[band - 1][index].end}.size()});
        window.start = bytes.begin;
      }
      ++index;
    }
    for (size_t i = 0; i < flow.nodes.size(); ++i) {
      if (rows[band][i].size() == 0) continue;
      stripe.actions.emplace_back(Stripe::Run{chain.steps.begin + static_cast<int64_t>(i),
                                              {rows[band][i], flow.nodes[i].rows}});
    }
  }
  return stripe;
}

}  // namespace foveal::cpu
