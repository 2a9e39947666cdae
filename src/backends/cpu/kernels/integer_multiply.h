#pragma once

#include "backends/cpu/kernels/integer_epilogue.h"
#include "backends/cpu/kernels/multiply.h"

/// Exact products of 8-bit integers. Each lane of a sum takes a 32-bit *word* of each side at a
/// time: four bytes, where the CPU has such an instruction and the weights less their zero points
/// fit; otherwise two 16-bit halves. Nothing saturates.
namespace foveal::cpu {

/// The weights are signed. Arm multiplies them by signed bytes; all other units of an input are
/// unsigned.
constexpr bool has_signed_inputs(int64_t unit_bytes) { return is_arm && unit_bytes == 1; }

/// An input's zero point as such a unit.
constexpr int32_t zero_as_unit(int32_t unsigned_zero, int64_t unit_bytes) {
  return unsigned_zero - (has_signed_inputs(unit_bytes) ? 128 : 0);
}

/// Of a whole panel, in vectors: four where there are 32 registers.
constexpr int panel_vectors_for(int64_t lanes) { return is_arm || lanes == 16 ? 4 : 2; }

/// The weights, [words, columns], in dense panels that are padded with zeros to whole vectors. The
/// sum of each column comes before them, and takes the left-hand side's zero point out.
struct IntegerFormat {
  int64_t words;
  int64_t columns;
  int64_t unit_bytes;  ///< 1 or 2.
  int64_t lanes = target().dot_lanes();

  /// Whether a vector has the first halves of its words and then the second ones, as NEON's
  /// widening products take them.
  bool splits_words() const { return is_arm && unit_bytes == 2; }
  int64_t panel_columns() const { return panel_vectors_for(lanes) * lanes; }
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
  RowsOf<std::byte> left;  ///< Units, in runs of whole words; its strides count units.
  int32_t left_zero;       ///< As a unit.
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
