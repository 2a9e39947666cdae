#pragma once

#include <cstddef>
#include <deque>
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

  /// The tensor must live until `finish`.
  void write(protozero::pbf_writer message, const Tensor& value, const std::string& name);
  /// Writes the external file, if any tensor went there.
  void finish() const;

 private:
  void write_data(protozero::pbf_writer& message, std::span<const std::byte> bytes);

  std::string external_path_;
  std::vector<std::span<const std::byte>> parts_;
  int64_t external_bytes_ = 0;
  std::deque<Tensor> stored_;
};

/// The bytes that ONNX stores for elements of under 8 bits: one stream of bits, lowest first.
Tensor packed_bits(const Tensor& narrow);

}  // namespace foveal::onnx
