#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "core/small_float.h"
#include "core/tensor.h"

namespace foveal {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

TEST(SmallFloat, EveryCodeSurvivesARoundTrip) {
  for (int number = 1; const auto dtype = dtype_from_number(number); ++number) {
    if (!is_float(*dtype) || info(*dtype).bits > 16) continue;
    const SmallFloat format(*dtype);
    for (uint32_t code = 0; code < 1U << info(*dtype).bits; ++code) {
      const double value = format.decode(code);
      if (std::isnan(value)) continue;
      ASSERT_EQ(format.encode(value), code) << to_string(*dtype);
    }
  }
}

TEST(Convert, RoundsWrapsAndSaturatesAsStated) {
  struct Case {
    double value;
    DType dtype;
    double expected;
  };
  for (const auto& [value, dtype, expected] : {
           Case{65519, DType::f16, 65504},
           {65520, DType::f16, infinity},
           {2049, DType::f16, 2048},
           {2051, DType::f16, 2052},
           {0x1p-25, DType::f16, 0},
           {0x1.8p-24, DType::f16, 0x1p-23},
           {257, DType::bf16, 256},
           {464, DType::f8e4m3fn, 448},
           {-100, DType::f4e2m1, -6},
           {-1.9, DType::i32, -1},
           {1e30, DType::i32, 2147483647},
           {std::nan(""), DType::i64, 0},
           {-1, DType::u8, 255},
           {9, DType::i4, -7},
           {0.5, DType::boolean, 1},
       }) {
    EXPECT_EQ(Tensor::scalar(value, dtype).to_doubles().front(), expected)
        << value << " as " << to_string(dtype);
  }
}

}  // namespace
}  // namespace foveal
