#include <unistd.h>

#include <array>
#include <filesystem>

#include "tiny_model.h"

namespace foveal::test {
namespace {

using Floats = std::vector<float>;

/// A file of this test's own, which is removed afterwards.
class Files : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  const std::string path = testing::TempDir() + "foveal-" + std::to_string(getpid()) + ".npy";
};

TEST(Value, CopiesThroughStrides) {
  const std::array<float, 6> numbers{0, 1, 2, 3, 4, 5};
  const std::array<int64_t, 2> transposed{4, 12};
  const std::array<int64_t, 2> mirrored{12, -4};
  EXPECT_EQ(elements_of<float>(Value::copy({3, 2}, numbers.data(), transposed.data())),
            (Floats{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(elements_of<float>(Value::copy({2, 3}, &numbers[2], mirrored.data())),
            (Floats{2, 1, 0, 5, 4, 3}));
}

TEST(Value, RefusesImpossibleTypes) {
  const auto refused = [](std::string_view words, foveal_dtype dtype, List<int64_t> shape) {
    return fails(FOVEAL_INVALID_ARGUMENT, words, [&] { Value::zeros(dtype, shape); });
  };
  EXPECT_TRUE(refused("no element type 99", 99, {1}));
  EXPECT_TRUE(refused("negative", FOVEAL_FLOAT32, {-1}));
  EXPECT_TRUE(refused("limit", FOVEAL_FLOAT32, {INT64_MAX, 2}));
  EXPECT_TRUE(refused("rank", FOVEAL_FLOAT32, std::vector<int64_t>(100, 1)));
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "int32", [] { floats({}, {1}).elements<int32_t>(); }));
}

TEST_F(Files, NpyKeepsNumbersAndStrings) {
  write_npy(path, floats({2, 1}, {1.5, -2}).converted(FOVEAL_BFLOAT16));
  EXPECT_EQ(elements_of<float>(read_npy(path)), (Floats{1.5, -2}));
  write_npy(path, Value::of_strings({2}, {"", "größe"}));
  EXPECT_EQ(read_npy(path).string(1), "größe");
}

TEST_F(Files, NpyCutOffAnywhereIsRefused) {
  using namespace std::string_literals;
  const std::string file =
      "\x93NUMPY\1\0\x34\0{'descr':'>i2','fortran_order':True,'shape':(2,1,)}\n\1\2\3\4"s;
  for (size_t size = 0; size < file.size(); size += 3) {
    write_file(path, file.substr(0, size));
    EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, path, [&] { read_npy(path); })) << size;
  }
  write_file(path, file);
  EXPECT_EQ(elements_of<int16_t>(read_npy(path)), (std::vector<int16_t>{0x102, 0x304}));
}

TEST_F(Files, AnyByteButZeroIsTrueInNpy) {
  using namespace std::string_literals;
  write_file(path, "\x93NUMPY\1\0\x33\0{'descr':'|b1','fortran_order':False,'shape':(2,)}\n\2\0"s);
  EXPECT_EQ(std::string_view(static_cast<char*>(read_npy(path).data()), 2), "\1\0"s);
}

TEST(Image, DamagedFilesAreErrors) {
  for (const std::string_view start : {"\xff\xd8\xff\xdb and no more", "\x89PNG\r\n\x1a\n cut"}) {
    EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "cannot decode",
                      [&] { read_image(std::as_bytes(std::span(start))); }));
  }
}

TEST(Image, PreprocessingCropsSwapsAndScales) {
  const std::array<uint8_t, 9> row{0, 0, 0, 10, 20, 30, 0, 0, 0};
  const double two = 2;
  const Model preprocess = Model::preprocess(
      {.format = "bgr", .height = 1, .width = 1, .fit = "crop", .std = &two, .std_count = 1});
  const auto batch = preprocess.run({Value::copy({1, 3, 3}, row.data())});
  EXPECT_EQ(shape_of(batch[0]), (std::vector<int64_t>{1, 3, 1, 1}));
  EXPECT_EQ(elements_of<float>(batch[0]), (Floats{15, 10, 5}));
}

}  // namespace
}  // namespace foveal::test
