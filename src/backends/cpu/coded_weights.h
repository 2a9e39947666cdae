#pragma once

#include <optional>

#include "backends/cpu/packing.h"
#include "ir/program.h"

namespace foveal::cpu {

/// Weights, [taps..., channels, filters], that are (codes - zeros) * scales for codes of 4 or 8
/// bits, as `ops::dequantize` spells it.
struct CodedWeights {
  /// Element i of the weights has element offset + (i / repeats) * strides of the dense constant.
  struct Source {
    Id id;
    Layout layout;
    Dims repeats;
    bool has_nibbles = false;  ///< Two elements to each byte of `id`.
  };

  static std::optional<CodedWeights> match(const Program& program, Id id);

  // As `CompressedMatrix` has them.
  Packing code_packing(const MatrixFormat& format) const;
  Packing scale_packing(const MatrixFormat& format) const;
  Packing zero_packing(const MatrixFormat& format) const;

  Shape shape;
  Source codes, scales;
  std::optional<Source> zeros;
  int bits = 8;
  bool is_signed = false;
  int common_zero = 0;  ///< Biased; for want of `zeros`.
  int64_t block = 0;    ///< How many rows in a run share their scales and zeros.

  /// What makes the codes and the zeros unsigned.
  int bias() const { return is_signed ? 1 << (bits - 1) : 0; }
};

}  // namespace foveal::cpu
