#pragma once

#include <array>
#include <forward_list>
#include <memory_resource>
#include <vector>

#include "arrays.h"
#include "foveal/calls.hpp"

/// Python's arguments as the operands and attributes of a call.
namespace foveal::python {

/// A value of a graph that is being built or traced.
struct Symbol {
  Value value;
};

/// A symbol, or what `to_python` gives.
nb::object result_to_python(Value value);
/// One result by itself unless `as_tuple`.
nb::object results_to_python(std::span<Value> values, bool as_tuple);

/// Reads the arguments of one call, and keeps alive what its results refer to.
class ArgumentReader {
 public:
  template <class T>
  std::pmr::vector<T> list(size_t capacity) {
    std::pmr::vector<T> items(&arena_);
    items.reserve(capacity);
    return items;
  }

  /// With `is_list`, a Python list is a sequence of tensors, and not one tensor.
  Operand input(nb::handle object, bool is_list = false);
  /// `out` is an array, a list of them, or `None`.
  std::pmr::vector<Operand> outputs(nb::handle out);
  Attribute attribute(const char* name, nb::handle object);

  bool has_seen_symbol() const { return has_seen_symbol_; }

 private:
  Operand marked_input(nb::handle object, bool is_list);
  Attribute list_attribute(const char* name, nb::handle items);
  template <class T>
  std::span<T> array_of(size_t count) {
    return {std::pmr::polymorphic_allocator<T>(&arena_).allocate(count), count};
  }

  std::array<std::byte, 2048> room_;
  std::pmr::monotonic_buffer_resource arena_{room_.data(), room_.size()};
  std::vector<nb::object> owners_;
  std::forward_list<Value> values_;
  bool has_seen_symbol_ = false;
};

/// The operator that `function` is, if it is one.
const Operator* as_operator(nb::handle function);

}  // namespace foveal::python
