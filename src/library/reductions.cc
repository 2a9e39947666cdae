#include "ops/reductions.h"
#include "library/family.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace foveal::library {
namespace {

using Reduction = Value (*)(Value, const Dims&);

Dims reduced_axes(const Call& call) {
  const int rank = call.input(0).rank();
  const Dims axes = call.axes("axes", rank);
  if (!call.flag("to_end") || !call.has("axes")) return axes;
  require(axes.size() == 1, "attribute 'axes': expected one axis to go to the end from, got {}",
          axes);
  return Dims::range(static_cast<int>(axes[0]), rank);
}

Value kept_or_dropped(const Call& call, Value y, const Dims& axes) {
  return call.flag("keep_dims") ? y : ops::squeeze(y, axes);
}

/// As in NumPy, integers add up in 64 bits.
Value for_totals(Value x) {
  if (is_float(x.dtype())) return widen(x);
  return cast(x, info(x.dtype()).kind == DTypeKind::unsigned_int ? DType::u64 : DType::i64);
}

Value total(Value x, const Dims& axes) { return ops::reduce_sum(for_totals(x), axes); }

Value mean(Value x, const Dims& axes) {
  return ops::widen_to_float(total(x, axes)) /
         static_cast<double>(x.shape().permuted(axes).product());
}

Value sum_of_squares(Value x, const Dims& axes) {
  const Value sums = ops::reduce_sum_square(for_totals(x), axes);
  return x.dtype() == DType::u8 ? cast(sums, DType::f32) : sums;
}

Body reducing(Reduction reduction) {
  return [=](const Call& call) {
    const Value x = call.numeric(0);
    const Dims axes = reduced_axes(call);
    Value y = kept_or_dropped(call, reduction(widen(x), axes), axes);
    if (call.number("scale") != 1)
      y = ops::from_floats(ops::to_floats(y) * call.number("scale"), y.dtype());
    return is_float(x.dtype()) ? cast(y, x.dtype()) : y;
  };
}

Value all_true(const Call& call) {
  const Dims axes = reduced_axes(call);
  return kept_or_dropped(call, ops::reduce_min(call.booleans(0), axes), axes);
}

Body extremes(bool largest) {
  return [=](const Call& call) {
    const Value x = call.has("axis") ? call.numeric(0) : ops::flatten(call.numeric(0), 1);
    const int axis = call.has("axis") ? call.axis("axis", x.rank()) : 1;
    const int64_t k = call.at_least("top_k", 1);
    const Value indices = concerning("top_k", [&] { return top_k(x, axis, k, largest); });
    const auto shaped = [&](Value y) { return k == 1 ? kept_or_dropped(call, y, {axis}) : y; };
    std::vector<Value> results;
    if (!call.flag("values_only")) results.push_back(shaped(indices));
    require(!call.flag("values_only") || !call.flag("with_values"),
            "attribute 'values_only' rules out 'with_values'");
    if (call.flag("values_only") || call.flag("with_values"))
      results.push_back(shaped(ops::gather_elements(x, indices, axis)));
    return results;
  };
}

Results min_max_loc(const Call& call) {
  const Value image = call.numeric(0);
  require(image.rank() >= 2 && image.size() > 0 && image.size() == image.dim(0) * image.dim(1),
          "input 'image': expected pixels of one channel, got shape {}", image.shape());
  const Value pixels = reshape(image, {image.size()});
  const auto width = static_cast<double>(image.dim(1));
  const Value places = ops::extreme_places(pixels);
  const Value values = gather(pixels, places, 0);
  const Value rows = places / width;
  const Value positions = ops::stack({{rows, places - rows * width}}, 1);
  return std::vector{ops::take(values, 0, 0), ops::take(values, 0, 1), ops::take(positions, 0, 0),
                     ops::take(positions, 0, 1)};
}

Body running(Value (*function)(Value, int64_t, bool, bool)) {
  return [=](const Call& call) {
    const Value x = call.numeric(0);
    const int64_t axis = call.integer_or_input("axis", 1);
    return concerning(
        "axis", [&] { return function(x, axis, call.flag("exclusive"), call.flag("reverse")); });
  };
}

}  // namespace

void add_reductions(Family family) {
  const Declarations over_axes{integers("axes", unset), flag("keep_dims"), flag("to_end")};
  const Declarations scaled = over_axes + Declarations{number("scale", "1")};
  family.add("reduce_sum(x) -> y", scaled,
             "scale times the sum over the axes: all, those listed, or those from one to the end. "
             "Integers add up in 64 bits.",
             reducing(total));
  family.add("reduce_mean(x) -> y", scaled,
             "The mean, with the options of reduce_sum; integers give float64.", reducing(mean));
  family.add("reduce_max(x) -> y", scaled, "The largest, with the options of reduce_sum.",
             reducing(ops::reduce_max));
  family.add("reduce_min(x) -> y", scaled, "The smallest, with the options of reduce_sum.",
             reducing(ops::reduce_min));
  family.add(
      "reduce_prod(x) -> y", scaled, "The product, with the options of reduce_sum.",
      reducing([](Value x, const Dims& axes) { return ops::reduce_prod(for_totals(x), axes); }));
  family.add("reduce_all(x) -> y", over_axes, "Whether all are true, over the axes of reduce_sum.",
             all_true);
  family.add(
      "reduce_l1(x) -> y", scaled, "The sum of the magnitudes, with the options of reduce_sum.",
      reducing([](Value x, const Dims& axes) { return ops::reduce_l1(for_totals(x), axes); }));
  family.add("reduce_sum_square(x) -> y", scaled,
             "The sum of the squares, with the options of reduce_sum; uint8 gives float32.",
             reducing(sum_of_squares));

  const Declarations search{integer("axis", unset), integer("top_k", "1"), flag("keep_dims"),
                            flag("values_only"), flag("with_values")};
  family.add("argmax(x) -> y, values?with_values", search,
             "The indices of the top_k largest along the axis, or within each flattened sample, "
             "best first; ties go to the lowest index.",
             extremes(true));
  family.add("argmin(x) -> y, values?with_values", search, "As argmax, for the smallest.",
             extremes(false));
  family.add("min_max_loc(image) -> least, most, least_at, most_at", {},
             "The extreme pixels, and the first place of each as (row, column).", min_max_loc);

  const Declarations scan{integer("axis", "0"), flag("exclusive"), flag("reverse")};
  family.add("cumsum(x, axis?) -> y", scan,
             "The running sum along the axis; an exclusive one leaves out the element itself.",
             running(ops::cumsum));
  family.add("cumprod(x, axis?) -> y", scan, "The running product, with the options of cumsum.",
             running(ops::cumprod));
  family.add("segment_sum(x, ids) -> y", {integer("num_segments", required)},
             "y[s] sums the slices of x whose id is s; negative ids are skipped.",
             [](const Call& call) {
               return ops::segment_sum(call.numeric(0), call.integers(1),
                                       call.at_least("num_segments", 0));
             });
}

}  // namespace foveal::library
