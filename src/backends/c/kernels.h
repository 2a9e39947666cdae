#pragma once

#include <string>

#include "backends/loops/spelling.h"

/// The C that is written by hand. Each function adds a kernel to the definitions, and gives its
/// name.
namespace foveal::c::kernels {

/// A call of a product's kernel makes the sums of up to `block` filters, for a tile of pixels.
inline constexpr int64_t block = 16;
inline constexpr int64_t float_tile = 4;
inline constexpr int64_t integer_tile = 2;
inline constexpr int64_t bytes_in_word = 4;

// In product_kernels.cc. With the depth fixed, one pointer serves several columns or filters.
std::string multiply_floats(loops::Spelling& spelling, int64_t depth);
std::string multiply_integers(loops::Spelling& spelling, DType weights, int64_t depth);
std::string column_place(loops::Spelling& spelling);
std::string widen(loops::Spelling& spelling, DType bytes);
std::string multiply_row(loops::Spelling& spelling, DType bytes, int64_t depth);
std::string depthwise(loops::Spelling& spelling, DType bytes);

// In array_kernels.cc.
std::string top_k(loops::Spelling& spelling, DType dtype, bool largest);
std::string fft(loops::Spelling& spelling, DType dtype);
std::string suppress_boxes(loops::Spelling& spelling);
std::string select_detections(loops::Spelling& spelling);

}  // namespace foveal::c::kernels
