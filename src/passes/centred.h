#pragma once

#include <optional>

#include "ir/program.h"

namespace foveal {

/// An int32 value that is 8-bit integers less their zero point, as `ops::centred` makes it.
struct Centred {
  Id bytes;
  std::optional<Id> zero;  ///< In int32. Left out, it is 0.
};
std::optional<Centred> match_centred(const Program& program, Id id);

inline bool is_byte(DType dtype) { return dtype == DType::u8 || dtype == DType::i8; }

/// How large its elements can be, if they are known to be whole numbers.
std::optional<double> whole_number_bound(const Program& program, Id id);

}  // namespace foveal
