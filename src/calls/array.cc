#include "calls/array.h"

#include <algorithm>
#include <cstdlib>

#include "core/device.h"
#include "core/limits.h"
#include "ir/primitives.h"

namespace foveal {

Array::Array(const Type& type, void* data, const int64_t* byte_strides)
    : type(type), data(static_cast<std::byte*>(data)) {
  type.check();
  if (byte_strides == nullptr || type.shape.contains(0)) return;
  bool is_row_major = true;
  int64_t run = size_of(type.dtype);
  for (int axis = type.shape.size() - 1; axis >= 0; run *= type.shape[axis--]) {
    is_row_major = is_row_major && (type.shape[axis] == 1 || byte_strides[axis] == run);
  }
  if (is_row_major) return;
  for (const int64_t extent : type.shape) {
    const int64_t stride = extent == 1 ? 0 : byte_strides[strides.size()];
    const int64_t reach = checked_mul(stride, extent - 1);
    require(-limits::tensor_bytes.most <= reach && reach <= limits::tensor_bytes.most,
            "a stride of {} reaches past the limit of {} bytes", stride, limits::tensor_bytes.most);
    strides.push_back(stride);
  }
}

bool Array::has_layout() const {
  return std::ranges::all_of(strides,
                             [this](int64_t stride) { return stride % size_of(type.dtype) == 0; });
}

bool Array::is_aligned() const {
  if (device != nullptr) return true;
  const int64_t alignment = std::min<int64_t>(size_of(type.dtype), alignof(double));
  return (reinterpret_cast<uintptr_t>(data) & (alignment - 1)) == 0 && has_layout();
}

Layout Array::layout() const {
  Layout result = Layout::dense(type.shape);
  for (int axis = 0; axis < strides.size(); ++axis) {
    result.strides[axis] = strides[axis] / size_of(type.dtype);
    result.offset -= std::min<int64_t>(result.strides[axis], 0) * (type.shape[axis] - 1);
  }
  return result;
}

std::span<std::byte> Array::footprint() const {
  if (is_dense()) return {data, static_cast<size_t>(type.bytes())};
  int64_t before = 0;
  int64_t after = size_of(type.dtype);
  for (int axis = 0; axis < strides.size(); ++axis) {
    (strides[axis] < 0 ? before : after) += std::abs(strides[axis]) * (type.shape[axis] - 1);
  }
  return {data != nullptr ? data - before : nullptr, static_cast<size_t>(before + after)};
}

Tensor Array::spanned() const {
  const std::span bytes = footprint();
  const Type whole =
      is_dense() ? type : Type{type.dtype, {std::ssize(bytes) / size_of(type.dtype)}};
  return device != nullptr ? Tensor(whole, buffer, *device) : Tensor(whole, bytes.data());
}

Tensor Array::copy() const {
  return is_dense() ? copy_on(nullptr, spanned()) : Tensor::copy_of(type, data, strides);
}

std::string to_string(const Array& array) {
  return array.is_dense() ? to_string(array.type)
                          : fmt::format("{} with strides {}", array.type, array.strides);
}

bool overlap(const Array& a, const Array& b) {
  if (a.data == nullptr || b.data == nullptr || a.device != b.device) return false;
  if (a.device != nullptr) return overlap(a.spanned(), b.spanned());
  const std::span first = a.footprint();
  const std::span second = b.footprint();
  const std::less<const std::byte*> before;
  return before(first.data(), second.data() + second.size()) &&
         before(second.data(), first.data() + first.size());
}

Value input_for(Program& program, const Array& array) {
  if (array.is_dense()) return program.input(array.type);
  const DType dtype = array.type.dtype;
  const Layout layout = array.layout();
  Value view = program.input({dtype, {std::ssize(array.footprint()) / size_of(dtype)}});

  // A window over the footprint appends an axis whose stride is the window's dilation.
  Shape distinct = layout.shape;
  Dims starts = Dims::filled(layout.rank(), 0);
  Dims steps = Dims::filled(layout.rank(), 1);
  // The longest stride goes first, or the views on the way could be past the limit of size.
  Dims order = Dims::range(0, layout.rank());
  std::ranges::stable_sort(order, {},
                           [&](int64_t axis) { return -std::abs(layout.strides[axis]); });
  for (const int64_t axis : order) {
    const int64_t stride = layout.strides[axis];
    if (stride == 0) {
      distinct[axis] = 1;
      continue;
    }
    view = windows(view, 0, {{.size = distinct[axis], .dilation = std::abs(stride)}});
    if (stride < 0) starts[axis] = distinct[axis] - 1, steps[axis] = -1;
  }
  view = transpose(reshape(view, distinct.permuted(order)), inverse_permutation(order));
  return broadcast(slice(view, starts, distinct, steps), layout.shape);
}

}  // namespace foveal
