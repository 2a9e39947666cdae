#include "formats/tflite/encoding.h"

#include <algorithm>
#include <array>

namespace foveal::tflite {
namespace {

void attach_parameters(Node& node, const std::string& place, const Encoding& encoding) {
  if (!encoding.is_quantized()) return;
  node.attributes.emplace_back(place + " scales", encoding.scales);
  node.attributes.emplace_back(place + " zeros", encoding.zeros);
  if (encoding.axis != 0) node.attributes.emplace_back(place + " axis", encoding.axis);
}

using Named = std::pair<std::string, Attribute>;

/// The attribute of that name, or an empty `T`.
template <class T>
T sorted_attribute(const NodeContext& node, const std::string& name) {
  const std::vector<Named>& all = node.node().attributes;
  const auto found = std::ranges::lower_bound(all, name, {}, &Named::first);
  return found != all.end() && found->first == name ? std::get<T>(found->second) : T();
}

Encoding attached(const NodeContext& node, const std::string& place, DType dtype) {
  return {dtype, sorted_attribute<Tensor>(node, place + " scales"),
          sorted_attribute<Tensor>(node, place + " zeros"),
          sorted_attribute<int64_t>(node, place + " axis")};
}

template <class T>
T only_parameter(const Tensor& parameters, DType dtype) {
  const int64_t count = parameters.has_data() ? parameters.size() : 0;
  require(count == 1, "expected one scale and zero point for a tensor of {}, got {}", dtype, count);
  return parameters.elements<T>().front();
}

}  // namespace

std::optional<DType> dtype_numbered(int64_t number) {
  using enum DType;
  constexpr std::nullopt_t none = std::nullopt;
  constexpr auto dtypes = std::to_array<std::optional<DType>>(
      {f32, f16,  i32,  u8,  i64, none, boolean, i16, c64, i8,       f64,   c128,
       u64, none, none, u32, u16, i4,   bf16,    i2,  u4,  f8e4m3fn, f8e5m2});
  return number >= 0 && number < std::ssize(dtypes) ? dtypes[number] : none;
}

float Encoding::scale() const { return only_parameter<float>(scales, dtype); }

int32_t Encoding::zero() const { return only_parameter<int32_t>(zeros, dtype); }

bool Encoding::operator==(const Encoding& other) const {
  if (dtype != other.dtype || is_quantized() != other.is_quantized()) return false;
  return !is_quantized() ||
         (std::ranges::equal(scales.elements<float>(), other.scales.elements<float>()) &&
          std::ranges::equal(zeros.elements<int32_t>(), other.zeros.elements<int32_t>()));
}

void attach_input_encoding(Node& node, size_t index, const Encoding& encoding) {
  attach_parameters(node, fmt::format("input {}", index), encoding);
}

void attach_output_encoding(Node& node, size_t index, const Encoding& encoding) {
  const std::string place = fmt::format("output {}", index);
  node.attributes.emplace_back(place + " type", static_cast<int64_t>(encoding.dtype));
  attach_parameters(node, place, encoding);
}

void sort_attributes(Node& node) { std::ranges::sort(node.attributes, {}, &Named::first); }

Encoding input_encoding(const NodeContext& node, int index) {
  return attached(node, fmt::format("input {}", index), node.input(index).dtype());
}

Encoding output_encoding(const NodeContext& node, int index) {
  require(node.has_output(index), "output {} is missing", index);
  const std::string place = fmt::format("output {}", index);
  return attached(node, place,
                  static_cast<DType>(sorted_attribute<int64_t>(node, place + " type")));
}

}  // namespace foveal::tflite
