#pragma once

#include <span>

#include "ir/instruction.h"
#include "ir/layout.h"

/// The plain evaluator's array primitives. Each fills `y`, which has the result's type.
namespace foveal::plain {

using Operands = std::span<const Tensor>;

/// The elements that `layout` picks out of `x`.
Tensor read(const Tensor& x, const Layout& layout);

void compute(const prim::Iota& iota, Operands operands, const Tensor& y);
void compute(const prim::Pad& pad, Operands operands, const Tensor& y);
void compute(const prim::Concat& concat, Operands operands, const Tensor& y);
void compute(const prim::Gather& gather, Operands operands, const Tensor& y);
void compute(const prim::Scatter& scatter, Operands operands, const Tensor& y);

void compute(const prim::Pointwise& pointwise, Operands operands, const Tensor& y);
void compute(const prim::Reduce& reduce, Operands operands, const Tensor& y);
void compute(const prim::Cumulative& cumulative, Operands operands, const Tensor& y);
void compute(const prim::TopK& top_k, Operands operands, const Tensor& y);
void compute(const prim::Dot& dot, Operands operands, const Tensor& y);
void compute(const prim::Conv& conv, Operands operands, const Tensor& y);
void compute(const prim::Fft& fft, Operands operands, const Tensor& y);

/// A shape seen as [outer, extent, inner] around one axis.
struct AroundAxis {
  AroundAxis(const Shape& shape, int axis)
      : outer(shape.slice(0, axis).product()),
        extent(shape[axis]),
        inner(shape.slice(axis + 1, shape.size()).product()) {}

  int64_t outer, extent, inner;
};

}  // namespace foveal::plain
