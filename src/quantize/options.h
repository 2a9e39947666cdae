#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/staged_run.h"

namespace foveal::quantizer {

enum class Mode : uint8_t { int8, int8_weights, int4_weights, pruned };
enum class RangeMethod : uint8_t { least_error, min_max, percentile };

/// include/foveal/quantize.h says what each means.
struct Options {
  Mode mode = Mode::int8;
  RangeMethod ranges = RangeMethod::least_error;
  double percentile = 99.999;
  DType activations = DType::u8;
  int64_t block_size = 32;
  bool corrects_bias = true;
  bool ranks_layers = true;
  std::optional<double> max_error;
  std::vector<std::string> keep_float;
  int threads = 0;
  /// It may throw, to stop the work.
  std::function<void(const char* stage, size_t done, size_t total)> progress;
};

/// Sample inputs. A feed has a value for each input of the model, and may be read many times.
struct Calibration {
  size_t count = 0;
  std::function<std::vector<Datum>(size_t index)> read;
};

}  // namespace foveal::quantizer
