#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "core/tensor.h"

/// NumPy's file of one array.
namespace foveal {

/// Numbers and fixed-width strings, in either byte order and either axis order. Pickles are
/// refused.
Tensor read_npy(std::span<const std::byte> bytes);

/// A type that NumPy lacks, such as bfloat16, is widened without loss.
void write_npy(const std::string& path, const Tensor& tensor);

}  // namespace foveal
