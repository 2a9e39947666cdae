#include "dice.h"

#include <cmath>
#include <cstring>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace foveal::fuzz {

int64_t Dice::integer(int64_t old) {
  const auto near = [this](uint64_t centre) { return static_cast<int64_t>(centre + below(3) - 1); };
  switch (below(6)) {
    case 0: return near(old);
    case 1: return among({0, 0, 1, -1});
    case 2: return static_cast<int64_t>(below(20)) - 6;
    case 3: return extent();
    default:
      const uint64_t edge = uint64_t{1} << among({7, 8, 15, 16, 30, 31, 31, 32, 33, 62, 63, 63});
      return near(one_in(3) ? -edge : edge);
  }
}

double Dice::number(double old) {
  if (one_in(3)) return static_cast<double>(integer());
  const double size = among<double>(
      {0, old, old * 2, 0.5, 1e-45, 1e-30, 1e-9, 1e19, 3e38, 1e300, HUGE_VAL, std::nan("")});
  return one_in(3) ? -size : size;
}

int64_t Dice::extent() {
  return static_cast<int64_t>(one_in(3) ? (8 << below(4)) + below(3) - 1 : below(7));
}

void Dice::spoil(char* place, size_t bytes, bool is_float) {
  const auto change = [&]<class T>(T value, auto changed) {
    std::memcpy(&value, place, bytes);
    value = static_cast<T>((this->*changed)(value));
    std::memcpy(place, &value, bytes);
  };
  if (is_float && bytes == sizeof(float)) return change(0.0F, &Dice::number);
  if (is_float && bytes == sizeof(double)) return change(0.0, &Dice::number);
  change(int64_t{0}, &Dice::integer);
}

void mutate_bytes(std::string& bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

}  // namespace foveal::fuzz
