#pragma once

#include <cstddef>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>
#include <vector>

#include "core/tensor.h"

namespace foveal::onnx {

/// Writes TensorProto messages, and collects the data that they leave to an external file.
class TensorWriter {
 public:
  /// With no `external_path`, every tensor holds its own data.
  explicit TensorWriter(std::string external_path) : external_path_(std::move(external_path)) {}

  void write(protozero::pbf_writer message, const Tensor& value, const std::string& name);
  /// For a tensor of `type` whose elements are already as ONNX stores them.
  void write_packed(protozero::pbf_writer message, const Type& type, const Tensor& bytes,
                    const std::string& name);
  /// The external file, piece by piece; empty if no tensor went there.
  const std::vector<std::span<const std::byte>>& external_parts() const { return parts_; }
  int64_t external_bytes() const { return external_bytes_; }

 private:
  void write_data(protozero::pbf_writer& message, const Tensor& stored);

  std::string external_path_;
  std::vector<std::span<const std::byte>> parts_;
  int64_t external_bytes_ = 0;
  std::vector<Tensor> stored_;  // They keep the parts alive.
};

}  // namespace foveal::onnx
