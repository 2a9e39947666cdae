// Prints the seconds that a cached call on tiny tensors takes, with its new result, for each of
// several rounds.

#include <array>
#include <chrono>
#include <cstdio>

#include "foveal/ops.hpp"

int main() try {
  constexpr int rounds = 9;
  constexpr int calls = 50000;
  std::array<float, 4> numbers{1, 2, 3, 4};
  const auto x = foveal::Value::wrap({2, 2}, numbers.data());
  if (foveal::ops::add(x, x).elements<float>().back() != 8) return 1;
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) foveal::ops::add(x, x);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::printf("%g\n", time.count() / calls);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
