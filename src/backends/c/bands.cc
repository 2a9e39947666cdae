#include "backends/c/bands.h"

#include <algorithm>

namespace foveal::c {
namespace {

constexpr size_t longest_band = 48;

/// Grows a band step by step, and keeps count of the memory that it needs.
class GrowingBand {
 public:
  GrowingBand(const Schedule& schedule, std::span<const Lifetime> lifetimes, int first,
              int64_t bytes_alive)
      : schedule_(schedule), lifetimes_(lifetimes), band_{first, {}, {}}, bytes_(bytes_alive) {}

  const Band& band() const { return band_; }
  int64_t bytes() const { return bytes_ + scratch_bytes_; }

  /// False if the next action cannot join, after which the band is of no more use.
  bool grow() {
    const int index = band_.last() + 1;
    if (index == std::ssize(schedule_.actions) || band_.timings.size() == longest_band)
      return false;
    const Action& action = schedule_.actions[index];
    const std::optional<std::vector<Link>> links = links_of(action);
    if (!links || links->empty() != band_.timings.empty()) return false;

    Band::Timing timing;
    if (!links->empty()) timing.period = links->front().from.period * links->front().window.stride;
    for (const auto& [buffer, from, window] : *links) {
      if (from.period * window.stride != timing.period) return false;
      const int64_t rows_ahead = std::max<int64_t>(window.span() - 1 - window.pad_low, 0);
      timing.delay = std::max(timing.delay, from.delay + rows_ahead * from.period);
    }
    for (const auto& [buffer, from, window] : *links) {
      Made& made = made_.at(buffer);
      made.kept =
          std::max(made.kept, (timing.delay - from.delay) / from.period + window.pad_low + 1);
      if (lifetimes_[buffer].last == index) make_ring(buffer, made);
    }
    const size_t result = action.buffers.front();
    if (!band_.timings.empty() && lifetimes_[result].first == index)
      bytes_ += lifetimes_[result].bytes;
    scratch_bytes_ = std::max(scratch_bytes_, action.step.scratch_bytes);
    made_[result] = {timing, action.step.rows};
    band_.timings.push_back(timing);
    return true;
  }

 private:
  struct Made {
    Band::Timing timing;
    int64_t rows;
    int64_t kept = 1;
  };
  /// How a step reads the rows of a value that is made within the band.
  struct Link {
    size_t buffer;
    Band::Timing from;
    WindowAxis window;
  };

  std::optional<std::vector<Link>> links_of(const Action& action) const {
    const Step& step = action.step;
    if (step.rows == 0) return std::nullopt;
    std::vector<Link> links;
    for (const Step::Parameter& operand : step.parameters) {
      if (operand.kind != Step::Parameter::Kind::operand) continue;
      const auto found = made_.find(action.scope->buffers[operand.id]);
      if (found == made_.end()) continue;
      const bool is_window = operand.access == Access::window;
      if (operand.access == Access::anywhere ||
          found->second.rows != (is_window ? step.window_rows : step.rows)) {
        return std::nullopt;
      }
      links.push_back(
          {found->first, found->second.timing, is_window ? step.row_window : WindowAxis()});
    }
    return links;
  }

  void make_ring(size_t buffer, const Made& made) {
    // One that was in use before the band is the result of a branch, and its other side fills it.
    if (made.kept >= made.rows || lifetimes_[buffer].bytes == 0 ||
        lifetimes_[buffer].first < band_.first)
      return;
    band_.rings[buffer] = {made.kept, schedule_.buffers[buffer].type.size() / made.rows};
    bytes_ -= lifetimes_[buffer].bytes / made.rows * (made.rows - made.kept);
  }

  const Schedule& schedule_;
  std::span<const Lifetime> lifetimes_;
  Band band_;
  std::map<size_t, Made> made_;
  int64_t bytes_;
  int64_t scratch_bytes_ = 0;
};

/// For each action, the bytes that are alive, scratch aside.
std::vector<int64_t> bytes_alive(const Schedule& schedule, std::span<const Lifetime> lifetimes) {
  std::vector<int64_t> bytes(schedule.actions.size() + 1);
  for (size_t buffer = 0; buffer < lifetimes.size(); ++buffer) {
    if (schedule.buffers[buffer].is_scratch || lifetimes[buffer].bytes == 0) continue;
    bytes[lifetimes[buffer].first] += lifetimes[buffer].bytes;
    bytes[lifetimes[buffer].last + 1] -= lifetimes[buffer].bytes;
  }
  for (size_t i = 1; i < bytes.size(); ++i) bytes[i] += bytes[i - 1];
  return bytes;
}

/// For each action, the most that it saves by overlapping an operand.
std::vector<int64_t> bytes_shared(size_t actions, std::span<const Lifetime> lifetimes,
                                  std::span<const SharedBlocks> shared) {
  std::vector<int64_t> saved(actions);
  for (const auto& [operand, result, overlap] : shared) {
    const int64_t in = lifetimes[operand].bytes, out = lifetimes[result].bytes;
    int64_t& most = saved[lifetimes[result].first];
    most = std::max({most, overlap.in_place ? out : 0,
                     std::min(in, out - overlap.forwards.value_or(out)),
                     std::min(out, in - overlap.backwards.value_or(in))});
  }
  return saved;
}

}  // namespace

std::vector<Band> find_bands(const Schedule& schedule, std::span<const Lifetime> lifetimes,
                             std::span<const SharedBlocks> shared) {
  const auto count = static_cast<int>(schedule.actions.size());
  const std::vector<int64_t> alive = bytes_alive(schedule, lifetimes);
  const std::vector<int64_t> saved = bytes_shared(count, lifetimes, shared);
  // needs[first][n] is the memory for the n + 1 actions from `first` on, as one band if n > 0.
  std::vector<std::vector<int64_t>> needs(count);
  for (int first = 0; first < count; ++first) {
    for (GrowingBand band(schedule, lifetimes, first, alive[first]); band.grow();)
      needs[first].push_back(band.bytes());
    if (needs[first].empty()) needs[first].emplace_back();
    needs[first][0] = alive[first] + schedule.actions[first].step.scratch_bytes - saved[first];
  }

  // Both from each action to the end: the lowest peak, then the fewest banded steps that keep to
  // it.
  std::vector<int64_t> peak(count + 1, INT64_MAX);
  peak[count] = 0;
  for (int first = count - 1; first >= 0; --first) {
    for (size_t n = 0; n < needs[first].size(); ++n) {
      peak[first] = std::min(peak[first], std::max(needs[first][n], peak[first + n + 1]));
    }
  }
  std::vector<int> banded(count + 1, count + 1), length(count, 1);
  banded[count] = 0;
  for (int first = count - 1; first >= 0; --first) {
    for (int n = 0; n < std::ssize(needs[first]); ++n) {
      const int total = banded[first + n + 1] + (n > 0 ? n + 1 : 0);
      if (needs[first][n] > peak[0] || total >= banded[first]) continue;
      banded[first] = total;
      length[first] = n + 1;
    }
  }

  std::vector<Band> bands;
  for (int first = 0; first < count; first += length[first]) {
    if (length[first] == 1) continue;
    GrowingBand growing(schedule, lifetimes, first, 0);
    for (int n = 0; n < length[first]; ++n) growing.grow();
    bands.push_back(growing.band());
  }
  return bands;
}

}  // namespace foveal::c
