#pragma once

#include <variant>
#include <vector>

#include "backends/cpu/steps.h"

/// Neighbouring steps on large images run together, a band of rows at a time, so that what passes
/// between them stays in L2. Each thread takes a stripe of the image through all of the steps, and
/// computes the few rows that it shares with its neighbours again.
namespace foveal::cpu {

/// The first and the last step that touch a buffer.
using BufferUses = std::vector<Range>;
BufferUses find_uses(const Steps& steps);

/// Steps that run as one phase. With one step there are no bands.
struct Chain {
  Range steps;
  int threads;
  int64_t bands;  ///< For each thread.
};

/// Cuts the steps into the chains that the cost model likes best.
std::vector<Chain> find_chains(const Steps& steps, const BufferUses& uses, int threads);

/// What one thread does for a chain. A buffer that lives only within the chain is a *window*: it
/// holds a few rows, and slides down the image.
struct Stripe {
  struct Window {
    int buffer;
    int64_t bytes;
    int64_t start;  ///< The first byte of its buffer that it holds.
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

Stripe plan_stripe(const Steps& steps, const BufferUses& uses, const Chain& chain, int thread);

}  // namespace foveal::cpu
