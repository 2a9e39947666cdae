#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"
#include "train/options.h"

namespace foveal::train {

/// A constant of the module that training changes.
struct Parameter {
  Symbol symbol;
  Type type;  ///< In the module.
  /// It is held as float32, transposed by this to the order in which kernels read it.
  Dims order;

  Type held_type() const { return {DType::f32, type.shape.permuted(order)}; }
};

/// The constants that the nodes behind `output` use as weights, less those that the options freeze.
/// Those of a `new_head` are never frozen.
std::vector<Parameter> choose_parameters(const Module& module, Symbol output,
                                         const Options& options, std::span<const Symbol> new_head);

}  // namespace foveal::train
