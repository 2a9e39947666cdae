#pragma once

#include <vector>

#include "ir/primitives.h"

/// Operators that search tables.
namespace foveal::ops {

/// The int64 place of each element of `x` among the `keys`, which have its type. It is the last
/// place if there are several, and the number of keys if there is none. NaN finds NaN.
Value find_keys(Value x, const Tensor& keys);

/// Likewise, among integer `keys` that must rise.
Value find_sorted(Value x, Value keys);

struct NgramSearch {
  std::vector<std::vector<int64_t>> ngrams;
  /// The tokens of an n-gram may lie evenly spread, with up to this many others between each two.
  int64_t most_skipped = 0;
};
/// float32 [B, n-grams]: how often each occurs in each row of the integers `tokens` [B, length].
Value count_ngrams(Value tokens, const NgramSearch& search);

}  // namespace foveal::ops
