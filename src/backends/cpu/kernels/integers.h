#pragma once

#include "ir/scalar.h"

/// Loops on integers and doubles, which the compiler vectorises for each instruction set. The first
/// two give null where the plain loop is as good.
namespace foveal::cpu {

ScalarLoop integer_loop(ScalarFn fn, DType dtype);
ScalarLoop integer_cast(DType from, DType to);

/// Combines each of `rows` dense rows into one element.
using RowsReducer = void (*)(const void* input, void* output, int64_t rows, int64_t columns);
/// For add, min and max on the common integers; else null.
RowsReducer integer_reducer(ScalarFn fn, DType dtype);

}  // namespace foveal::cpu
