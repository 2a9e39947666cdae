#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quantize/options.h"

namespace foveal::quantizer {

struct LayerReport {
  std::string name;
  std::string op_type;
  bool is_quantized;
  /// The error of the worst output when this layer alone is quantized.
  std::optional<double> sensitivity;
};

struct Report {
  int64_t source_bytes = 0;
  int64_t bytes = 0;
  /// Relative L2, by output. Empty without calibration data.
  std::vector<std::pair<std::string, double>> errors;
  std::vector<LayerReport> layers;  ///< The most sensitive first.
};

/// Writes a smaller copy of the ONNX model `source` to the file `target`.
Report quantize_model(const Module& source, const std::string& target, const Calibration& data,
                      const Options& options);

}  // namespace foveal::quantizer
