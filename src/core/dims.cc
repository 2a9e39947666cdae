#include "core/dims.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/arithmetic.h"

namespace foveal {
namespace {

void check_rank(int64_t rank) {
  require(rank >= 0 && rank <= Dims::capacity, "rank {} is outside the limit of {}", rank,
          Dims::capacity);
}

}  // namespace

Dims::Dims(std::span<const int64_t> values) : size_(static_cast<int>(values.size())) {
  check_rank(std::ssize(values));
  std::ranges::copy(values, begin());
}

Dims Dims::filled(int count, int64_t value) {
  check_rank(count);
  Dims result;
  result.size_ = count;
  result.values_.fill(value);
  return result;
}

Dims Dims::range(int begin, int end) {
  Dims result;
  for (int value = begin; value < end; ++value) result.push_back(value);
  return result;
}

void Dims::push_back(int64_t value) {
  check_rank(size_ + 1);
  values_[size_++] = value;
}

void Dims::insert(int index, int64_t value) {
  push_back(value);
  std::rotate(begin() + index, end() - 1, end());
}

void Dims::erase(int index) {
  std::copy(begin() + index + 1, end(), begin() + index);
  --size_;
}

bool Dims::contains(int64_t value) const { return std::find(begin(), end(), value) != end(); }

int64_t Dims::product() const {
  int64_t product = 1;
  for (const int64_t value : *this) product = checked_mul(product, value);
  return product;
}

Dims Dims::slice(int begin, int end) const {
  require(0 <= begin && begin <= end && end <= size_, "{} has too few axes", *this);
  return Dims(std::span(data() + begin, data() + end));
}

Dims Dims::with(int index, int64_t value) const {
  Dims result = *this;
  result[checked_axis(index, size_)] = value;
  return result;
}

Dims Dims::permuted(const Dims& order) const {
  Dims result = order;
  for (int64_t& element : result) element = values_[element];
  return result;
}

bool operator==(const Dims& a, const Dims& b) { return std::ranges::equal(a, b); }

Dims operator+(Dims a, const Dims& b) {
  for (const int64_t value : b) a.push_back(value);
  return a;
}

std::string to_string(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims, ", ")); }

Dims inverse_permutation(const Dims& order) {
  Dims inverse = order;
  for (int axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

Dims row_major_strides(const Shape& shape) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Shape without_ones(const Shape& shape) {
  Shape kept;
  for (const int64_t extent : shape) {
    if (extent != 1) kept.push_back(extent);
  }
  return kept;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (int axis = 0; axis < shorter.size(); ++axis) {
    int64_t& extent = result[result.size() - shorter.size() + axis];
    if (extent == 1) extent = shorter[axis];
    require(shorter[axis] == 1 || shorter[axis] == extent, "shapes {} and {} do not broadcast", a,
            b);
  }
  return result;
}

Dims unravel(int64_t position, const Shape& shape) {
  Dims index = Dims::filled(shape.size(), 0);
  for (int axis = shape.size() - 1; axis >= 0 && position > 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return index;
}

}  // namespace foveal
