#include <algorithm>

#include "ir/emit.h"

namespace foveal {
namespace {

std::vector<int64_t> to_vector(const Dims& dims) { return {dims.begin(), dims.end()}; }

Value as_indices(Value indices) {
  require(is_integer(indices.dtype()), "expected integer indices, got {}", indices.type());
  return cast(indices, DType::i64);
}

bool moves_only_unit_axes(const Shape& shape, const Dims& order) {
  int64_t previous = -1;
  for (const int64_t axis : order) {
    if (shape[axis] == 1) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return true;
}

}  // namespace

Value scalar_like(Value like, double value) {
  return like.program().constant(Tensor::scalar(value, like.dtype()));
}

Value iota(Program& program, int64_t count) {
  return program.add({prim::Iota{}, {DType::i64, {count}}}, {});
}

Value reshape(Value x, const Shape& shape) {
  require(shape.product() == x.size(), "cannot reshape {} to {}", x.shape(), shape);
  if (x->as<prim::Reshape>() != nullptr) x = x.operand(0);
  return shape == x.shape() ? x : emit(prim::Reshape{}, {x.dtype(), shape}, {x});
}

Value bitcast(Value x, DType dtype) {
  require(
      size_of(dtype) == size_of(x.dtype()) && dtype != DType::string && x.dtype() != DType::string,
      "cannot view {} as {}", x.dtype(), dtype);
  return dtype == x.dtype() ? x : emit(prim::Bitcast{}, {dtype, x.shape()}, {x});
}

Value transpose(Value x, const Dims& order) {
  Dims axes = order;
  for (int64_t& axis : axes) axis = checked_axis(axis, x.rank());
  require(std::ranges::is_permutation(axes, Dims::range(0, x.rank())),
          "{} is not a permutation of the axes of {}", order, x.shape());
  if (const auto* inner = x->as<prim::Transpose>()) {
    axes = inner->order.permuted(axes);
    x = x.operand(0);
  }
  const Shape shape = x.shape().permuted(axes);
  if (shape == x.shape() && moves_only_unit_axes(shape, axes)) return x;
  return emit(prim::Transpose{axes}, {x.dtype(), shape}, {x});
}

Value broadcast(Value x, const Shape& shape) {
  require(broadcast_shapes(x.shape(), shape) == shape, "cannot broadcast {} to {}", x.shape(),
          shape);
  x = with_rank(x, shape.size());
  if (x->as<prim::Broadcast>() != nullptr) x = x.operand(0);
  return shape == x.shape() ? x : emit(prim::Broadcast{}, {x.dtype(), shape}, {x});
}

Value slice(Value x, const Dims& starts, const Shape& shape, const Dims& steps) {
  require(starts.size() == x.rank() && shape.size() == x.rank() && steps.size() == x.rank(),
          "expected a slice of rank {}, got {}", x.rank(), shape);
  prim::Slice slice{to_vector(starts), to_vector(steps)};
  bool is_whole = shape == x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    int64_t& step = slice.steps[axis];
    if (shape[axis] <= 1) step = 1;
    const int64_t first = starts[axis];
    const int64_t last = checked_add(first, checked_mul(checked_add(shape[axis], -1), step));
    require(shape[axis] == 0 ||
                (step != 0 && std::min(first, last) >= 0 && std::max(first, last) < x.dim(axis)),
            "a slice of {} from {} in steps of {} is outside {}", shape, starts, steps, x.shape());
    is_whole &= step == 1;
  }
  return is_whole ? x : emit(std::move(slice), {x.dtype(), shape}, {x});
}

Value slice(Value x, int64_t axis, int64_t begin, int64_t end) {
  const int along = checked_axis(axis, x.rank());
  return slice(x, Dims::filled(x.rank(), 0).with(along, begin), x.shape().with(along, end - begin),
               Dims::filled(x.rank(), 1));
}

Value windows(Value x, int64_t first_axis, const Window& window) {
  const int first = checked_axis(first_axis, x.rank());
  Shape shape = x.shape();
  for (int axis = first; const WindowAxis& along : window) {
    require(along.pad_low == 0 && along.pad_high == 0 && along.input_dilation == 1,
            "expected a window without padding");
    const int64_t positions = along.positions(x.dim(axis));
    shape[axis++] = positions;
    shape.push_back(along.size);
  }
  return emit(prim::Windows{first, window}, {x.dtype(), shape}, {x});
}

Value pad(Value x, Value fill, const Dims& low, const Dims& high, const Dims& steps) {
  const Dims spacing = steps.empty() ? Dims::filled(x.rank(), 1) : steps;
  require(low.size() == x.rank() && high.size() == x.rank() && spacing.size() == x.rank(),
          "expected padding for {} axes, got {} and {}", x.rank(), low, high);
  require_same_dtype(x, fill);
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    shape[axis] = WindowAxis{1, 1, 1, low[axis], high[axis], spacing[axis]}.positions(shape[axis]);
  }
  if (shape == x.shape()) return x;
  if (x.size() == 0) return broadcast(reshape(fill, {}), shape);
  return emit(prim::Pad{to_vector(low), to_vector(spacing)}, {x.dtype(), shape},
              {x, reshape(fill, {})});
}

Value concat(std::span<const Value> parts, int64_t axis) {
  require(!parts.empty(), "expected at least one tensor to concatenate");
  const Value first = parts.front();
  const int along = checked_axis(axis, first.rank());
  Shape shape = first.shape().with(along, 0);
  std::vector<Value> filled;
  for (const Value part : parts) {
    require_same_dtype(first, part);
    require(part.rank() == first.rank() && part.shape().with(along, 0) == shape.with(along, 0),
            "cannot concatenate {} and {} along axis {}", first.shape(), part.shape(), axis);
    shape[along] += part.dim(along);
    if (part.dim(along) > 0) filled.push_back(part);
  }
  if (filled.size() <= 1) return filled.empty() ? first : filled.front();
  return emit(prim::Concat{along}, {first.dtype(), shape}, filled);
}

Value gather(Value x, Value indices, int64_t axis) {
  const int along = checked_axis(axis, x.rank());
  const Shape shape =
      x.shape().slice(0, along) + indices.shape() + x.shape().slice(along + 1, x.rank());
  indices = as_indices(indices);
  if (indices.literal() && indices.size() == 1) {
    const int64_t index = checked_index(indices.fetch().to_ints().front(), x.dim(along));
    return reshape(slice(x, along, index, index + 1), shape);
  }
  return emit(prim::Gather{along}, {x.dtype(), shape}, {x, indices});
}

Value scatter(Value x, Value indices, Value updates, std::optional<ScalarFn> combiner) {
  require_same_dtype(x, updates);
  require(
      x.rank() > 0 && indices.rank() == 1 && updates.shape() == x.shape().with(0, indices.size()),
      "cannot scatter {} into {} at indices of shape {}", updates.shape(), x.shape(),
      indices.shape());
  if (indices.size() == 0) return x;
  if (!combiner) return emit(prim::Scatter{}, x.type(), {x, as_indices(indices), updates});
  const Value wide = widen(x);
  return cast(
      emit(prim::Scatter{combiner}, wide.type(), {wide, as_indices(indices), widen(updates)}),
      x.dtype());
}

}  // namespace foveal
