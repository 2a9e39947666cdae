#pragma once

#include "ir/program.h"

/// Arguments that come as tensors, and that shapes depend on.
namespace foveal::ops {

/// The numbers of an integer tensor, such as a shape or a list of axes. It is fetched.
Dims fetch_dims(Value list);
/// The number of a tensor with one element. It is fetched.
int64_t fetch_integer(Value scalar);
double fetch_number(Value scalar);

}  // namespace foveal::ops
