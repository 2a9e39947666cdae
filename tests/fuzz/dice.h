#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

namespace foveal::fuzz {

/// Seeded choices, with a taste for the numbers that break arithmetic.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  /// From 0 to `count - 1`; 0 if there is no choice.
  size_t below(size_t count) { return count == 0 ? 0 : engine_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class Range>
  auto& among(Range& items) {
    return items[below(items.size())];
  }
  template <class T>
  T among(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }

  /// Near `old`, small, or at the edge of an integer type.
  int64_t integer(int64_t old = 0);
  double number(double old = 0);
  /// An extent that a tensor can really have: 0, or around a multiple of a vector's lanes.
  int64_t extent();
  /// Gives a hostile value to the little-endian element at `place`.
  void spoil(char* place, size_t bytes, bool is_float);

 private:
  std::mt19937_64 engine_;
};

/// libFuzzer's own mutations, which know no structure.
void mutate_bytes(std::string& bytes);

}  // namespace foveal::fuzz
