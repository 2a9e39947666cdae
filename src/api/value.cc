#include "api/boundary.h"
#include "api/handles.h"
#include "core/device.h"
#include "foveal/calls.h"
#include "graph/lowering.h"

using namespace foveal;
using namespace foveal::api;

namespace {

const Tensor* as_tensor(const foveal_value* value) {
  return value != nullptr ? std::get_if<Tensor>(&value->datum) : nullptr;
}

const std::vector<Tensor>* as_sequence(const foveal_value* value) {
  return value != nullptr ? std::get_if<std::vector<Tensor>>(&value->datum) : nullptr;
}

/// Null unless it is a symbol whose rank is known.
const foveal_port* as_ranked_symbol(const foveal_value* value) {
  const foveal_port* port = foveal_symbol_port(value);
  return port != nullptr && port->rank >= 0 ? port : nullptr;
}

}  // namespace

DType api::checked_dtype(foveal_dtype number) {
  const std::optional<DType> dtype = dtype_from_number(number);
  require(dtype.has_value(), "there is no element type {}", number);
  return *dtype;
}

Type api::numeric_type(foveal_dtype dtype, const int64_t* shape, size_t rank) {
  require(dtype != FOVEAL_STRING, "expected a type of numbers, got string");
  return {checked_dtype(dtype), shape_of(shape, rank)};
}

const Tensor& api::tensor_of(const foveal_value* value) {
  const Tensor* tensor = as_tensor(value);
  require(tensor != nullptr, "expected a tensor, got {}",
          as_sequence(value) != nullptr ? "a sequence" : "nothing");
  return *tensor;
}

Shape api::shape_of(const int64_t* extents, size_t rank) {
  return Shape(array_of(extents, rank, "shape"));
}

void api::append_data(const foveal_value* const* values, size_t count, std::vector<Datum>& data) {
  for (const foveal_value* value : array_of(values, count, "values")) {
    if (value != nullptr) {
      require(!value->symbolic, "a symbol has no data");
      data.push_back(value->datum);
    } else {
      data.emplace_back();
    }
  }
}

Datum api::downloaded(const Datum& datum) { return map_members<Tensor>(datum, on_host); }

const char* foveal_dtype_name(foveal_dtype dtype) {
  const std::optional<DType> known = dtype_from_number(dtype);
  // The names are literals, so they are terminated.
  return known ? to_string(*known).data() : nullptr;  // NOLINT(bugprone-suspicious-stringview-*)
}

foveal_dtype foveal_dtype_from_name(const char* name) {
  const std::optional<DType> known = dtype_from_name(name != nullptr ? name : "");
  return known ? static_cast<foveal_dtype>(*known) : FOVEAL_UNKNOWN_DTYPE;
}

foveal_status foveal_tensor_wrap(foveal_dtype dtype, const int64_t* shape, size_t rank, void* data,
                                 foveal_value** tensor) {
  return give(tensor,
              [&] { return new foveal_value{Tensor(numeric_type(dtype, shape, rank), data)}; });
}

foveal_status foveal_tensor_copy(foveal_dtype dtype, const int64_t* shape, size_t rank,
                                 const void* data, const int64_t* byte_strides,
                                 foveal_value** tensor) {
  return give(tensor, [&] {
    const Tensor given(numeric_type(dtype, shape, rank), data);
    if (byte_strides == nullptr) return new foveal_value{given.clone()};
    return new foveal_value{Tensor::copy_of(given.type(), data, shape_of(byte_strides, rank))};
  });
}

foveal_status foveal_tensor_zeros(foveal_dtype dtype, const int64_t* shape, size_t rank,
                                  foveal_value** tensor) {
  return give(tensor, [&] {
    return new foveal_value{Tensor::zeros({checked_dtype(dtype), shape_of(shape, rank)})};
  });
}

foveal_status foveal_tensor_of_strings(const int64_t* shape, size_t rank,
                                       const foveal_string* strings, size_t count,
                                       foveal_value** tensor) {
  return give(tensor, [&] {
    std::vector<std::string> copies;
    for (const foveal_string& string : array_of(strings, count, "strings")) {
      const std::span text = array_of(string.data, string.size, "string");
      copies.emplace_back(text.begin(), text.end());
    }
    return new foveal_value{Tensor::of_strings(shape_of(shape, rank), std::move(copies))};
  });
}

foveal_status foveal_tensor_convert(const foveal_value* tensor, foveal_dtype dtype,
                                    foveal_value** converted) {
  return give(converted,
              [&] { return new foveal_value{tensor_of(tensor).converted(checked_dtype(dtype))}; });
}

foveal_status foveal_sequence_of(const foveal_value* const* tensors, size_t count,
                                 foveal_value** sequence) {
  return give(sequence, [&] {
    std::vector<Tensor> elements;
    for (const foveal_value* tensor : array_of(tensors, count, "tensors")) {
      elements.push_back(tensor_of(tensor));
    }
    return new foveal_value{std::move(elements)};
  });
}

foveal_status foveal_value_share(const foveal_value* value, foveal_value** shared) {
  return give(shared, [&] { return new foveal_value(*not_null(value, "value")); });
}

void foveal_value_release(foveal_value* value) { delete value; }

foveal_kind foveal_value_kind(const foveal_value* value) {
  if (as_tensor(value) != nullptr) return FOVEAL_TENSOR;
  if (foveal_symbol_port(value) != nullptr) return FOVEAL_SYMBOL;
  return as_sequence(value) != nullptr ? FOVEAL_SEQUENCE : FOVEAL_NOTHING;
}

foveal_dtype foveal_tensor_dtype(const foveal_value* tensor) {
  if (const foveal_port* port = foveal_symbol_port(tensor)) return port->dtype;
  const Tensor* held = as_tensor(tensor);
  return held != nullptr ? static_cast<foveal_dtype>(held->dtype()) : FOVEAL_UNKNOWN_DTYPE;
}

size_t foveal_tensor_rank(const foveal_value* tensor) {
  if (const foveal_port* port = as_ranked_symbol(tensor)) return port->rank;
  const Tensor* held = as_tensor(tensor);
  return held != nullptr ? held->rank() : 0;
}

const int64_t* foveal_tensor_shape(const foveal_value* tensor) {
  if (const foveal_port* port = as_ranked_symbol(tensor)) return port->shape;
  const Tensor* held = as_tensor(tensor);
  return held != nullptr ? held->shape().data() : nullptr;
}

size_t foveal_tensor_size(const foveal_value* tensor) {
  const Tensor* held = as_tensor(tensor);
  return held != nullptr ? held->size() : 0;
}

void* foveal_tensor_data(const foveal_value* tensor) {
  const Tensor* held = as_tensor(tensor);
  const bool is_readable =
      held != nullptr && held->dtype() != DType::string && held->device() == nullptr;
  return is_readable ? held->data() : nullptr;
}

foveal_string foveal_tensor_string(const foveal_value* tensor, size_t index) {
  if (foveal_tensor_dtype(tensor) != FOVEAL_STRING || index >= foveal_tensor_size(tensor))
    return {};
  const std::string_view text = as_tensor(tensor)->elements<std::string_view>()[index];
  return {text.data(), text.size()};
}

size_t foveal_sequence_length(const foveal_value* sequence) {
  const std::vector<Tensor>* held = as_sequence(sequence);
  return held != nullptr ? held->size() : 0;
}

foveal_status foveal_sequence_at(const foveal_value* sequence, size_t index,
                                 foveal_value** tensor) {
  return give(tensor, [&] {
    const size_t length = foveal_sequence_length(sequence);
    require(index < length, "index {} is outside a sequence of {}", index, length);
    return new foveal_value{(*as_sequence(sequence))[index]};
  });
}
