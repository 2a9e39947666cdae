#pragma once

#include <memory>
#include <vector>

#include "quantize/calibrator.h"

namespace foveal::quantizer {

/// A way to shrink a model, ready to be applied to any subset of its layers.
class Scheme {
 public:
  virtual ~Scheme() = default;
  /// Those that it can apply to.
  const std::vector<Layer>& layers() const { return layers_; }
  /// `chosen` has an element for each of them.
  virtual Module apply(const std::vector<bool>& chosen) const = 0;

 protected:
  std::vector<Layer> layers_;
};

/// Both calibrate as they are made. `index` must outlive them.
/// Weights and activations in 8 bits, as QuantizeLinear and DequantizeLinear round float nodes.
std::unique_ptr<Scheme> make_qdq_scheme(const OnnxIndex& index, std::vector<Layer> layers,
                                        Calibrator& calibrator, const Options& options);
/// Weights alone. Layers that share theirs count as one.
std::unique_ptr<Scheme> make_weight_scheme(const OnnxIndex& index, std::vector<Layer> layers,
                                           Calibrator& calibrator, const Options& options);

}  // namespace foveal::quantizer
