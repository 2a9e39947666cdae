#include "ir/layout.h"

namespace foveal {

bool Layout::is_dense() const {
  int64_t stride = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
    stride *= shape[axis];
  }
  return true;
}

Layout Layout::transposed(const Dims& order) const {
  return {shape.permuted(order), strides.permuted(order), offset};
}

Layout Layout::broadcast(const Shape& target) const {
  Layout result{target, Dims::filled(target.size(), 0), offset};
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == target[axis]) result.strides[axis] = strides[axis];
  }
  return result;
}

Layout Layout::sliced(int axis, int64_t begin, int64_t count, int64_t step) const {
  Layout result = *this;
  result.offset += begin * strides[axis];
  result.shape[axis] = count;
  result.strides[axis] *= step;
  return result;
}

std::optional<Layout> Layout::reshaped(const Shape& target) const {
  Layout result{target, row_major_strides(target), offset};
  if (is_dense() || shape.product() == 0) return result;
  for (const ReshapeGroup& group : reshape_groups(shape, target)) {
    int64_t stride = 0;
    int64_t run = 1;
    for (int axis = group.from_end - 1; axis >= group.from_begin; --axis) {
      if (shape[axis] == 1) continue;
      if (run == 1) stride = strides[axis];
      if (strides[axis] != stride * run) return std::nullopt;
      run *= shape[axis];
    }
    for (int axis = group.to_end - 1; axis >= group.to_begin; --axis) {
      result.strides[axis] = stride;
      stride *= target[axis];
    }
  }
  return result;
}

bool is_view(const Instruction& instruction) {
  return instruction.as<prim::Reshape>() != nullptr || instruction.as<prim::Bitcast>() != nullptr ||
         instruction.as<prim::Transpose>() != nullptr ||
         instruction.as<prim::Broadcast>() != nullptr || instruction.as<prim::Slice>() != nullptr ||
         instruction.as<prim::Windows>() != nullptr;
}

std::optional<Layout> view_layout(const Instruction& view, const Layout& operand) {
  const Shape& shape = view.type.shape;
  if (view.as<prim::Reshape>() != nullptr) return operand.reshaped(shape);
  if (view.as<prim::Broadcast>() != nullptr) return operand.broadcast(shape);
  if (const auto* transpose = view.as<prim::Transpose>())
    return operand.transposed(transpose->order);
  Layout result = operand;
  if (const auto* slice = view.as<prim::Slice>()) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      result = result.sliced(axis, slice->starts[axis], shape[axis], slice->steps[axis]);
    }
  } else if (const auto* windows = view.as<prim::Windows>()) {
    result.shape = shape;
    for (int axis = windows->first_axis; const WindowAxis& along : windows->window) {
      result.strides.push_back(operand.strides[axis] * along.dilation);
      result.strides[axis++] *= along.stride;
    }
  }
  return result;
}

Layout padded_part(const prim::Pad& pad, const Shape& operand, const Layout& result) {
  Layout part = result;
  for (int axis = 0; axis < operand.size(); ++axis) {
    part = part.sliced(axis, pad.low[axis], operand[axis], pad.steps[axis]);
  }
  return part;
}

std::vector<ReshapeGroup> reshape_groups(const Shape& from, const Shape& to) {
  std::vector<ReshapeGroup> groups;
  for (int i = 0, j = 0; i < from.size() || j < to.size();) {
    ReshapeGroup group{i, i, j, j};
    const bool from_unit = i < from.size() && from[i] == 1;
    const bool to_unit = j < to.size() && to[j] == 1;
    if (from_unit || to_unit) {
      i += from_unit ? 1 : 0;
      j += to_unit ? 1 : 0;
    } else {
      for (int64_t a = from[i++], b = to[j++]; a != b;) {
        if (a < b) {
          a *= from[i++];
        } else {
          b *= to[j++];
        }
      }
    }
    group.from_end = i;
    group.to_end = j;
    groups.push_back(group);
  }
  return groups;
}

}  // namespace foveal
