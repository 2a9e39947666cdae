#include <gtest/gtest.h>

#include "ops/movement.h"
#include "ops/preprocess.h"
#include "trial.h"

namespace foveal {
namespace {

template <size_t count>
const char* any_text(Trial& trial, const std::array<const char*, count>& texts) {
  return texts[trial.between(0, count - 1)];
}

void choose_image_settings(Trial& trial, ops::ImageSize source, ops::PreprocessOptions& options) {
  const auto number = [&](int64_t low, int64_t high) {
    return static_cast<double>(trial.between(low, high));
  };
  options.fit = any_text(trial, std::array{"stretch", "crop", "letterbox"});
  options.border = any_text(trial, std::array{"constant", "edge", "mirror"});
  options.rotate = {90 * number(0, 3)};
  options.flip = {number(0, 1)};
  options.pad = {number(0, 1), number(0, 1), number(0, 2), 0};
  options.fill = {number(0, 255)};
  options.crop = {};
  if (trial.coin()) return;
  const double left = number(-3, source[1] / 2 - 1) + 0.25;
  const double top = number(-3, source[0] / 2 - 1);
  options.crop = {left, top, left + number(4, source[1] + 4), top + number(4, source[0] + 4)};
}

Value random_frames(Trial& trial, ops::ImageSize result) {
  const ops::PixelLayout& pixels =
      ops::pixel_layouts[trial.between(0, std::ssize(ops::pixel_layouts) - 1)];
  const ops::ImageSize source{trial.between(1, 24), trial.between(1, trial.one_of({4, 90, 900}))};
  ops::PreprocessOptions options{
      .format = std::string(pixels.name),
      .interpolation = any_text(trial, std::array{"bilinear", "area", "antialias", "bicubic"}),
      .to = any_text(trial, std::array{"rgb", "bgr", "grey"}),
      .size = {static_cast<double>(result[0]), static_cast<double>(result[1])}};
  std::vector<Value> planes;
  for (const ops::PlaneLayout& plane : std::span(pixels.planes).first(pixels.plane_count)) {
    const int64_t bytes = plane.row_bytes(source[1]);
    const Shape padded{plane.rows(source[0]), bytes + trial.between(0, 3)};
    const Tensor noise({DType::u8, padded});
    for (uint8_t& byte : noise.elements<uint8_t>()) byte = trial.between(0, 255);
    planes.push_back(slice(trial.input(noise), 1, 0, bytes));
  }
  std::vector<ops::ImageRecipe> recipes(trial.between(1, 2));
  for (ops::ImageRecipe& recipe : recipes) {
    choose_image_settings(trial, source, options);
    recipe = ops::recipe_for(options, source);
  }
  const Type table{DType::f32, {std::ssize(recipes), ops::recipe_floats}};
  return ops::preprocess(planes, trial.input(Tensor::copy_of(table, recipes.data())),
                         ops::frame_shape(options, source, result, recipes), options);
}

TEST(CpuPreprocess, AgreesWithItsDecomposition) {
  const std::string kernels = check_trials(
      120,
      [](Trial& trial) -> std::vector<Value> {
        const Value batch = random_frames(trial, {trial.between(3, 20), trial.between(3, 40)});
        return {trial.coin() ? batch : ops::channels_first(batch)};
      },
      5e-4);
  EXPECT_NE(kernels.find("preprocess"), std::string::npos);
}

}  // namespace
}  // namespace foveal
