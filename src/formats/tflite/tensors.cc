#include "formats/tflite/tensors.h"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.h"
#include "formats/reading.h"
#include "formats/tflite/fields.h"
#include "formats/tflite/sparsity.h"

namespace foveal::tflite {
namespace {

std::optional<DType> stored_dtype(const Table& tensor) {
  return dtype_numbered(tensor.scalar<uint8_t>(field::tensor::type));
}

DType widened_dtype(const Table& tensor) {
  const DType dtype = stored_dtype(tensor).value_or(DType::f32);
  if (!is_integer(dtype) || info(dtype).bits >= 8) return dtype;
  return is_signed_int(dtype) ? DType::i8 : DType::u8;
}

Shape shape_in(const Table& tensor, int field) {
  Shape shape;
  for (const int32_t extent : tensor.numbers<int32_t>(field)) shape.push_back(extent);
  return shape;
}

}  // namespace

std::string unsupported_part(const Table& tensor) {
  if (!stored_dtype(tensor)) {
    switch (const int number = tensor.scalar<uint8_t>(field::tensor::type)) {
      case 5: return "tensors of strings";
      case 13: return "tensors of resources";
      case 14: return "tensors of variants";
      default: return fmt::format("element type {}", number);
    }
  }
  if (tensor.scalar<uint32_t>(field::tensor::external_buffer) != 0) return "weights in other files";
  const Table quantization = tensor.table(field::tensor::quantization);
  const bool has_details = quantization.scalar<uint8_t>(field::quantization::details_kind) != 0;
  return has_details ? "quantization by blocks, or of a custom kind" : "";
}

Encoding encoding_of(const Table& tensor) {
  const DType dtype = widened_dtype(tensor);
  const Table quantization = tensor.table(field::tensor::quantization);
  const auto scales = quantization.numbers<float>(field::quantization::scales);
  if (!is_integer(dtype) || scales.empty() || scales == std::vector{0.0F}) return {dtype};
  for (const float scale : scales) {
    require(scale >= 0 && std::isfinite(scale), "expected a positive scale, got {}", scale);
  }

  auto zeros = quantization.numbers<int64_t>(field::quantization::zero_points);
  require(zeros.size() <= 1 || zeros.size() == scales.size(), "expected {} zero points, got {}",
          scales.size(), zeros.size());
  if (std::ranges::adjacent_find(zeros, std::not_equal_to()) == zeros.end()) zeros.resize(1);
  for (const int64_t zero : zeros) {
    const auto level = static_cast<double>(zero);
    require(level >= lowest_value(dtype) && level <= highest_value(dtype),
            "zero point {} lies outside {}", zero, dtype);
  }
  return {dtype, Tensor::of({std::ssize(scales)}, scales),
          Tensor::of({std::ssize(zeros)}, zeros).converted(DType::i32),
          quantization.scalar<int32_t>(field::quantization::axis)};
}

std::vector<Dimension> dimensions_of(const Table& tensor) {
  Shape shape = shape_in(tensor, field::tensor::shape_signature);
  if (shape.empty()) shape = shape_in(tensor, field::tensor::shape);
  std::vector<Dimension> dimensions;
  for (const int64_t extent : shape) dimensions.push_back({extent});
  return dimensions;
}

ConstantReader::ConstantReader(FlatFile& file, const Table& model,
                               std::shared_ptr<const void> owner)
    : file_(file), buffers_(model.tables(field::model::buffers)), owner_(std::move(owner)) {}

Tensor ConstantReader::read(const Table& tensor) {
  const Type type{widened_dtype(tensor), shape_in(tensor, field::tensor::shape)};
  type.check();
  if (type.size() == 0) return Tensor(type);
  const auto bytes = contents(tensor.scalar<uint32_t>(field::tensor::buffer));
  if (tensor.has(field::tensor::sparsity)) {
    return densified(bytes, tensor.table(field::tensor::sparsity), type);
  }
  if (bytes.empty()) return {};
  const DType stored = stored_dtype(tensor).value_or(type.dtype);
  const int64_t expected = ceil_div(type.size() * info(stored).bits, 8);
  require(std::ssize(bytes) == expected, "expected {} bytes for {}, got {}", expected,
          Type{stored, type.shape}, bytes.size());
  if (stored == DType::boolean)
    return Tensor({DType::u8, type.shape}, bytes.data()).converted(stored);
  return stored == type.dtype ? Tensor(type, bytes.data(), owner_) : unpacked(bytes, stored, type);
}

std::span<const std::byte> ConstantReader::contents(uint32_t buffer) const {
  if (buffer == 0) return {};
  require(buffer < buffers_.size(), "there is no buffer {} among {}", buffer, buffers_.size());
  const Table& table = buffers_[buffer];
  // Large models keep their weights after the tables. An offset of 1 is a placeholder.
  const auto offset = table.scalar<uint64_t>(field::buffer::offset);
  if (offset > 1) return file_.range(offset, table.scalar<uint64_t>(field::buffer::size));
  return table.bytes(field::buffer::data);
}

Tensor ConstantReader::expansion(const Type& type) {
  expanded_bytes_ += type.bytes();
  require(expanded_bytes_ <= limits::densified_bytes,
          "sparse and packed weights expand past the limit of {} bytes", limits::densified_bytes);
  return Tensor::zeros(type);
}

Tensor ConstantReader::unpacked(std::span<const std::byte> bytes, DType narrow, const Type& type) {
  const int bits = info(narrow).bits;
  const int sign = is_signed_int(narrow) ? 1 << (bits - 1) : 0;
  const Tensor wide = expansion(type);
  for (int64_t at = 0; int8_t& element : wide.elements<int8_t>()) {
    const int code = (std::to_integer<int>(bytes[at / 8]) >> at % 8) & ((1 << bits) - 1);
    element = static_cast<int8_t>((code ^ sign) - sign);
    at += bits;
  }
  return wide;
}

Tensor ConstantReader::densified(std::span<const std::byte> bytes, const Table& sparsity,
                                 const Type& type) {
  const int64_t width = size_of(type.dtype);
  const std::vector<int64_t> places = stored_places(sparsity, type.shape, file_.size());
  require(std::ssize(places) * width == std::ssize(bytes),
          "expected {} bytes for its sparse elements, got {}", places.size() * width, bytes.size());
  const Tensor dense = expansion(type);
  for (size_t i = 0; i < places.size(); ++i) {
    std::copy_n(&bytes[i * width], width, dense.data() + places[i] * width);
  }
  return dense;
}

}  // namespace foveal::tflite
