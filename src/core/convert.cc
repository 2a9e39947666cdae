#include "core/convert.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/small_float.h"

namespace foveal {
namespace {

template <class To, class From>
To convert_number(From value) {
  if constexpr (std::is_integral_v<From> || std::is_floating_point_v<To>) {
    return static_cast<To>(value);
  } else if constexpr (sizeof(To) < sizeof(int32_t)) {
    return static_cast<To>(convert_number<int32_t>(value));
  } else {
    using Range = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Range::min())) return Range::min();
    return value >= static_cast<From>(Range::max()) ? Range::max() : static_cast<To>(value);
  }
}

template <class From, class To, class Function>
void transform(const void* source, void* target, int64_t count, Function function) {
  const auto* from = static_cast<const From*>(source);
  std::transform(from, from + count, static_cast<To*>(target), function);
}

void convert_native(DType from, const void* source, DType to, void* target, int64_t count) {
  visit_native(from, [&]<class From>(From) {
    if (to == DType::boolean) {
      transform<From, uint8_t>(source, target, count, [](From x) { return x != 0; });
      return;
    }
    visit_native(to, [&]<class To>(To) {
      transform<From, To>(source, target, count, [](From x) { return convert_number<To>(x); });
    });
  });
}

bool is_native(DType dtype) { return info(dtype).compute == dtype; }

void widen(DType from, const void* source, double* target, int64_t count) {
  if (is_native(from)) {
    convert_native(from, source, DType::f64, target, count);
  } else if (is_float(from)) {
    const auto decode = [format = SmallFloat(from)](uint32_t code) { return format.decode(code); };
    if (size_of(from) == 2) {
      transform<uint16_t, double>(source, target, count, decode);
    } else {
      transform<uint8_t, double>(source, target, count, decode);
    }
  } else {
    const int mask = (1 << info(from).bits) - 1;
    const int sign = is_signed_int(from) ? (mask + 1) / 2 : 0;
    transform<uint8_t, double>(source, target, count,
                               [=](int code) { return ((code & mask) ^ sign) - sign; });
  }
}

void narrow(const double* source, DType to, void* target, int64_t count) {
  if (is_native(to)) {
    convert_native(DType::f64, source, to, target, count);
  } else if (is_float(to)) {
    const auto encode = [format = SmallFloat(to)](double value) { return format.encode(value); };
    if (size_of(to) == 2) {
      transform<double, uint16_t>(source, target, count, encode);
    } else {
      transform<double, uint8_t>(source, target, count, encode);
    }
  } else {
    const int mask = (1 << info(to).bits) - 1;
    transform<double, uint8_t>(source, target, count,
                               [=](double value) { return convert_number<int64_t>(value) & mask; });
  }
}

}  // namespace

void convert(DType from, const void* source, DType to, void* target, int64_t count) {
  if (is_native(from) && is_native(to)) {
    convert_native(from, source, to, target, count);
    return;
  }
  // Float64 holds every value of the narrow types, so going through it rounds only once.
  constexpr int64_t block = 256;
  std::array<double, block> wide{};
  for (int64_t done = 0; done < count; done += block) {
    const int64_t length = std::min(block, count - done);
    widen(from, static_cast<const char*>(source) + done * size_of(from), wide.data(), length);
    narrow(wide.data(), to, static_cast<char*>(target) + done * size_of(to), length);
  }
}

}  // namespace foveal
