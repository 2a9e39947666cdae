#pragma once

#include "backends/cpu/kernels/integer_epilogue.h"
#include "backends/cpu/kernels/multiply.h"

/// Exact products of 8-bit integers. Each lane of a sum takes a 32-bit *word* of each side at a
/// time: four bytes, unsigned by signed, where the CPU has such an instruction and the weights less
/// their zero points fit; otherwise two 16-bit halves. Nothing saturates.
namespace foveal::cpu {

/// The weights, [words, columns], in dense panels that are padded with zeros to whole vectors. The
/// sum of each column comes before them, and takes the left-hand side's zero point out.
struct IntegerFormat {
  int64_t words;
  int64_t columns;
  int64_t unit_bytes;  ///< 1 or 2.
  int64_t lanes = target().dot_lanes();

  int64_t units_in_word() const { return 4 / unit_bytes; }
  int64_t panel_columns() const { return (lanes == 16 ? 4 : 2) * lanes; }
  int64_t panels() const { return ceil_div(columns, panel_columns()); }
  int64_t padded_columns() const { return (columns + lanes - 1) & -lanes; }
  int64_t panel_width(int64_t panel) const {
    return std::min(panel_columns(), padded_columns() - panel * panel_columns());
  }

  // In words.
  int64_t panel(int64_t index) const { return padded_columns() + index * panel_columns() * words; }
  int64_t size() const { return padded_columns() * (words + 1); }
};

struct IntegerProduct {
  RowsOf<std::byte> left;  ///< Unsigned units, in runs of whole words; its strides count units.
  int32_t left_zero;
  IntegerFormat format;
  const int32_t* right;
  Range panels;  ///< Only these columns are computed.
  Pixels<std::byte> output;
  IntegerEpilogue epilogue;
};

void multiply_integers(const IntegerProduct& product);

/// About how many cycles that takes when everything is in cache.
double multiply_cycles(const IntegerFormat& format, int64_t rows);

}  // namespace foveal::cpu
