#pragma once

#include "ir/program.h"
#include "train/options.h"

namespace foveal::train {

/// Two float32 scalars.
struct Objective {
  Value loss;      ///< The mean over the batch.
  Value accuracy;  ///< NaN unless the labels are class numbers.
};

/// Checks that the labels suit the loss and the scores. `Loss::output` takes none.
Objective objective_of(Value scores, Value labels, const Options& options);

/// The label of a sample that cross-entropy leaves out.
inline constexpr int64_t ignored_label = -100;

}  // namespace foveal::train
