#include "ops/indexing.h"

#include <algorithm>
#include <functional>
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/ordering.h"

namespace foveal::ops {
namespace {

Value flat(Value x) { return reshape(x, {x.size()}); }

Value times(Value positions, int64_t stride) {
  return stride == 1 ? positions : positions * static_cast<double>(stride);
}

/// Indices counted from the start. Looking them up checks them, which a sum of offsets would not.
Value checked(Value indices, int64_t extent) {
  return gather(iota(indices.program(), extent), indices, 0);
}

/// `indices` as int64, once `check` has seen them in a run.
Value inspected(Value indices, std::function<void(std::span<const int64_t>)> check) {
  const auto run = [check = std::move(check)](std::span<const Tensor> operands,
                                              std::span<const Tensor> results) {
    check(operands[0].elements<const int64_t>());
    copy_first_operand(operands, results);
  };
  const Value wide = cast(indices, DType::i64);
  return host(wide.program(), "check indices", run, {{wide}}, {wide.type()}).front();
}

/// Where in the flattened `x` the elements lie that `gather_elements` reads.
Value element_offsets(Value x, Value indices, int64_t axis) {
  const int along = checked_axis(axis, x.rank());
  require(indices.rank() == x.rank(), "expected indices of rank {}, got {}", x.rank(),
          indices.shape());
  const Dims strides = row_major_strides(x.shape());
  Value offsets = times(checked(indices, x.dim(along)), strides[along]);
  for (int other = 0; other < x.rank(); ++other) {
    const int64_t count = indices.dim(other);
    if (other == along) continue;
    require(count <= x.dim(other), "indices {} do not fit within {}", indices.shape(), x.shape());
    if (count == 1) continue;
    offsets = offsets + times(positions(x.program(), count, other, x.rank()), strides[other]);
  }
  return offsets;
}

/// `x` with its indexed axes merged into one, and the row of it for each tuple of coordinates.
struct Rows {
  Value table;
  Value indices;
};

Rows indexed_rows(Value x, Value tuples, int64_t batch_axes) {
  require(batch_axes >= 0 && batch_axes < tuples.rank() && batch_axes + tuples.dim(-1) <= x.rank(),
          "indices {} with {} batch axes do not fit {}", tuples.shape(), batch_axes, x.shape());
  const int batch = static_cast<int>(batch_axes);
  const int end = batch + static_cast<int>(tuples.dim(-1));
  require(tuples.shape().slice(0, batch) == x.shape().slice(0, batch),
          "expected the same {} batch axes, got {} and {}", batch, x.shape(), tuples.shape());
  const Shape shape = tuples.shape().slice(0, tuples.rank() - 1);
  const Shape indexed = x.shape().slice(0, end);
  const Dims strides = row_major_strides(indexed);
  Value rows = end == 0 ? zeros(x.program(), {DType::i64, shape}) : Value();
  for (int axis = 0; axis < end; ++axis) {
    const Value coordinates = axis < batch ? positions(x.program(), x.dim(axis), axis, shape.size())
                                           : checked(take(tuples, -1, axis - batch), x.dim(axis));
    const Value offsets = times(coordinates, strides[axis]);
    rows = rows ? rows + offsets : offsets;
  }
  return {reshape(x, Shape{indexed.product()} + x.shape().slice(end, x.rank())),
          broadcast(rows, shape)};
}

Value scatter_mean(Value x, Value rows, Value updates) {
  const DType wide = is_float(x.dtype())       ? DType::f64
                     : x.dtype() == DType::u64 ? DType::u64
                                               : DType::i64;
  const auto ones = [&](Value like) {
    return full(x.program(), {wide, Dims::filled(x.rank(), 1).with(0, like.dim(0))}, 1);
  };
  const Value counts = scatter(ones(x), rows, ones(updates), ScalarFn::add);
  // Each term is divided first, so that the sum cannot overflow.
  const auto sum_of = [&](Value (*part)(Value, Value)) {
    const Value own = part(cast(x, wide), counts);
    return scatter(own, rows, part(cast(updates, wide), gather(counts, rows, 0)), ScalarFn::add);
  };
  if (is_float(wide)) return cast(sum_of([](Value a, Value b) { return a / b; }), x.dtype());
  const Value quotients = sum_of(floor_div);
  return cast(quotients + sum_of(mod) / counts, x.dtype());
}

Value scatter_rows(Value x, Value rows, Value updates, ScatterMode mode) {
  const bool is_logic = x.dtype() == DType::boolean;
  switch (mode) {
    case ScatterMode::add:
      return scatter(x, rows, updates, is_logic ? ScalarFn::max : ScalarFn::add);
    case ScatterMode::mul: return scatter(x, rows, updates, ScalarFn::mul);
    case ScatterMode::max: return scatter(x, rows, updates, ScalarFn::max);
    case ScatterMode::min: return scatter(x, rows, updates, ScalarFn::min);
    case ScatterMode::mean: return scatter_mean(x, rows, updates);
    default: return scatter(x, rows, updates);
  }
}

void require_updates(Value updates, const Shape& expected) {
  require(updates.shape() == expected, "expected updates of shape {}, got {}", expected,
          updates.shape());
}

Value merge_leading_axes(Value x) {
  return reshape(x, Shape{x.dim(0) * x.dim(1)} + x.shape().slice(2, x.rank()));
}

}  // namespace

Value indices_below(Value indices, int64_t extent, std::string name) {
  return inspected(indices, [extent, name = std::move(name)](std::span<const int64_t> all) {
    for (const int64_t index : all) {
      require(index >= 0 && index < extent, "{}: {} is out of range for an extent of {}", name,
              index, extent);
    }
  });
}

Value gather_elements(Value x, Value indices, int64_t axis) {
  return gather(flat(x), element_offsets(x, indices, axis), 0);
}

Value gather_nd(Value x, Value indices, int64_t batch_axes) {
  const Rows rows = indexed_rows(x, indices, batch_axes);
  return gather(rows.table, rows.indices, 0);
}

Value scatter_elements(Value x, Value indices, Value updates, int64_t axis, ScatterMode mode) {
  require_updates(updates, indices.shape());
  const Value offsets = flat(element_offsets(x, indices, axis));
  return reshape(scatter_rows(flat(x), offsets, flat(updates), mode), x.shape());
}

Value scatter_nd(Value x, Value indices, Value updates, ScatterMode mode) {
  const Rows rows = indexed_rows(x, indices, 0);
  const Shape row = rows.table.shape().slice(1, rows.table.rank());
  require_updates(updates, rows.indices.shape() + row);
  const Value listed = reshape(updates, Shape{rows.indices.size()} + row);
  return reshape(scatter_rows(rows.table, flat(rows.indices), listed, mode), x.shape());
}

Value scatter_runs(Value cache, Value update, Value starts, int64_t axis, bool circular) {
  const int along = checked_axis(axis, cache.rank());
  require(along > 0, "axis 0 is the batch, and cannot be scattered along");
  require_updates(update, cache.shape().with(along, update.dim(along)));
  const int64_t batch = cache.dim(0);
  const int64_t extent = cache.dim(along);
  Program& program = cache.program();
  const Value steps = iota(program, update.dim(along));
  const Value wanted = reshape(cast(starts, DType::i64), {batch, 1}) + steps;
  const Value places = circular ? mod(wanted, scalar_like(wanted, static_cast<double>(extent)))
                                : checked(wanted, extent);
  const Value rows = places + times(positions(program, batch, 0, 2), extent);
  const Value table = move_axis(cache, along, 1);
  const Value runs = merge_leading_axes(move_axis(update, along, 1));
  const Value filled = scatter(merge_leading_axes(table), flat(rows), runs);
  return move_axis(reshape(filled, table.shape()), 1, along);
}

Value one_hot(Value indices, int64_t depth, int64_t axis, Value on, Value off) {
  const Value background = broadcast(reshape(off, {}), indices.shape() + Shape{depth});
  if (background.size() == 0) return move_axis(background, -1, axis);
  const Value wanted = flat(cast(indices, DType::i64));
  const Value within = clip(wanted, 0, static_cast<double>(depth - 1));
  const Value places = times(iota(wanted.program(), wanted.size()), depth) + within;
  const Value marks = select(equal(wanted, within), reshape(on, {}), reshape(off, {}));
  return move_axis(reshape(scatter(flat(background), places, marks), background.shape()), -1, axis);
}

Value triangle(Value x, Value k, bool upper) {
  require(x.rank() >= 2, "expected a matrix or a stack of them, got {}", x.shape());
  Program& program = x.program();
  const Value rows = positions(program, x.dim(-2), 0, 2);
  const Value diagonals = iota(program, x.dim(-1)) - rows;
  const Value edge = reshape(cast(k, DType::i64), {});
  const Value is_kept = upper ? diagonals >= edge : diagonals <= edge;
  return select(is_kept, x, zeros(program, {x.dtype(), {}}));
}

Value reverse_sequence(Value x, Value lengths, int64_t sequence_axis, int64_t batch_axis) {
  require(x.rank() >= 2 && lengths.shape() == Shape{x.dim(batch_axis)},
          "expected sequences and a length for each of the batch, got {} and {}", x.shape(),
          lengths.shape());
  // The two axes go first, in the order that they have.
  Dims order = checked_axes({sequence_axis, batch_axis}, x.rank());
  const bool batch_first = order[1] < order[0];
  std::ranges::sort(order);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!order.contains(axis)) order.push_back(axis);
  }
  x = transpose(x, order);

  const int64_t steps = x.dim(batch_first ? 1 : 0);
  const int64_t step_stride = batch_first ? 1 : x.dim(1);
  const int64_t entry_stride = batch_first ? steps : 1;
  const auto list_sources = [=](std::span<const Tensor> operands, std::span<const Tensor> results) {
    int64_t* sources = results[0].elements<int64_t>().data();
    for (int64_t first = 0; const int64_t length : operands[0].elements<int64_t>()) {
      require(length >= 0 && length <= steps, "the lengths: {} is out of range for {} steps",
              length, steps);
      for (int64_t step = 0; step < steps; ++step) {
        sources[first + step * step_stride] =
            first + (step < length ? length - 1 - step : step) * step_stride;
      }
      first += entry_stride;
    }
  };
  const Type type{DType::i64, x.shape().slice(0, 2)};
  const Value sources =
      host(x.program(), "reverse", list_sources, {{cast(lengths, DType::i64)}}, {type}).front();
  return transpose(gather(merge_leading_axes(x), sources, 0), inverse_permutation(order));
}

Value segment_reduce(ScalarFn fn, Value x, Value ids, int64_t segments) {
  require(ids.rank() <= x.rank() && ids.shape() == x.shape().slice(0, ids.rank()),
          "the ids: expected the leading extents of {}, got {}", x.shape(), ids.shape());
  const Shape row = x.shape().slice(ids.rank(), x.rank());
  const Value all = inspected(flat(ids), [segments](std::span<const int64_t> given) {
    const int64_t largest = std::ranges::max(given);
    require(largest < segments, "the ids: {} is out of range for {} segments", largest, segments);
  });
  const DType dtype = x.dtype();
  const double start =
      std::clamp(identity_of(fn, dtype), lowest_value(dtype), highest_value(dtype));
  // What is skipped lands in a spare last row.
  const Value empty = full(x.program(), {dtype, Shape{checked_add(segments, 1)} + row}, start);
  const Value totals = scatter(empty, maximum(all, -1), reshape(x, Shape{ids.size()} + row), fn);
  return slice(totals, 0, 0, segments);
}

Value segment_sum(Value x, Value ids, int64_t segments) {
  return segment_reduce(ScalarFn::add, x, ids, segments);
}

Value flat_positions(Value coordinates, const Shape& shape, bool in_order) {
  require_shape(coordinates, "the coordinates", {coordinates.dim(0), shape.size()});
  const Dims strides = row_major_strides(shape);
  Value places = zeros(coordinates.program(), {DType::i64, {coordinates.dim(0)}});
  for (int axis = 0; axis < shape.size(); ++axis) {
    const Value along = indices_below(take(coordinates, 1, axis), shape[axis], "the coordinates");
    places = axis == 0 ? times(along, strides[axis]) : places + times(along, strides[axis]);
  }
  if (!in_order) return places;
  return inspected(places, [](std::span<const int64_t> all) {
    const auto wrong = std::ranges::adjacent_find(all, std::greater_equal());
    require(wrong == all.end(), "the coordinates: row {} repeats or is out of order",
            wrong - all.begin() + 1);
  });
}

Value invert_permutation(Value p) {
  require_rank(p, "the permutation", 1);
  const auto invert = [](std::span<const Tensor> operands, std::span<const Tensor> results) {
    const std::span inverse = results[0].elements<int64_t>();
    std::ranges::fill(inverse, -1);
    for (int64_t at = 0; const int64_t index : operands[0].elements<int64_t>()) {
      require(index >= 0 && index < std::ssize(inverse) && inverse[index] < 0,
              "the permutation: {} repeats or is out of range", index);
      inverse[index] = at++;
    }
  };
  const Value wide = cast(p, DType::i64);
  return cast(host(p.program(), "invert permutation", invert, {{wide}}, {wide.type()}).front(),
              p.dtype());
}

Value embedding(Value ids, std::span<const Value> shards, bool interleaved) {
  const Value table = concat(shards, 0);
  const int64_t count = std::ssize(shards);
  const int64_t shorter = table.dim(0) / count;
  const int64_t longer_shards = table.dim(0) % count;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t expected = shorter + (i < longer_shards ? 1 : 0);
    require(shards[i].dim(0) == expected, "shard {}: expected {} rows, got {}", i, expected,
            shards[i].dim(0));
  }
  Value rows = indices_below(ids, table.dim(0), "the ids");
  if (interleaved && count > 1) {
    const Value divisor = scalar_like(rows, static_cast<double>(count));
    const Value shard = mod(rows, divisor);
    rows =
        times(shard, shorter) + minimum(shard, static_cast<double>(longer_shards)) + rows / divisor;
  }
  return gather(table, rows, 0);
}

}  // namespace foveal::ops
