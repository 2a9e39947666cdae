#include "foveal/quantize.hpp"

#include <unistd.h>

#include <filesystem>

#include "tiny_model.h"

namespace foveal::test {
namespace {

class Quantize : public testing::Test {
 protected:
  void SetUp() override { write_file(source_, dense_layer().bytes()); }
  void TearDown() override {
    std::filesystem::remove(source_);
    std::filesystem::remove(target_);
  }

  const std::string source_ = testing::TempDir() + "dense-" + std::to_string(getpid());
  const std::string target_ = source_ + ".int8";
};

TEST_F(Quantize, WritesAModelThatIsCloseToTheOriginal) {
  const auto read = [](size_t feed) {
    std::vector<Value> inputs;
    inputs.push_back(floats({1, 2}, {static_cast<float>(feed), 3}));
    return inputs;
  };
  const std::string report = quantize(source_, target_, {4, read}, {.ranges = "min-max"});
  EXPECT_NE(report.find("\"quantized\":true"), std::string::npos);
  const std::vector<float> y = elements_of<float>(Model::load(target_).run(read(0)).front());
  EXPECT_NEAR(y[0], 19, 0.1);
  EXPECT_NEAR(y[1], 2, 0.1);
}

TEST_F(Quantize, StopsWhenAskedAndWritesNothing) {
  const foveal_calibration refusing{1, [](void*, size_t, foveal_value**, size_t) { return false; }};
  char* report = nullptr;
  EXPECT_EQ(foveal_quantize(source_.c_str(), target_.c_str(), &refusing, nullptr, &report),
            FOVEAL_CANCELLED);
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "is empty", [&] { quantize(source_, target_); }));
  EXPECT_FALSE(std::filesystem::exists(target_));
}

}  // namespace
}  // namespace foveal::test
