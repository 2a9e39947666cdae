#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/tensor.h"

namespace foveal {

/// Names content: equal fingerprints are taken to mean equal things.
using Fingerprint = uint64_t;

/// Chains xxHash over a series of values. The result is the same in every process.
class Hasher {
 public:
  template <class... Values>
  Hasher& operator()(const Values&... values) {
    (add(values), ...);
    return *this;
  }
  Hasher& bytes(const void* data, size_t size);
  Fingerprint result() const { return state_; }

 private:
  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void add(T value) {
    static_assert(sizeof value <= sizeof(uint64_t));
    uint64_t word = 0;
    std::memcpy(&word, &value, sizeof value);
    add_word(word);
  }
  template <class T>
    requires std::has_unique_object_representations_v<T>
  void add(const std::vector<T>& values) {
    bytes(values.data(), values.size() * sizeof(T));
  }
  void add(std::string_view text) { bytes(text.data(), text.size()); }
  void add(const Dims& dims) { bytes(dims.data(), dims.size() * sizeof(int64_t)); }
  void add(const Type& type) { (*this)(type.dtype, type.shape); }
  void add(const Tensor& tensor);
  void add_word(uint64_t word);

  Fingerprint state_ = 0;
};

template <class... Values>
Fingerprint fingerprint_of(const Values&... values) {
  return Hasher()(values...).result();
}

}  // namespace foveal
