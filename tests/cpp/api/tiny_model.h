#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "foveal/foveal.hpp"

namespace foveal::test {

/// Writes a small ONNX model.
class TinyModel {
 public:
  /// An extent of -1 is left open, under the name "n".
  TinyModel& input(const std::string& name, List<int64_t> shape,
                   foveal_dtype dtype = FOVEAL_FLOAT32);
  TinyModel& weight(const std::string& name, List<int64_t> shape, List<float> values);
  TinyModel& node(const std::string& op, List<std::string> inputs, const std::string& output);
  TinyModel& output(const std::string& name);

  std::string bytes() const;
  Model load(const LoadOptions& options = {}) const;

 private:
  std::string graph_;
};

/// y = Relu(t) and t = x . w + b, for x of [n, 2]: t is (x0 + 3 x1 + 10, 2 x0 + 4 x1 - 10).
TinyModel dense_layer();

template <class T>
std::vector<T> elements_of(const Value& value) {
  const std::span<T> elements = value.elements<T>();
  return {elements.begin(), elements.end()};
}

inline std::vector<int64_t> shape_of(const Value& value) {
  return {value.shape().begin(), value.shape().end()};
}

inline Value floats(List<int64_t> shape, List<float> values) {
  return Value::copy(shape, values.data());
}

/// Whether `action` throws with `status`, and a message that holds `words`.
testing::AssertionResult fails(foveal_status status, std::string_view words,
                               const std::function<void()>& action);

}  // namespace foveal::test
