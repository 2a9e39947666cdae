#pragma once

#include <span>
#include <vector>

#include "ir/program.h"

/// The plain evaluator: slow and obviously right. It folds small constants, and every pass and
/// tuned kernel is tested against it.
namespace foveal {

/// Any instruction but an input or a result. What it returns may share memory with `operands`.
std::vector<Tensor> evaluate(const Instruction& instruction, std::span<const Tensor> operands);

std::vector<Tensor> evaluate(const Program& program, std::span<const Tensor> inputs);

Tensor evaluate_constant(const Program& program, Id id);

}  // namespace foveal
