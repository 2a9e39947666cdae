#include "formats/onnx/tensor_writer.h"

#include <array>
#include <filesystem>

#include "core/arithmetic.h"

namespace foveal::onnx {
namespace {

// The fields of onnx.proto that are written.
namespace tensor_field {
enum : uint32_t { dims = 1, data_type = 2, string_data = 6, name = 8, raw_data = 9 };
enum : uint32_t { external_data = 13, data_location = 14, key = 1, value = 2 };
}  // namespace tensor_field

/// Shape inference reads small tensors, and other tools look for those only in the model itself.
constexpr size_t least_external_bytes = 1024;
/// ONNX advises whole pages, so that each tensor can be mapped.
constexpr std::array<std::byte, 4096> page_of_zeros{};

/// Elements of under 8 bits are stored as one stream of bits, lowest first.
Tensor packed_bits(const Tensor& narrow) {
  const int bits = info(narrow.dtype()).bits;
  Tensor bytes({DType::u8, {ceil_div(narrow.size() * bits, 8)}});
  uint8_t* next = bytes.elements<uint8_t>().data();
  uint32_t pending = 0;
  int pending_bits = 0;
  for (const uint8_t element : narrow.elements<uint8_t>()) {
    pending |= (element & ((1U << bits) - 1)) << pending_bits;
    pending_bits += bits;
    if (pending_bits < 8) continue;
    *next++ = static_cast<uint8_t>(pending);
    pending >>= 8;
    pending_bits -= 8;
  }
  if (pending_bits > 0) *next = static_cast<uint8_t>(pending);
  return bytes;
}

void write_heading(protozero::pbf_writer& message, const Type& type, const std::string& name) {
  for (const int64_t extent : type.shape) message.add_int64(tensor_field::dims, extent);
  message.add_int32(tensor_field::data_type, static_cast<int32_t>(type.dtype));
  message.add_string(tensor_field::name, name);
}

}  // namespace

void TensorWriter::write(protozero::pbf_writer message, const Tensor& value,
                         const std::string& name) {
  write_heading(message, value.type(), name);
  if (value.dtype() == DType::string) {
    for (const std::string_view text : value.elements<std::string_view>()) {
      message.add_bytes(tensor_field::string_data, text.data(), text.size());
    }
  } else {
    write_data(message, info(value.dtype()).bits < 8 ? packed_bits(value) : value);
  }
}

void TensorWriter::write_packed(protozero::pbf_writer message, const Type& type,
                                const Tensor& bytes, const std::string& name) {
  write_heading(message, type, name);
  write_data(message, bytes);
}

void TensorWriter::write_data(protozero::pbf_writer& message, const Tensor& stored) {
  const std::span<const std::byte> bytes(stored.data(), stored.bytes());
  if (external_path_.empty() || bytes.size() < least_external_bytes) {
    message.add_bytes(tensor_field::raw_data, reinterpret_cast<const char*>(bytes.data()),
                      bytes.size());
    return;
  }
  const int64_t offset = round_up(external_bytes_, std::ssize(page_of_zeros));
  parts_.push_back(std::span(page_of_zeros).first(offset - external_bytes_));
  parts_.push_back(bytes);
  stored_.push_back(stored);
  external_bytes_ = offset + std::ssize(bytes);
  const auto add_entry = [&](const char* key, const std::string& text) {
    protozero::pbf_writer entry(message, tensor_field::external_data);
    entry.add_string(tensor_field::key, key);
    entry.add_string(tensor_field::value, text);
  };
  add_entry("location", std::filesystem::path(external_path_).filename());
  add_entry("offset", std::to_string(offset));
  add_entry("length", std::to_string(bytes.size()));
  message.add_enum(tensor_field::data_location, 1);
}

}  // namespace foveal::onnx
