#include "graph/repeat.h"

#include <algorithm>

#include "ops/arithmetic.h"
#include "ops/fetch.h"
#include "ops/movement.h"

namespace foveal {
namespace {

/// Where the trip count depends on data, emitted values get room for this many trips, then for
/// twice as many more, and so on.
constexpr int64_t first_batch = 16;

bool is_always_true(Value condition) {
  return !condition || (condition.is_constant() && ops::fetch_integer(condition) != 0);
}

class Repetition {
 public:
  Repetition(Program& program, int64_t max_trips, std::vector<Item> initial, const TripBody& body)
      : program_(program), max_trips_(max_trips), body_(body), carried_(std::move(initial)) {}

  Repeated run() && {
    bool is_going = true;
    while (is_going && made_ < max_trips_) {
      // Each batch doubles the trips that were made.
      is_going = make_batch(std::min(made_, max_trips_ - made_ - first_batch) + first_batch);
    }
    Repeated result{std::move(carried_)};
    for (const std::vector<Value>& parts : emitted_) result.stacked.push_back(concat(parts, 0));
    return result;
  }

 private:
  /// Trips as one `loop`, whose last carried value says whether more should follow.
  struct Batch {
    LoopResults results;
    bool may_stop = false;
  };

  /// Each of these gives false once the body has said to stop.
  bool make_batch(int64_t count) {
    std::optional<Batch> batch;
    if (can_trace_) batch = trace(count);
    if (batch && count < max_trips_ - made_ &&
        (!batch->may_stop || batch->results.stacked.empty())) {
      count = max_trips_ - made_;
      batch = trace(count);
    }
    can_trace_ = batch.has_value();
    if (!batch) return make_one_trip();

    LoopResults& results = batch->results;
    carried_.assign(results.carried.begin(), results.carried.end() - 1);
    const bool needs_count = batch->may_stop && !results.stacked.empty();
    const int64_t trips = needs_count ? results.trips.fetch_extent(count) : count;
    for (Value& stacked : results.stacked) stacked = slice(stacked, 0, 0, trips);
    keep(results.stacked);
    made_ += trips;
    return trips == count && made_ < max_trips_ && ops::fetch_integer(results.carried.back()) != 0;
  }

  bool make_one_trip() {
    Trip trip = body_(program_.constant(Tensor::of<int64_t>({}, {made_})), carried_);
    carried_ = std::move(trip.carried);
    for (Value& value : trip.emitted) value = ops::unsqueeze(value, {0});
    keep(trip.emitted);
    return ++made_ < max_trips_ && (!trip.keep_going || ops::fetch_integer(trip.keep_going) != 0);
  }

  /// Nothing if the trips cannot be one `loop`.
  std::optional<Batch> trace(int64_t count) const {
    Batch batch;
    const auto traced = [&](Value number, std::span<const Value> values) {
      const std::vector<Item> items(values.begin(), values.end() - 1);
      const Trip trip = body_(made_ == 0 ? number : number + static_cast<double>(made_), items);
      LoopStep step;
      for (const Item& item : trip.carried) {
        const Value next = plain_array(item);
        if (next.type() != values[step.carried.size()].type()) throw NeedsData();
        step.carried.push_back(next);
      }
      for (const Value value : trip.emitted) step.emitted.push_back(plain_array(value));
      batch.may_stop = !is_always_true(trip.keep_going);
      if (batch.may_stop) step.keep_going = reshape(cast(trip.keep_going, DType::boolean), {});
      step.carried.push_back(batch.may_stop ? step.keep_going : values.back());
      return step;
    };
    try {
      std::vector<Value> initial;
      for (const Item& item : carried_) initial.push_back(plain_array(item));
      initial.push_back(ops::full(program_, {DType::boolean, {}}, 1));
      batch.results = loop(program_, count, initial, traced);
      return batch;
    } catch (const NeedsData&) {
      return {};
    }
  }

  void keep(std::span<const Value> stacked) {
    emitted_.resize(stacked.size());
    for (size_t i = 0; i < stacked.size(); ++i) emitted_[i].push_back(stacked[i]);
  }

  Program& program_;
  int64_t max_trips_;
  const TripBody& body_;
  std::vector<Item> carried_;
  std::vector<std::vector<Value>> emitted_;
  int64_t made_ = 0;
  bool can_trace_ = true;
};

}  // namespace

Value plain_array(const Item& item) {
  const auto* value = std::get_if<Value>(&item);
  if (value == nullptr || value->dtype() == DType::string) throw NeedsData();
  return *value;
}

Repeated repeat(Program& program, int64_t max_trips, std::vector<Item> initial,
                const TripBody& body) {
  return Repetition(program, max_trips, std::move(initial), body).run();
}

std::vector<Item> repeat_while(Program& program, std::vector<Item> initial,
                               const OnCarried<Value>& holds,
                               const OnCarried<std::vector<Item>>& body) {
  if (ops::fetch_number(holds(initial, program)) == 0) return initial;
  const auto trip = [&](Value number, std::span<const Item> carried) {
    std::vector<Item> next = body(carried, number.program());
    return Trip{holds(next, number.program()), std::move(next)};
  };
  return repeat(program, INT64_MAX, std::move(initial), trip).carried;
}

}  // namespace foveal
