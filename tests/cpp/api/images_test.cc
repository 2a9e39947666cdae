#include "foveal/images.hpp"

#include <gtest/gtest.h>

#include <array>

#include "foveal/builder.hpp"
#include "tiny_model.h"

namespace foveal::test {
namespace {

TEST(Frames, TakeAStrideForEachPlaneAndACropForEachImage) {
  const std::array<uint8_t, 12> y{16, 235, 81, 81, 170, 170, 170, 170, 235, 16, 81, 81};
  const std::array<uint8_t, 4> uv{128, 128, 90, 240};
  const Model preprocess = Model::preprocess(
      {.format = "nv12", .height = 1, .width = 1, .layout = "nhwc", .dtype = FOVEAL_UINT8});
  PreprocessOptions white{.crop = {0, 1, 1, 2}};
  PreprocessOptions red{.crop = {2, 0, 4, 2}};
  std::array<Frame, 2> frames{};
  frames.fill({2, 4, {{y.data(), 8}, {uv.data(), 6}}, sized(white)});
  frames[1].options = sized(red);

  const auto batch = preprocess.run({wrap_frames(preprocess, frames)});
  EXPECT_EQ(elements_of<uint8_t>(batch[0]), (std::vector<uint8_t>{255, 255, 255, 254, 0, 0}));
  std::array<float, 4> box{0, 0, 0.5, 1};
  map_boxes(preprocess, frames[1], box);
  EXPECT_EQ(box, (std::array<float, 4>{2, 0, 3, 2}));
}

TEST(Frames, FieldsReplaceWhatTheJsonSets) {
  const Model preprocess = Model::preprocess({.fit = "crop", .json = R"({"fit": "x", "size": 2})"});
  EXPECT_EQ(preprocess_json(preprocess), R"({"version":1,"size":2,"fit":"crop"})");
}

TEST(Frames, OtherSequencesAreRefused) {
  const Value bytes = Value::zeros(FOVEAL_UINT8, {3});
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "expected frames", [&] {
    Model::preprocess({}).run(
        {Value::sequence_of({bytes.shared(), bytes.shared(), bytes.shared()})});
  }));
}

TEST(Builder, CompilesWithPreprocessing) {
  Builder builder;
  builder.output("y", -builder.input("x", FOVEAL_FLOAT32, {1, 3, 1, 1}));
  builder.finish();
  PreprocessOptions options{.format = "bgr"};
  const Model model = builder.compile({.preprocess = sized(options)});
  const std::array<uint8_t, 3> pixel{1, 2, 3};
  EXPECT_EQ(elements_of<float>(model.run({Value::copy({1, 1, 3}, pixel.data())}).front()),
            (std::vector<float>{-3, -2, -1}));
}

}  // namespace
}  // namespace foveal::test
