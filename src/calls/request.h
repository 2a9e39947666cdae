#pragma once

#include <array>
#include <forward_list>
#include <memory_resource>

#include "builder/graph_builder.h"
#include "calls/array.h"
#include "runtime/staged_run.h"

namespace foveal {

/// Room on the stack for the lists of one call, which spill to the heap only if they are long.
class CallMemory {
 public:
  template <class T>
  std::pmr::vector<T> list(size_t capacity) {
    std::pmr::vector<T> items(&arena_);
    items.reserve(capacity);
    return items;
  }

 private:
  std::array<std::byte, 3072> room_;
  std::pmr::monotonic_buffer_resource arena_{room_.data(), room_.size()};
};

/// An input of a call: left out, an array, a plain number, or strings or a sequence.
struct Argument {
  std::variant<std::monostate, Array, Number, const Datum*> value;
  /// Its numbers become part of the plan.
  bool is_constant = false;
};

/// out = alpha * result + beta * out.
struct Accumulation {
  double alpha = 1;
  double beta = 0;

  bool operator==(const Accumulation&) const = default;
};

struct Request {
  const Operation* operation;
  std::span<Argument> inputs;
  std::span<const Setting> settings = {};
  /// Where the results go; none for new tensors.
  std::span<const Array> outputs = {};
  Accumulation accumulation = {};
  /// The outputs may be misaligned, or overlap the inputs.
  bool in_place = false;
  /// An id. Empty for the device of its first array that has one, or else the CPU.
  std::string_view device = {};
};

/// While it lives, a request has arrays in place of its numbers, and aligned copies in place of
/// its misaligned arrays. It names its device, unless that is the CPU.
class Resolved {
 public:
  /// A number is either part of the plan, or an input that may change from call to call.
  enum class Numbers : uint8_t { constant, variable };

  Resolved(Request& request, Numbers numbers);

 private:
  void resolve_numbers(const Request& request, Numbers numbers);

  std::array<uint64_t, 4> scalars_{};
  std::forward_list<uint64_t> more_scalars_;
  std::forward_list<Tensor> copies_;
};

// For a resolved request.

/// Covers all that `graph_of` reads.
Fingerprint graph_key(const Request& request);
/// Covers that, and how the arrays lie and are written.
Fingerprint plan_key(const Request& request, Fingerprint graph_key);
/// The finished graph of the operation. Its inputs are those of the request that are neither
/// constant nor left out.
std::shared_ptr<GraphBuilder> graph_of(const Request& request);

inline bool is_variable(const Argument& argument) {
  return !argument.is_constant && !std::holds_alternative<std::monostate>(argument.value);
}

/// An argument as a builder takes it; arrays are copied.
GraphBuilder::Input as_constant(const Argument& argument);

}  // namespace foveal
