// The operations of docs/back-ends.md, through the mocks of cuBLASLt and cuDNN.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>

#include "driver.h"

namespace {

using Extents = std::vector<int64_t>;

struct Ending {
  bool has_bias = false;
  bool has_residual = false;
  double low = -INFINITY;
  double high = INFINITY;
  bool is_fast = false;
};

struct Array {
  explicit Array(Extents extents, unsigned seed) : shape(std::move(extents)) {
    values.resize(std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies()));
    std::mt19937 random(seed);
    for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random);
  }

  Extents shape;
  std::vector<float> values;
};

/// An operation on random arrays, with the sums that it should make.
struct Case {
  Case(const char* name, const Extents& a, const Extents& b, const Extents& output)
      : name(name), a(a, 1), b(b, 2), bias({output.back()}, 3), residual(output, 4) {}

  void set(const char* attribute, int64_t value) {
    attributes.push_back({.name = attribute, .kind = FOVEAL_ATTRIBUTE_INTEGER, .integer = value});
  }

  const char* name;
  Array a, b, bias, residual;
  std::vector<foveal_attribute> attributes;
  std::map<std::string, Extents> lists;
  std::vector<double> sums;
};

/// `batches` of `b` is 0 for one matrix that all share.
Case matmul(int64_t batches, int64_t b_batches, int64_t m, int64_t k, int64_t n, bool transpose_a,
            bool transpose_b) {
  Extents b = transpose_b ? Extents{n, k} : Extents{k, n};
  if (b_batches > 0) b.insert(b.begin(), b_batches);
  Case test("matmul", transpose_a ? Extents{batches, k, m} : Extents{batches, m, k}, b,
            {batches, m, n});
  test.set("transpose_a", transpose_a);
  test.set("transpose_b", transpose_b);
  for (int64_t i = 0; i < batches * m * n; ++i) {
    const int64_t batch = i / n / m, row = i / n % m, column = i % n;
    double& sum = test.sums.emplace_back();
    for (int64_t j = 0; j < k; ++j) {
      sum += test.a.values[batch * m * k + (transpose_a ? j * m + row : row * k + j)] *
             test.b.values[(b_batches ? batch * k * n : 0) +
                           (transpose_b ? column * k + j : j * n + column)];
    }
  }
  return test;
}

/// Of two images of 7 by 9 pixels and 6 channels.
Case conv(const Extents& weights, const Extents& strides, const Extents& dilations,
          const Extents& pads) {
  const int64_t filters = weights[0], taps = weights[1] * weights[2] * weights[3],
                groups = 6 / weights[3];
  const int64_t height =
      (7 + pads[0] + pads[2] - (weights[1] - 1) * dilations[0] - 1) / strides[0] + 1;
  const int64_t width =
      (9 + pads[1] + pads[3] - (weights[2] - 1) * dilations[1] - 1) / strides[1] + 1;
  Case test("conv", {2, 7, 9, 6}, weights, {2, height, width, filters});
  test.set("groups", groups);
  test.lists = {{"strides", strides}, {"dilations", dilations}, {"pads", pads}};
  for (int64_t i = 0; i < 2 * height * width * filters; ++i) {
    const int64_t filter = i % filters, pixel = i / filters;
    double& sum = test.sums.emplace_back();
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t place = tap / weights[3];
      const int64_t y =
          pixel / width % height * strides[0] + place / weights[2] * dilations[0] - pads[0];
      const int64_t x = pixel % width * strides[1] + place % weights[2] * dilations[1] - pads[1];
      if (y < 0 || y >= 7 || x < 0 || x >= 9) continue;
      const int64_t channel = filter / (filters / groups) * weights[3] + tap % weights[3];
      sum += test.a.values[((pixel / width / height * 7 + y) * 9 + x) * 6 + channel] *
             test.b.values[filter * taps + tap];
    }
  }
  return test;
}

class CudaLibraries : public testing::Test {
 protected:
  void SetUp() override {
    if (!driver.absence.empty()) GTEST_SKIP() << driver.absence;
  }

  /// The largest error of three runs, the last two of them as a graph; nothing if it is declined.
  std::optional<double> error_of(Case test, const Ending& ending = {}) {
    test.set("fast", ending.is_fast);
    test.attributes.push_back(
        {.name = "low", .kind = FOVEAL_ATTRIBUTE_FLOAT, .number = ending.low});
    test.attributes.push_back(
        {.name = "high", .kind = FOVEAL_ATTRIBUTE_FLOAT, .number = ending.high});
    for (const auto& [name, list] : test.lists) {
      test.attributes.push_back({.name = name.c_str(),
                                 .kind = FOVEAL_ATTRIBUTE_INTEGERS,
                                 .integers = list.data(),
                                 .count = list.size()});
    }
    std::vector<foveal_step_array> arrays;
    std::vector<void*> buffers;
    for (const Array* array : {&test.a, &test.b, &test.bias, &test.residual, &test.residual}) {
      arrays.push_back({FOVEAL_FLOAT32, array->shape.size(), array->shape.data(), buffers.size()});
      buffers.push_back(driver.upload(array->values));
    }
    if (!ending.has_bias) arrays[2] = {};
    if (!ending.has_residual) arrays[3] = {};
    const foveal_step step{
        test.name, arrays.data(), 4, &arrays[4], 1, test.attributes.data(), test.attributes.size()};
    if (!driver.backend.supports(driver.device, &step)) return std::nullopt;

    const foveal_step steps[] = {step, step};
    void* binding = driver.bind(driver.compile({steps, 2, buffers.size(), ""}), buffers);
    double error = 0;
    for (int run = 0; run < 3; ++run) {
      driver.check(
          driver.backend.copy(driver.stream, buffers[3], 0, buffers[4], 0, 4 * test.sums.size()));
      driver.check(driver.backend.run(binding, nullptr));
      const std::vector<float> results = driver.download(buffers[4], test.sums.size());
      for (size_t i = 0; i < results.size(); ++i) {
        const double sum = test.sums[i] + (ending.has_residual ? test.residual.values[i] : 0) +
                           (ending.has_bias ? test.bias.values[i % test.bias.values.size()] : 0);
        const double difference = std::abs(results[i] - std::clamp(sum, ending.low, ending.high));
        error = std::isnan(difference) ? INFINITY : std::max(error, difference);
      }
    }
    return error;
  }

  /// In float32 nothing is rounded to the 10 bits of tensor cores, and with `fast` it is.
  void expect_right_with_every_ending(const Case& test) {
    for (int flags = 0; flags < 8; ++flags) {
      for (const auto& [low, high] :
           {std::pair(-INFINITY, INFINITY), std::pair(0.0F, INFINITY), std::pair(-0.5F, 0.75F)}) {
        SCOPED_TRACE(testing::Message() << "flags " << flags << ", from " << low);
        const Ending ending{(flags & 1) != 0, (flags & 2) != 0, low, high, (flags & 4) != 0};
        const double error = error_of(test, ending).value_or(INFINITY);
        EXPECT_LT(error, ending.is_fast ? 1e-2 : 1e-5);
        EXPECT_EQ(error > 1e-5, ending.is_fast);
      }
    }
  }

  Driver driver{"cuda"};
};

TEST_F(CudaLibraries, Multiply) {
  for (const bool transpose_b : {false, true}) {
    for (const bool transpose_a : {false, true}) {
      expect_right_with_every_ending(matmul(1, 0, 5, 7, 12, transpose_a, transpose_b));
      expect_right_with_every_ending(matmul(3, 3, 5, 7, 12, transpose_a, transpose_b));
    }
    expect_right_with_every_ending(matmul(3, 0, 5, 7, 12, false, transpose_b));
  }
}

TEST_F(CudaLibraries, TakeAPointwiseConvolutionAsAProduct) {
  const int before = mock_count("convolutions");
  expect_right_with_every_ending(conv({8, 1, 1, 6}, {1, 1}, {1, 1}, {0, 0, 0, 0}));
  EXPECT_EQ(mock_count("convolutions"), before);
}

#if __has_include(<cudnn_graph.h>)
TEST_F(CudaLibraries, Convolve) {
  expect_right_with_every_ending(conv({8, 3, 2, 6}, {1, 2}, {2, 1}, {2, 1, 2, 1}));
  expect_right_with_every_ending(conv({12, 2, 3, 2}, {2, 1}, {1, 2}, {0, 1, 0, 1}));
  expect_right_with_every_ending(conv({4, 1, 1, 6}, {2, 2}, {1, 1}, {0, 0, 0, 0}));
  expect_right_with_every_ending(conv({4, 1, 1, 3}, {1, 1}, {1, 1}, {0, 0, 0, 0}));
}
#endif

TEST_F(CudaLibraries, DeclineWhatTheyCannotDo) {
  EXPECT_FALSE(error_of(matmul(3, 0, 5, 7, 12, true, false)));
  EXPECT_FALSE(error_of(matmul(1, 0, 5, 7, 11, false, false), {.high = 1}));
  EXPECT_FALSE(error_of(conv({8, 2, 2, 6}, {1, 1}, {1, 1}, {0, 0, 1, 1})));
  // An answer is remembered, so each fault gets other shapes.
  for (int64_t columns = 16; const char* fault : {"no algorithm", "launch"}) {
    const MockFault faulty(fault);
    EXPECT_FALSE(error_of(matmul(1, 0, 2, 3, columns, false, false), {.has_bias = true})) << fault;
    EXPECT_FALSE(error_of(conv({columns, 3, 3, 6}, {1, 1}, {1, 1}, {1, 1, 1, 1}))) << fault;
    columns += 4;
  }
}

TEST_F(CudaLibraries, UseTheirOwnReluOnlyIfItKeepsNaN) {
  for (int64_t rows = 2; const auto& [fault, needs_pass] :
                         {std::pair("", false), std::pair("ReLU drops NaN", true)}) {
    const MockFault faulty(fault);
    const int before = mock_count("kernel launches");
    EXPECT_LT(error_of(matmul(1, 0, rows++, 9, 8, false, false), {.low = 0}).value_or(1), 1e-5);
    EXPECT_EQ(mock_count("kernel launches") > before, needs_pass);
  }
}

}  // namespace
