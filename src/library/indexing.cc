#include "ops/indexing.h"
#include "library/family.h"
#include "library/options.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reductions.h"
#include "ops/selection.h"

namespace foveal::library {
namespace {

Value gathered(const Call& call) {
  const Value x = call.input(0);
  const int64_t axis = call.integer_or_input("axis", 2);
  return gather(x, call.integers(1),
                concerning("axis", [&] { return checked_axis(axis, x.rank()); }));
}

Value scattered(const Call& call) {
  const Value updates = call.input(1);
  return ops::scatter_nd(ops::zeros(call.program(), {updates.dtype(), shape_of(call, 2)}),
                         call.integers(0), updates, ops::ScatterMode::add);
}

Value sparse_to_dense(const Call& call) {
  const Shape shape = shape_of(call, 2);
  const Value indices = call.integers(0);
  const Value coordinates = indices.rank() < 2 ? reshape(indices, {indices.size(), 1}) : indices;
  const Value places = ops::flat_positions(coordinates, shape, call.flag("validate"));
  const Value values = call.input(1);
  require(values.rank() == 0 || values.shape() == places.shape(),
          "input 'values': expected a scalar or shape {}, got {}", places.shape(), values.shape());
  const Value background =
      ops::full(call.program(), {values.dtype(), {shape.product()}}, call.number("default_value"));
  return reshape(scatter(background, places, broadcast(values, places.shape())), shape);
}

Value one_hot(const Call& call) {
  const Value indices = call.integers(0);
  const auto value = [&](std::string_view name) {
    return ops::full(call.program(), {call.dtype("dtype"), {}}, call.number(name));
  };
  return ops::one_hot(indices, call.at_least("depth", 0), call.axis("axis", indices.rank() + 1),
                      value("on_value"), value("off_value"));
}

Results best(const Call& call) {
  const Value x = call.numeric(0);
  const int axis = call.axis("axis", x.rank());
  const int64_t k = call.integer_or_input("k", 1);
  const Value indices = concerning("k", [&] { return top_k(x, axis, k, call.flag("largest")); });
  return {ops::gather_elements(x, indices, axis), indices};
}

Results distinct(const Call& call) {
  const ops::Unique found = ops::unique(call.ranked(call.input(0), 0, 1), 0, false);
  return {found.values, found.inverse};
}

Value embedding(const Call& call) {
  const Value ids = call.integers(0);
  const Value rows = ops::embedding(ids, call.inputs(1), call.text("strategy") == "mod");
  if (!call.has("max_norm")) return rows;
  const double most = call.positive("max_norm");
  const Value wide = widen(rows);
  const Value norms = ops::reduce_l2(wide, Dims::range(ids.rank(), rows.rank()));
  return cast(wide * (most / ops::maximum(norms, most)), call.floats(1).dtype());
}

}  // namespace

void add_indexing(Family family) {
  family.add("gather(x, indices, axis?) -> y", {integer("axis", "0")},
             "Slices along the axis, which the shape of the indices replaces; negative ones count "
             "from the end.",
             gathered);
  family.add("gather_nd(x, indices) -> y", {},
             "The elements or slices that the rows of the indices address.",
             [](const Call& call) { return ops::gather_nd(call.input(0), call.integers(1), 0); });
  family.add("scatter_nd(indices, updates, shape?) -> y", {integers("shape", unset)},
             "Zeros of the shape, plus the updates at the rows of the indices.", scattered);
  family.add(
      "sparse_to_dense(indices, values, shape?) -> y",
      {integers("shape", unset), number("default_value", "0"), flag("validate", true)},
      "The default value, with the values at the coordinates listed; validated ones must rise.",
      sparse_to_dense);
  family.add("one_hot(indices) -> y",
             {integer("depth", required), integer("axis", "-1"), number("on_value", "1"),
              number("off_value", "0"), element_type("dtype", "float32")},
             "A new axis with on_value at each index that lies within the depth.", one_hot);
  family.add("nonzero(x) -> coordinates", {},
             "The places of the elements that are not zero, as [count, rank].",
             [](const Call& call) { return ops::nonzero(call.input(0)); });
  family.add(
      "top_k(x, k?) -> values, indices",
      {integer("k", "1"), integer("axis", "-1"), flag("largest", true), flag("sorted", true)},
      "The k largest or smallest along the axis; ties go to the lowest index, and unsorted ones "
      "may come in any order.",
      best);
  family.add("unique(x) -> values, indices", {},
             "The distinct values of a vector as they first come, and which one each element is.",
             distinct);
  family.add("invert_permutation(p) -> q", {}, "The q for which q[p[i]] = i.",
             [](const Call& call) { return ops::invert_permutation(call.integers(0)); });
  family.add("embedding(ids, table, shards...) -> y",
             {choice("strategy", "mod div"), number("max_norm", unset)},
             "Rows by id, from a table that may go on in more shards; rows longer than max_norm "
             "are scaled down to it.",
             embedding);
}

}  // namespace foveal::library
