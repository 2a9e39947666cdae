#include "ops/indexing.h"

#include <array>

#include "formats/tflite/operators/adapter.h"
#include "ops/movement.h"
#include "ops/selection.h"

namespace foveal::tflite {
namespace {

Results gather_along(const NodeContext& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  const int axis = checked_axis(node.integer("axis", 0), x.rank());
  const int64_t given = node.integer("batch_dims", 0);
  if (given == 0) return gather(x, indices, axis);
  const auto batch = static_cast<int>(given < 0 ? given + indices.rank() : given);
  require(batch >= 0 && batch <= axis && batch <= indices.rank(),
          "cannot take {} batch axes of {} before axis {}", given, indices.shape(), axis);
  const Value y =
      ops::gather_nd(ops::move_axis(x, axis, batch), ops::unsqueeze(indices, {-1}), batch);
  // The axes between the batch and `axis` have come out after those of the indices.
  const int picked = indices.rank(), between = picked + axis - batch;
  return transpose(y, Dims::range(0, batch) + Dims::range(picked, between) +
                          Dims::range(batch, picked) + Dims::range(between, y.rank()));
}

Results gather_nd(const NodeContext& node) {
  return ops::gather_nd(node.input(0), node.input(1), 0);
}

Results embedding_lookup(const NodeContext& node) {
  const Operand table(node, 1);
  const Value ids = node.input(0);
  if (!table.is_quantized() || !is_float(output_encoding(node).dtype)) {
    return gather(table.value, ids, 0);
  }
  // Only the rows that are asked for become floats.
  const Value scales = node.program().constant(table.scales);
  if (scales.size() > 1 && table.axis != 0) return gather(table.real(), ids, 0);
  Operand rows = table;
  rows.value = gather(bitcast(table.value, DType::i8), ids, 0);
  if (scales.size() == 1) return rows.real();
  const Dims within_row = Dims::range(ids.rank(), rows.value.rank());
  return cast(rows.value, DType::f32) * ops::unsqueeze(gather(scales, ids, 0), within_row);
}

Results scatter_nd(const NodeContext& node) {
  const Value updates = node.input(1);
  const Value start = ops::zeros(node.program(), {updates.dtype(), fetch_dims(node.input(2))});
  return ops::scatter_nd(start, node.input(0), updates, ops::ScatterMode::add);
}

Results sparse_to_dense(const NodeContext& node) {
  const Value given = node.input(0);
  const Value indices = given.rank() < 2 ? reshape(given, {given.size(), 1}) : given;
  const Value start = broadcast(reshape(node.input(3), {}), fetch_dims(node.input(1)));
  return ops::scatter_nd(start, indices, broadcast(node.input(2), {indices.dim(0)}),
                         ops::ScatterMode::replace);
}

/// The starts stay symbolic, so that a cache which grows step by step keeps its plan.
Results dynamic_update_slice(const NodeContext& node) {
  const Value x = node.input(0);
  const Value update = node.input(1);
  require(update.rank() == x.rank(), "cannot update {} with {}", x.shape(), update.shape());
  if (update.shape() == x.shape()) return update;
  const Dims strides = row_major_strides(x.shape());
  Value places = ops::zeros(node.program(), {DType::i64, {}});
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t room = x.dim(axis) - update.dim(axis);
    require(room >= 0, "cannot update {} with {}", x.shape(), update.shape());
    const Value start = ops::clip(cast(ops::take(node.input(2), 0, axis), DType::i64), 0,
                                  static_cast<double>(room));
    const Value along = start + ops::positions(node.program(), update.dim(axis), axis, x.rank());
    places = places + along * static_cast<double>(strides[axis]);
  }
  const auto flat = [](Value value) { return reshape(value, {value.size()}); };
  return reshape(scatter(flat(x), flat(places), flat(update)), x.shape());
}

Results one_hot(const NodeContext& node) {
  return ops::one_hot(node.input(0), fetch_integer(node.input(1)), node.integer("axis", 0),
                      reshape(node.input(2), {}), reshape(node.input(3), {}));
}

Results reverse_sequence(const NodeContext& node) {
  return ops::reverse_sequence(node.input(0), node.input(1), node.integer("seq_dim", 0),
                               node.integer("batch_dim", 0));
}

/// `matrices` with `diagonals` written along the main diagonal of each.
Value with_diagonals(Value matrices, Value diagonals) {
  Program& program = matrices.program();
  const Value rows = ops::positions(program, matrices.dim(-2), 0, 2);
  const Dims none = Dims::filled(diagonals.rank(), 0);
  const Dims after = none.with(none.size() - 1, rows.size() - diagonals.dim(-1));
  const Value column = ops::pad(diagonals, none, after, ops::PadMode::constant);
  return select(ops::equal(rows, iota(program, matrices.dim(-1))), ops::unsqueeze(column, {-1}),
                matrices);
}

Results matrix_diag(const NodeContext& node) {
  const Value x = node.input(0);
  return with_diagonals(ops::zeros(node.program(), {x.dtype(), x.shape() + Shape{x.dim(-1)}}), x);
}

Results matrix_set_diag(const NodeContext& node) {
  require(node.input(1).rank() > 0, "expected diagonals, got a scalar");
  return with_diagonals(node.input(0), node.input(1));
}

Results bucketize(const NodeContext& node) {
  const Value x = node.input(0);
  const auto& bounds = node.get<std::vector<double>>("boundaries");
  const DType dtype = x.dtype() == DType::f32 ? DType::f32 : DType::f64;
  const Value edges =
      node.program().constant(Tensor::of({std::ssize(bounds)}, bounds).converted(dtype));
  const Value is_past = ops::logical_not(ops::unsqueeze(cast(x, dtype), {-1}) < edges);
  return ops::squeeze(reduce(ScalarFn::add, cast(is_past, DType::i32), {-1}), {-1});
}

Results where_true(const NodeContext& node) {
  return as_output_type(node, ops::nonzero(node.input(0)));
}

Results unique(const NodeContext& node) {
  const ops::Unique found = ops::unique(node.input(0), 0, false);
  return {found.values, as_output_type(node, found.inverse, 1)};
}

constexpr auto indexing_table = std::to_array<Operator>({
    {"BUCKETIZE", "boundaries:[f32]", bucketize},
    {"DYNAMIC_UPDATE_SLICE", "", dynamic_update_slice},
    {"EMBEDDING_LOOKUP", "", embedding_lookup},
    {"GATHER", "axis:i32 batch_dims:i32", gather_along},
    {"GATHER_ND", "", gather_nd},
    {"MATRIX_DIAG", "", matrix_diag},
    {"MATRIX_SET_DIAG", "", matrix_set_diag},
    {"ONE_HOT", "axis:i32", one_hot},
    {"REVERSE_SEQUENCE", "seq_dim:i32 batch_dim:i32", reverse_sequence},
    {"SCATTER_ND", "", scatter_nd},
    {"SPARSE_TO_DENSE", "", sparse_to_dense},
    {"UNIQUE", "", unique},
    {"WHERE", "", where_true},
});

}  // namespace

std::span<const Operator> indexing_operators() { return indexing_table; }

}  // namespace foveal::tflite
