#include "backends/cpu/bands.h"

#include <algorithm>

#include "core/arithmetic.h"

namespace foveal::cpu {
namespace {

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

bool reads_around(const Step& step, const Place& input) {
  return step.kernel->traits().reads_around && &input == &step.inputs.front();
}

/// Whether, in every band, `reader` needs just the rows of `input` that `writer` has just written.
bool stays_in_step(const Steps& steps, const Step& writer, const Step& reader, const Place& input) {
  const Place& output = writer.outputs.front();
  return !reads_around(reader, input) && row_bytes(steps, input) &&
         row_bytes(steps, input) == row_bytes(steps, output) && writer.kernel->band_start(1) == 1 &&
         reader.kernel->band_start(1) == 1;
}

}  // namespace

bool takes_bands(const Step& step) {
  return step.kernel->traits().takes_bands && step.outputs.front().layout.rank() >= 4;
}

std::optional<Flow> Flow::of(const Steps& steps, const BufferUses& uses, Range range) {
  Flow flow;
  flow.first_step_ = range.begin;
  flow.nodes_.reserve(range.size());
  for (const Step& step : steps.in(range)) {
    const Place& output = step.outputs.front();
    Node node{step.kernel.get(), rows_of(output)};
    const Range used = uses[output.buffer];
    if (steps.buffers[output.buffer].kind == Buffer::Kind::temporary && used.begin >= range.begin &&
        used.end <= range.end) {
      const std::optional<int64_t> bytes = row_bytes(steps, output);
      if (!bytes) return {};
      const auto window = std::ranges::find(flow.windows_, output.buffer) - flow.windows_.begin();
      if (window == std::ssize(flow.windows_)) flow.windows_.push_back(output.buffer);
      node.writes = Link{static_cast<int>(window), false, *bytes};
    }
    if (!flow.link_inputs(steps, step, node)) return {};
    flow.nodes_.push_back(std::move(node));
  }
  return flow;
}

bool Flow::link_inputs(const Steps& steps, const Step& step, Node& node) const {
  for (const Place& input : step.inputs) {
    if (steps.buffers[input.buffer].weight) continue;
    if (const auto window = std::ranges::find(windows_, input.buffer); window != windows_.end()) {
      const std::optional<int64_t> bytes = row_bytes(steps, input);
      if (!bytes) return false;
      node.reads.push_back(
          {static_cast<int>(window - windows_.begin()), reads_around(step, input), *bytes});
      continue;
    }
    // Any other rows of a whole buffer may be another thread's to write.
    for (const Step& earlier : steps.in({first_step_, first_step_ + std::ssize(nodes_)})) {
      if (earlier.outputs.front().buffer != input.buffer) continue;
      if (node.writes || !stays_in_step(steps, earlier, step, input)) return false;
    }
  }
  return true;
}

Range Flow::bytes_of(const Node& node, const Link& link, Range rows) {
  if (rows.size() == 0) return {};
  if (link.reads_around) rows = node.kernel->rows_read(rows);
  return {rows.begin * link.row_bytes, rows.end * link.row_bytes};
}

std::vector<Range> Flow::rows_for(int64_t index, int64_t count) const {
  std::vector<Range> rows(nodes_.size());
  std::vector<Range> needed(windows_.size(), Range::none());
  for (size_t i = nodes_.size(); i-- > 0;) {
    const Node& node = nodes_[i];
    const Kernel& kernel = *node.kernel;
    if (!node.writes) {
      rows[i] = {kernel.band_start(node.rows * index / count),
                 kernel.band_start(node.rows * (index + 1) / count)};
    } else if (const Range bytes = needed[node.writes->window]; bytes.size() > 0) {
      rows[i] = {kernel.band_start_before(bytes.begin / node.writes->row_bytes),
                 kernel.band_start(ceil_div(bytes.end, node.writes->row_bytes))};
    }
    for (const Link& link : node.reads)
      needed[link.window] = needed[link.window].hull(bytes_of(node, link, rows[i]));
  }
  return rows;
}

std::vector<Range> Flow::touched_by(std::span<const Range> rows) const {
  std::vector<Range> touched(windows_.size(), Range::none());
  for (size_t i = 0; const Node& node : nodes_) {
    const auto touch = [&](const Link& link) {
      touched[link.window] = touched[link.window].hull(bytes_of(node, link, rows[i]));
    };
    std::ranges::for_each(node.reads, touch);
    if (node.writes) touch(*node.writes);
    ++i;
  }
  return touched;
}

std::vector<int64_t> Flow::kept_bytes() const {
  // Not at a half, which may fall between two images.
  constexpr int64_t parts = 3;
  const std::vector<Range> upper = rows_for(0, parts);
  std::vector<Range> lower = rows_for(1, parts);
  for (size_t i = 0; i < lower.size(); ++i) lower[i].begin = std::max(lower[i].begin, upper[i].end);
  const std::vector<Range> before = touched_by(upper);
  std::vector<int64_t> kept;
  for (const Range after : touched_by(lower))
    kept.push_back(Range{after.begin, before[kept.size()].end}.size());
  return kept;
}

Stripe Flow::stripe(Share share, int64_t bands) const {
  std::vector<Range> fresh = rows_for(share.index, share.count);
  for (Range& rows : fresh) rows.end = rows.begin;
  // What each band adds to what has been computed, and what of each window is alive meanwhile.
  std::vector<std::vector<Range>> rows;
  std::vector<std::vector<Range>> alive;
  for (int64_t band = 0; band < bands; ++band) {
    const std::vector<Range> needed = rows_for(share.index * bands + band, share.count * bands);
    for (size_t i = 0; i < fresh.size(); ++i) {
      fresh[i] = {fresh[i].end, std::max(fresh[i].end, needed[i].size() > 0 ? needed[i].end : 0)};
    }
    rows.push_back(fresh);
    alive.push_back(touched_by(fresh));
  }

  Stripe stripe;
  for (size_t window = 0; window < windows_.size(); ++window) {
    for (size_t band = 1; band < alive.size(); ++band) {
      alive[band][window].end = std::max(alive[band][window].end, alive[band - 1][window].end);
      Range& earlier = alive[alive.size() - 1 - band][window];
      earlier.begin = std::min(earlier.begin, alive[alive.size() - band][window].begin);
    }
    int64_t bytes = 0;
    bool outlives_band = false;
    for (size_t band = 0; band < alive.size(); ++band) {
      bytes = std::max(bytes, alive[band][window].size());
      outlives_band |= band > 0 && alive[band][window].begin < alive[band - 1][window].end;
    }
    stripe.windows.push_back(
        {windows_[window], bytes, bytes > 0 ? alive.front()[window].begin : 0, outlives_band});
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
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (rows[band][i].size() == 0) continue;
      stripe.actions.emplace_back(
          Stripe::Run{first_step_ + static_cast<int64_t>(i), {rows[band][i], nodes_[i].rows}});
    }
  }
  return stripe;
}

}  // namespace foveal::cpu
