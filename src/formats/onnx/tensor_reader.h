#pragma once

#include <memory>

#include "formats/onnx/external_data.h"
#include "formats/onnx/messages.h"

namespace foveal::onnx {

/// Makes tensors of a model's messages. Those stored as plain bytes stay where they are.
class TensorReader {
 public:
  /// `owner` keeps the model's bytes alive.
  TensorReader(std::shared_ptr<const void> owner, ExternalData& external)
      : owner_(std::move(owner)), external_(&external) {}

  Tensor read(const TensorProto& proto) const;
  /// The dense form.
  Tensor read(const SparseTensorProto& proto);

 private:
  Tensor read_elements(const TensorProto& proto) const;
  Tensor read_external(const Type& type, const Entries& entries) const;

  std::shared_ptr<const void> owner_;
  ExternalData* external_;
  int64_t densified_bytes_ = 0;
};

}  // namespace foveal::onnx
