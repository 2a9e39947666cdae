#include <array>
#include <cstring>
#include <numeric>

#include "core/arithmetic.h"
#include "ir/evaluate_arrays.h"

namespace foveal::plain {
namespace {

/// Stores `x` in the elements that `layout` picks out of `y`.
void write(const Tensor& x, const Tensor& y, const Layout& layout) {
  const int64_t width = size_of(x.dtype());
  Dims index = Dims::filled(layout.rank(), 0);
  for (int64_t i = 0, size = x.size(); i < size; ++i, advance(index, layout.shape)) {
    const int64_t target = layout.offset + offset_of(index, layout.strides);
    std::memcpy(y.data() + target * width, x.data() + i * width, width);
  }
}

}  // namespace

Tensor read(const Tensor& x, const Layout& layout) {
  const int64_t width = size_of(x.dtype());
  const Type type{x.dtype(), layout.shape};
  if (layout.is_dense() && type.size() == x.size()) return x.reshaped(layout.shape);
  Dims byte_strides = layout.strides;
  for (int64_t& stride : byte_strides) stride *= width;
  return Tensor::copy_of(type, x.data() + layout.offset * width, byte_strides);
}

void compute(const prim::Iota& /*iota*/, Operands /*operands*/, const Tensor& y) {
  const auto values = y.elements<int64_t>();
  std::iota(values.begin(), values.end(), int64_t{0});
}

void compute(const prim::Pad& pad, Operands operands, const Tensor& y) {
  const Layout whole = Layout::dense(y.shape());
  write(read(operands[1], Layout{}.broadcast(y.shape())), y, whole);
  write(operands[0], y, padded_part(pad, operands[0].shape(), whole));
}

void compute(const prim::Concat& concat, Operands operands, const Tensor& y) {
  int64_t begin = 0;
  for (const Tensor& part : operands) {
    const int64_t extent = part.shape()[concat.axis];
    write(part, y, Layout::dense(y.shape()).sliced(concat.axis, begin, extent));
    begin += extent;
  }
}

void compute(const prim::Gather& gather, Operands operands, const Tensor& y) {
  const AroundAxis x(operands[0].shape(), gather.axis);
  const int64_t row = x.inner * size_of(y.dtype());
  std::byte* target = y.data();
  for (int64_t outer = 0; outer < x.outer; ++outer) {
    for (const int64_t index : operands[1].elements<int64_t>()) {
      const int64_t source = outer * x.extent + checked_index(index, x.extent);
      std::memcpy(target, operands[0].data() + source * row, row);
      target += row;
    }
  }
}

void compute(const prim::Scatter& scatter, Operands operands, const Tensor& y) {
  const AroundAxis x(y.shape(), 0);
  const int64_t row = x.inner * size_of(y.dtype());
  const ScalarLoop combine = scatter.combiner ? scalar_loop(*scatter.combiner, y.dtype()) : nullptr;
  std::memcpy(y.data(), operands[0].data(), y.bytes());
  const std::byte* update = operands[2].data();
  for (const int64_t index : operands[1].elements<int64_t>()) {
    std::byte* target = y.data() + checked_index(index, x.extent) * row;
    if (combine != nullptr) {
      combine(std::array<const void*, 2>{target, update}.data(), target, x.inner);
    } else {
      std::memcpy(target, update, row);
    }
    update += row;
  }
}

}  // namespace foveal::plain
