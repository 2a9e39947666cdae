#pragma once

#include <memory>
#include <string>

#include "formats/tflite/encoding.h"
#include "formats/tflite/flatbuffer.h"

namespace foveal::tflite {

/// What a tensor needs that the library lacks, in words. Empty if it can be read.
std::string unsupported_part(const Table& tensor);

/// Integers of under 8 bits count as bytes.
Encoding encoding_of(const Table& tensor);

/// With the extents that its signature leaves open.
std::vector<Dimension> dimensions_of(const Table& tensor);

class ConstantReader {
 public:
  /// `owner` keeps the file's bytes alive.
  ConstantReader(FlatFile& file, const Table& model, std::shared_ptr<const void> owner);

  /// Dense weights stay where they lie in the file. Has no data if the tensor is no constant.
  Tensor read(const Table& tensor);

 private:
  std::span<const std::byte> contents(uint32_t buffer) const;
  /// Room for a tensor that is larger than what the file holds of it.
  Tensor expansion(const Type& type);
  Tensor unpacked(std::span<const std::byte> bytes, DType narrow, const Type& type);
  Tensor densified(std::span<const std::byte> bytes, const Table& sparsity, const Type& type);

  FlatFile& file_;
  std::vector<Table> buffers_;
  std::shared_ptr<const void> owner_;
  int64_t expanded_bytes_ = 0;
};

}  // namespace foveal::tflite
