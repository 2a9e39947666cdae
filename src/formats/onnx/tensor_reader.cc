#include "formats/onnx/tensor_reader.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "core/arithmetic.h"
#include "formats/onnx/reader_limits.h"

namespace foveal::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are used as ONNX stores them");

int64_t stored_bytes(const Type& type) { return ceil_div(type.size() * info(type.dtype).bits, 8); }

void require_count(const Type& type, int64_t expected, size_t actual, std::string_view unit) {
  require(std::cmp_equal(expected, actual), "expected {} {} for {}, got {}", expected, unit, type,
          actual);
}

/// Narrow elements are stored as one stream of bits, lowest first.
Tensor unpacked(const Type& type, Bytes bytes) {
  const int bits = info(type.dtype).bits;
  Tensor tensor(type);
  uint32_t pending = 0;
  int pending_bits = 0;
  const char* next = bytes.data();
  for (uint8_t& element : tensor.elements<uint8_t>()) {
    if (pending_bits < bits) {
      pending |= static_cast<uint8_t>(*next++) << pending_bits;
      pending_bits += 8;
    }
    element = pending & ((1U << bits) - 1);
    pending >>= bits;
    pending_bits -= bits;
  }
  return tensor;
}

Tensor from_bytes(const Type& type, Bytes bytes, const std::shared_ptr<const void>& owner) {
  require_count(type, stored_bytes(type), bytes.size(), "bytes");
  if (info(type.dtype).bits < 8) return unpacked(type, bytes);
  if (type.dtype != DType::boolean) return {type, bytes.data(), owner};
  return Tensor({DType::u8, type.shape}, bytes.data()).converted(DType::boolean);
}

/// Each integer holds one element's bits, or a byte's worth of 2-bit or 4-bit elements.
Tensor from_integers(const Type& type, std::span<const int64_t> integers) {
  const int bits = info(type.dtype).bits;
  require(info(type.dtype).kind != DTypeKind::complex && type.dtype != DType::f32 &&
              type.dtype != DType::f64,
          "expected floats for {}, got integers", type);
  const int64_t count = bits <= 4 ? stored_bytes(type) : type.size();
  require_count(type, count, integers.size(), "values");
  if (type.dtype == DType::boolean) {
    return Tensor({DType::i64, type.shape}, integers.data()).converted(DType::boolean);
  }
  const Tensor low_bytes = Tensor::copy_of({type.dtype, {count}}, integers.data(), {8});
  if (bits <= 4) return unpacked(type, {low_bytes.elements<char>().data(), integers.size()});
  if (bits < 8) {
    for (uint8_t& element : low_bytes.elements<uint8_t>()) element &= (1U << bits) - 1;
  }
  return low_bytes.reshaped(type.shape);
}

size_t parse_size(std::string_view key, std::string_view text) {
  size_t size = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  require(error == std::errc() && stop == text.data() + text.size(),
          "the {} of its external data is '{}'", key, text);
  return size;
}

}  // namespace

Tensor TensorReader::read(const TensorProto& proto) const {
  try {
    return read_elements(proto);
  } catch (const Error& error) {
    if (proto.name.empty()) throw;
    throw error.within(fmt::format("tensor '{}'", proto.name));
  }
}

Tensor TensorReader::read_elements(const TensorProto& proto) const {
  const std::optional<DType> dtype = dtype_from_number(proto.data_type);
  if (!dtype) fail(ErrorCode::unsupported, "unknown element type {}", proto.data_type);
  const Type type{*dtype, Dims(proto.dims)};
  type.check();
  if (type.dtype == DType::string) {
    require_count(type, type.size(), proto.strings.size(), "strings");
    return Tensor::of_strings(type.shape, {proto.strings.begin(), proto.strings.end()});
  }
  if (proto.is_external) return read_external(type, proto.external_data);
  if (!proto.integers.empty()) return from_integers(type, proto.integers);
  if (proto.pieces.size() == 1) return from_bytes(type, proto.pieces.front(), owner_);
  const auto joined = std::make_shared<std::string>();
  for (const Bytes piece : proto.pieces) joined->append(piece);
  return from_bytes(type, *joined, joined);
}

Tensor TensorReader::read_external(const Type& type, const Entries& entries) const {
  std::string_view location;
  size_t offset = 0;
  size_t length = 0;
  for (const auto& [key, value] : entries) {
    if (key == "location") location = value;
    if (key == "offset") offset = parse_size(key, value);
    if (key == "length") length = parse_size(key, value);
  }
  if (length == 0) length = stored_bytes(type);
  const HeldBytes& file = external_->open(location);
  const std::span<const std::byte> bytes = file.bytes;
  require(offset <= bytes.size() && length <= bytes.size() - offset,
          "expected {} bytes at offset {} of '{}', which has {}", length, offset, location,
          bytes.size());
  return from_bytes(type, {reinterpret_cast<const char*>(bytes.data()) + offset, length},
                    file.owner);
}

Tensor TensorReader::read(const SparseTensorProto& proto) {
  const Tensor values = read(TensorProto::parse(proto.values));
  const Type type{values.dtype(), Dims(proto.dims)};
  type.check();
  densified_bytes_ += type.bytes();
  require(densified_bytes_ <= limits::densified_bytes,
          "sparse tensors expand past the limit of {} bytes", limits::densified_bytes);
  Tensor dense = Tensor::zeros(type);
  if (values.size() == 0) return dense;

  // An index is a position in row-major order, or a row of coordinates.
  const Tensor indices = read(TensorProto::parse(proto.indices));
  const Shape extents = indices.rank() == 1 ? Shape{type.size()} : type.shape;
  require(is_integer(indices.dtype()) && indices.size() == values.size() * extents.size(),
          "{} are not the indices of {} values in a sparse {}", indices.type(), values.size(),
          type);
  const std::vector<int64_t> coordinates = indices.to_ints();
  const int64_t width = size_of(type.dtype);
  auto coordinate = coordinates.begin();
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      position = position * extent + checked_index(*coordinate++, extent);
    }
    std::memcpy(dense.data() + position * width, values.data() + i * width, width);
  }
  return type.dtype == DType::string ? dense.clone() : dense;
}

}  // namespace foveal::onnx
