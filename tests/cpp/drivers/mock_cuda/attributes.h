#pragma once

#include <cstring>
#include <map>
#include <string>

#include "mock.h"

namespace mock_cuda {

/// A descriptor of cuBLASLt or cuDNN. Reading an attribute as a type of another size is refused.
struct Attributes {
  static Attributes& of(const void* handle) {
    return *static_cast<Attributes*>(const_cast<void*>(handle));
  }

  void set(int name, const void* value, size_t bytes) {
    values[name].assign(static_cast<const char*>(value), bytes);
  }

  template <class T>
  T get(int name) const {
    MOCK_REQUIRE(values.contains(name) && values.at(name).size() == sizeof(T));
    T value;
    std::memcpy(static_cast<void*>(&value), values.at(name).data(), sizeof(T));
    return value;
  }

  template <class T>
  T get(int name, T otherwise) const {
    return values.contains(name) ? get<T>(name) : otherwise;
  }

  std::map<int, std::string> values;
  bool is_final = false;
};

/// What tensor cores do to an operand: 10 bits of its mantissa are kept.
inline float rounded(float value) {
  uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  bits = (bits + 0x1000) & ~0x1fffU;
  std::memcpy(&value, &bits, sizeof bits);
  return value;
}

}  // namespace mock_cuda
