#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace foveal {

/// One integer for each axis: a shape, strides, a permutation or a list of axes. Never allocates.
class Dims {
 public:
  using value_type = int64_t;
  static constexpr int capacity = 12;

  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const int64_t> values);

  static Dims filled(int count, int64_t value);
  /// begin, begin + 1, ..., end - 1.
  static Dims range(int begin, int end);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* data() { return values_.data(); }
  const int64_t* data() const { return values_.data(); }
  int64_t* begin() { return data(); }
  int64_t* end() { return data() + size_; }
  const int64_t* begin() const { return data(); }
  const int64_t* end() const { return data() + size_; }
  int64_t& operator[](int64_t index) { return data()[index]; }
  int64_t operator[](int64_t index) const { return data()[index]; }
  int64_t& back() { return data()[size_ - 1]; }
  int64_t back() const { return data()[size_ - 1]; }

  void push_back(int64_t value);
  void insert(int index, int64_t value);
  void erase(int index);

  bool contains(int64_t value) const;
  /// Throws if it overflows.
  int64_t product() const;
  Dims slice(int begin, int end) const;
  Dims with(int index, int64_t value) const;
  /// Element i of the result is element `order[i]` of this.
  Dims permuted(const Dims& order) const;

  friend bool operator==(const Dims& a, const Dims& b);
  /// Concatenation.
  friend Dims operator+(Dims a, const Dims& b);

 private:
  std::array<int64_t, capacity> values_{};
  int size_ = 0;
};

using Shape = Dims;

std::string to_string(const Dims& dims);

Dims inverse_permutation(const Dims& order);
Dims row_major_strides(const Shape& shape);
Shape without_ones(const Shape& shape);
/// By NumPy's rules; throws if the shapes do not broadcast.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// Steps `index` through `shape` in row-major order; false once it has wrapped round to zero.
inline bool advance(Dims& index, const Shape& shape) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

/// The index of the element that comes at `position` in row-major order.
Dims unravel(int64_t position, const Shape& shape);

inline int64_t offset_of(const Dims& index, const Dims& strides) {
  int64_t offset = 0;
  for (int axis = 0; axis < index.size(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

}  // namespace foveal
