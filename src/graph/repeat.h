#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/operator.h"

namespace foveal {

struct Trip {
  Value keep_going;  ///< Left out, every trip is made.
  std::vector<Item> carried;
  std::vector<Value> emitted;
};
/// Lowers the trip of that number into the number's own program.
using TripBody = std::function<Trip(Value number, std::span<const Item> carried)>;

struct Repeated {
  std::vector<Item> carried;
  std::vector<Value> stacked;  ///< Each emitted value, by trip. Empty if no trip was made.
};

/// Makes up to `max_trips` trips. While the carried values are arrays of fixed types and the body
/// fetches nothing that varies, it is lowered as a `loop`; otherwise each trip is lowered in turn.
Repeated repeat(Program& program, int64_t max_trips, std::vector<Item> initial,
                const TripBody& body);

/// Lowers a subgraph on the carried values, into that program.
template <class Result>
using OnCarried = std::function<Result(std::span<const Item> carried, Program& into)>;

/// Repeats `body` as long as `holds`, which is also asked before the first trip.
std::vector<Item> repeat_while(Program& program, std::vector<Item> initial,
                               const OnCarried<Value>& holds,
                               const OnCarried<std::vector<Item>>& body);

/// The array, if a `loop` or a branch can pass it on; otherwise throws `NeedsData`.
Value plain_array(const Item& item);

}  // namespace foveal
