// Foveal's C++ interface: ownership and exceptions over foveal.h, which documents each call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "foveal/foveal.h"

namespace foveal {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(foveal_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  foveal_status status() const { return status_; }

 private:
  foveal_status status_;
};

inline void check(foveal_status status) {
  if (status != FOVEAL_OK) throw Error(status, foveal_last_error());
}

/// A span for parameters, which also takes a braced list.
template <class T>
struct List : std::span<const T> {
  List() = default;
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
  template <class Range>
    requires std::is_convertible_v<const Range&, std::span<const T>>
  List(const Range& items) : std::span<const T>(items) {}
};

template <class T>
consteval foveal_dtype dtype_for() {
  if (std::is_same_v<T, float>) return FOVEAL_FLOAT32;
  if (std::is_same_v<T, double>) return FOVEAL_FLOAT64;
  if (std::is_same_v<T, bool>) return FOVEAL_BOOL;
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "no element type matches");
  constexpr bool is_signed = std::is_signed_v<T>;
  if (sizeof(T) == 1) return is_signed ? FOVEAL_INT8 : FOVEAL_UINT8;
  if (sizeof(T) == 2) return is_signed ? FOVEAL_INT16 : FOVEAL_UINT16;
  if (sizeof(T) == 4) return is_signed ? FOVEAL_INT32 : FOVEAL_UINT32;
  return is_signed ? FOVEAL_INT64 : FOVEAL_UINT64;
}

/// A tensor, a sequence of tensors, or nothing.
class Value {
 public:
  Value() = default;
  Value(Value&& other) noexcept : handle_(other.release()) {}
  Value& operator=(Value&& other) noexcept {
    foveal_value_release(std::exchange(handle_, other.release()));
    return *this;
  }
  ~Value() { foveal_value_release(handle_); }

  /// Owns what a C function gives through its last argument.
  template <class Function, class... Args>
  static Value from(Function function, Args... args) {
    Value value;
    check(function(args..., &value.handle_));
    return value;
  }

  static Value wrap(foveal_dtype dtype, List<int64_t> shape, void* data) {
    return from(foveal_tensor_wrap, dtype, shape.data(), shape.size(), data);
  }
  template <class T>
  static Value wrap(List<int64_t> shape, T* data) {
    return wrap(dtype_for<T>(), shape, data);
  }
  template <class T>
  static Value copy(List<int64_t> shape, const T* data, const int64_t* byte_strides = nullptr) {
    return from(foveal_tensor_copy, dtype_for<T>(), shape.data(), shape.size(), data, byte_strides);
  }
  static Value zeros(foveal_dtype dtype, List<int64_t> shape) {
    return from(foveal_tensor_zeros, dtype, shape.data(), shape.size());
  }
  static Value of_strings(List<int64_t> shape, List<std::string> strings) {
    std::vector<foveal_string> views;
    for (const std::string& text : strings) views.push_back({text.data(), text.size()});
    return from(foveal_tensor_of_strings, shape.data(), shape.size(), views.data(), views.size());
  }
  static Value sequence_of(List<Value> tensors) {
    return from(foveal_sequence_of, handles(tensors), tensors.size());
  }

  foveal_kind kind() const { return foveal_value_kind(handle_); }
  foveal_dtype dtype() const { return foveal_tensor_dtype(handle_); }
  std::span<const int64_t> shape() const {
    return {foveal_tensor_shape(handle_), foveal_tensor_rank(handle_)};
  }
  size_t size() const { return foveal_tensor_size(handle_); }
  void* data() const { return foveal_tensor_data(handle_); }
  /// Throws unless this is a tensor of `T` in the host's memory.
  template <class T>
  std::span<T> elements() const {
    if (dtype() != dtype_for<T>()) {
      throw Error(FOVEAL_INVALID_ARGUMENT,
                  std::string("the value is not a tensor of ") + foveal_dtype_name(dtype_for<T>()));
    }
    if (data() == nullptr && size() > 0) {
      throw Error(FOVEAL_INVALID_ARGUMENT, "the value has no elements in the host's memory");
    }
    return {static_cast<T*>(data()), size()};
  }
  std::string_view string(size_t index) const {
    const foveal_string text = foveal_tensor_string(handle_, index);
    return {text.data, text.size};
  }
  Value converted(foveal_dtype dtype) const { return from(foveal_tensor_convert, handle_, dtype); }
  Value shared() const { return from(foveal_value_share, handle_); }

  // Of a sequence.
  size_t length() const { return foveal_sequence_length(handle_); }
  Value at(size_t index) const { return from(foveal_sequence_at, handle_, index); }

  foveal_value* handle() const { return handle_; }
  foveal_value* release() { return std::exchange(handle_, nullptr); }
  /// An array of values is an array of their handles.
  static foveal_value** handles(std::span<const Value> values) {
    return reinterpret_cast<foveal_value**>(const_cast<Value*>(values.data()));
  }

 private:
  foveal_value* handle_ = nullptr;
};
static_assert(std::is_standard_layout_v<Value> && sizeof(Value) == sizeof(void*));

// The C options, with their size filled in: `Model::load(path, {.threads = 2})`.
using LoadOptions = foveal_load_options;
using ImageOptions = foveal_image_options;
using PreprocessOptions = foveal_preprocess_options;

template <class Options>
const Options* sized(Options& options) {
  options.struct_size = sizeof options;
  return &options;
}

struct RunOptions {
  std::span<const char* const> output_names = {};  ///< Empty for the model's outputs.
  bool check_finite = false;
  const char* output_device = nullptr;

  /// As C takes them, for a run with that many outputs.
  foveal_run_options for_outputs(size_t count) const {
    if (!output_names.empty() && output_names.size() != count) {
      throw Error(FOVEAL_INVALID_ARGUMENT, "expected one output for each name");
    }
    return {sizeof(foveal_run_options), output_names.empty() ? nullptr : output_names.data(),
            check_finite, output_device};
  }
};

/// The text of a report that a C function gives through its last argument.
template <class Function, class... Args>
std::string report_from(Function function, Args... args) {
  char* text = nullptr;
  check(function(args..., &text));
  return std::unique_ptr<char, void (*)(char*)>(text, foveal_report_release).get();
}

/// The ports that a C function gives one by one.
template <class Handle>
std::vector<foveal_port> ports_from(const foveal_port* (*port_at)(const Handle*, size_t),
                                    Handle* handle) {
  std::vector<foveal_port> all;
  while (const foveal_port* port = port_at(handle, all.size())) all.push_back(*port);
  return all;
}

class Model {
 public:
  /// Owns what a C function gives through its last argument.
  template <class Function, class... Args>
  static Model from(Function function, Args... args) {
    foveal_model* handle = nullptr;
    check(function(args..., &handle));
    return Model(handle);
  }

  static Model load(const std::string& path, LoadOptions options = {}) {
    return from(foveal_model_load, path.c_str(), sized(options));
  }
  static Model load(std::span<const std::byte> bytes, LoadOptions options = {}) {
    return from(foveal_model_load_bytes, bytes.data(), bytes.size(), sized(options));
  }
  static Model preprocess(PreprocessOptions options) {
    return from(foveal_preprocess_create, sized(options));
  }

  std::vector<foveal_port> inputs() const { return ports_from(foveal_model_input, handle()); }
  std::vector<foveal_port> outputs() const { return ports_from(foveal_model_output, handle()); }
  size_t find_input(const std::string& name) const {
    size_t index = 0;
    check(foveal_model_find_input(handle(), name.c_str(), &index));
    return index;
  }
  std::vector<const char*> tensor_names() const {
    std::vector<const char*> names;
    while (const char* name = foveal_model_tensor_name(handle(), names.size())) {
      names.push_back(name);
    }
    return names;
  }
  std::vector<std::pair<const char*, const char*>> metadata() const {
    std::vector<std::pair<const char*, const char*>> entries;
    while (const char* key = foveal_model_metadata_key(handle(), entries.size())) {
      entries.emplace_back(key, foveal_model_metadata_value(handle(), entries.size()));
    }
    return entries;
  }

  /// An empty value for each output of such a run.
  std::vector<Value> room_for_outputs(const RunOptions& options = {}) const {
    const size_t named = options.output_names.size();
    return std::vector<Value>(named > 0 ? named : foveal_model_output_count(handle()));
  }
  std::vector<Value> run(List<Value> inputs, const RunOptions& options = {}) const {
    std::vector<Value> outputs = room_for_outputs(options);
    run_into(inputs, outputs, options);
    return outputs;
  }
  /// Outputs that hold a tensor are written in place.
  void run_into(List<Value> inputs, std::span<Value> outputs,
                const RunOptions& options = {}) const {
    const foveal_run_options raw = options.for_outputs(outputs.size());
    check(foveal_model_run(handle(), Value::handles(inputs), inputs.size(), Value::handles(outputs),
                           outputs.size(), &raw));
  }

  // JSON text.
  std::string inspect(List<foveal_input_hint> hints = {}) const {
    return report_from(foveal_model_inspect, handle(), hints.data(), hints.size());
  }
  std::string profile(List<Value> inputs, int runs) const {
    return report_from(foveal_model_profile, handle(), Value::handles(inputs), inputs.size(), runs);
  }

  foveal_model* handle() const { return handle_.get(); }

 private:
  explicit Model(foveal_model* handle) : handle_(handle, foveal_model_release) {}

  std::shared_ptr<foveal_model> handle_;
};

inline std::string_view cpu_target() {
  const char* name = nullptr;
  check(foveal_cpu_target(&name));
  return name;
}
inline void set_threads(int threads) { check(foveal_set_threads(threads)); }
inline std::vector<foveal_device> devices() {
  std::vector<foveal_device> all;
  while (const foveal_device* device = foveal_device_at(all.size())) all.push_back(*device);
  return all;
}

inline Value read_npy(const std::string& path) {
  return Value::from(foveal_read_npy, path.c_str());
}
inline void write_npy(const std::string& path, const Value& tensor) {
  check(foveal_write_npy(path.c_str(), tensor.handle()));
}
inline void write_file(const std::string& path, std::string_view bytes) {
  check(foveal_write_file(path.c_str(), bytes.data(), bytes.size()));
}
inline Value read_image(const std::string& path, ImageOptions options = {}) {
  return Value::from(foveal_read_image, path.c_str(), sized(options));
}
inline Value read_image(std::span<const std::byte> bytes, ImageOptions options = {}) {
  return Value::from(foveal_read_image_bytes, bytes.data(), bytes.size(), sized(options));
}

}  // namespace v1
}  // namespace foveal
