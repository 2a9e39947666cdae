#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "backends/cpu/steps.h"

/// Neighbouring steps on images can run together, a band of rows at a time, so that what passes
/// between them stays in L2. Each thread takes a stripe of the image through all of the steps, and
/// computes the few rows that it shares with its neighbours again. A buffer that lives only within
/// those steps is a *window*: it holds a few rows, and slides down the image.
namespace foveal::cpu {

/// What one thread does.
struct Stripe {
  struct Window {
    int buffer;
    int64_t bytes;
    int64_t start;       ///< The first byte of its buffer that it holds.
    bool outlives_band;  ///< It keeps rows from one band for the next.
  };
  struct Run {
    int64_t step;
    Band band;
  };
  /// Moves a window on by `distance` bytes, of which it keeps the next `kept`.
  struct Slide {
    int window;
    int64_t distance;
    int64_t kept;
  };

  std::vector<Window> windows;
  std::vector<std::variant<Run, Slide>> actions;
};

bool takes_bands(const Step& step);

/// How rows flow through some steps that take bands.
class Flow {
 public:
  /// Nothing if the steps cannot run together.
  static std::optional<Flow> of(const Steps& steps, const BufferUses& uses, Range range);

  /// Their buffers.
  const std::vector<int>& windows() const { return windows_; }
  int64_t rows(size_t step) const { return nodes_[step].rows; }
  /// The rows of each step that go into band `index` of `count`, with nothing computed before.
  std::vector<Range> rows_for(int64_t index, int64_t count) const;
  /// The bytes that each window keeps from one band for the next.
  std::vector<int64_t> kept_bytes() const;

  Stripe stripe(Share share, int64_t bands) const;

 private:
  /// A step's use of a window.
  struct Link {
    int window;
    bool reads_around;
    int64_t row_bytes;
  };
  struct Node {
    const Kernel* kernel;
    int64_t rows;
    std::optional<Link> writes;  ///< None if its result outlives the steps.
    std::vector<Link> reads;
  };

  bool link_inputs(const Steps& steps, const Step& step, Node& node) const;
  static Range bytes_of(const Node& node, const Link& link, Range rows);
  /// The bytes of each window that are read or written when each step computes its `rows`.
  std::vector<Range> touched_by(std::span<const Range> rows) const;

  int64_t first_step_ = 0;
  std::vector<Node> nodes_;
  std::vector<int> windows_;
};

}  // namespace foveal::cpu
