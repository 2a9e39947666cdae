#include "ops/preprocess.h"

#include "ops/color_conversion.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// The bytes of a pixel, as the last axis of an array has them; 0 for planes, which lack that axis.
int64_t last_axis_of(const PixelLayout& pixels) {
  return pixels.plane_count > 1 ? 0 : pixels.planes[0].cell_bytes / pixels.planes[0].block_width;
}

/// How many rows of an array the planes fill, for every two of the image.
int64_t rows_for_two(const PixelLayout& pixels) {
  int64_t bytes = 0;
  for (const PlaneLayout& plane : std::span(pixels.planes).first(pixels.plane_count)) {
    bytes += plane.rows(2) * plane.row_bytes(2);
  }
  return bytes / 2;
}

Value sample_frame(std::span<const Value> planes, Value recipes, const FrameShape& shape,
                   ImageSize taps, SampleFrame::Turning turning, const PreprocessOptions& options) {
  const PixelLayout& pixels = options.pixels();
  const auto [height, width] = shape.source;
  require(recipes.rank() == 2 && recipes.dim(1) == recipe_floats && recipes.dtype() == DType::f32 &&
              std::ssize(planes) == pixels.plane_count &&
              std::min({height, width, shape.result[0], shape.result[1], shape.taps}) > 0 &&
              std::max(height, width) <= longest_image_side,
          "the frames are malformed");
  std::vector<Value> operands{recipes};
  for (const Value plane : planes) {
    const PlaneLayout& layout = pixels.planes[operands.size() - 1];
    const Type expected{DType::u8, {layout.rows(height), layout.row_bytes(width)}};
    require(plane.type() == expected, "expected a plane of {}, got {}", expected, plane.type());
    operands.push_back(plane);
  }
  const DType dtype = options.result_dtype();
  const SampleFrame::Settings settings{
      .pixels = &pixels,
      .filter = options.filter(),
      .channels = options.channels(),
      .dtype = dtype == DType::u8 || dtype == DType::i8 ? dtype : DType::f32,
      .source = shape.source,
      .result = shape.result,
      .taps = {std::min(taps[0], height), std::min(taps[1], width)},
      .turning = turning};
  const Type type{settings.dtype,
                  {recipes.dim(0), shape.result[0], shape.result[1], settings.channels}};
  type.check();
  const Value batch = call(std::make_shared<SampleFrame>(settings), operands, {type}).front();
  return batch.dtype() == dtype ? batch : from_floats(batch, dtype);
}

Value preprocess_one(Value image, const PreprocessOptions& options) {
  const PixelLayout& pixels = options.pixels();
  const ImageSize source = image_size(pixels, image.shape());
  std::vector<Value> planes = split_planes(image, pixels, {source[0], source[1]});
  for (Value& plane : planes) plane = flatten(plane, 1);
  const ImageRecipe recipe = recipe_for(options, source);
  const ImageSize taps{FilterShape{options.filter(), recipe.down.step}.taps(),
                       FilterShape{options.filter(), recipe.across.step}.taps()};
  return sample_frame(
      planes, image.program().constant(Tensor::copy_of({DType::f32, {1, recipe_floats}}, &recipe)),
      {source, result_size(options, source), std::ranges::max(taps)}, taps,
      recipe.is_turned != 0 ? SampleFrame::Turning::all : SampleFrame::Turning::none, options);
}

}  // namespace

Fingerprint SampleFrame::settings() const {
  return fingerprint_of(given.pixels->name, given.filter, given.channels, given.dtype,
                        given.source[0], given.source[1], given.result[0], given.result[1],
                        given.taps[0], given.taps[1], given.turning);
}

FrameShape frame_shape(const PreprocessOptions& options, ImageSize source, ImageSize result,
                       std::span<const ImageRecipe> recipes) {
  const PixelFilter filter = options.filter();
  const float whole_frame =
      static_cast<float>(std::ranges::max(source)) / static_cast<float>(std::ranges::min(result));
  int64_t taps = FilterShape{filter, 2 * whole_frame}.taps();
  for (const ImageRecipe& recipe : recipes) {
    for (const float step : {recipe.down.step, recipe.across.step}) {
      while (taps < FilterShape{filter, step}.taps()) taps *= 2;
    }
  }
  return {source, result, taps};
}

ImageSize image_size(const PixelLayout& pixels, const Shape& shape) {
  const int64_t last = last_axis_of(pixels);
  if (last > 0) {
    const bool fits = shape.size() == 3 ? shape[2] == last : shape.size() == 2 && last == 1;
    const int block = pixels.planes[0].block_width;
    require(fits && shape.product() > 0 && shape[1] % block == 0,
            "expected {} as [height, width, {}]{}, got {}", pixels.name, last,
            block > 1 ? " with an even width" : "", shape);
    return {shape[0], shape[1]};
  }
  const int64_t rows = rows_for_two(pixels);
  require(shape.size() == 2 && shape.product() > 0 && 2 * shape[0] % rows == 0 && shape[1] % 2 == 0,
          "expected {} as [height * {}, width] with even sides, got {}; give others as a frame",
          pixels.name, rows % 2 == 0 ? fmt::format("{}", rows / 2) : fmt::format("{} / 2", rows),
          shape);
  return {2 * shape[0] / rows, shape[1]};
}

Value preprocess(Value images, const PreprocessOptions& options) {
  require(images.dtype() == DType::u8, "expected an image of uint8, got {}", images.type());
  const int image_rank = last_axis_of(options.pixels()) > 0 ? 3 : 2;
  // Colour where planes were expected must not pass for a batch of slivers.
  const bool is_batch = images.rank() == image_rank + 1 && images.size() > 0 &&
                        (image_rank == 3 || images.dim(-1) > 4);
  if (!is_batch) return preprocess_one(images, options);
  std::vector<Value> results = unstack(images, 0);
  for (Value& image : results) image = preprocess_one(image, options);
  return concat(results, 0);
}

Value preprocess(std::span<const Value> planes, Value recipes, const FrameShape& shape,
                 const PreprocessOptions& options) {
  return sample_frame(planes, recipes, shape, {shape.taps, shape.taps},
                      SampleFrame::Turning::by_recipe, options);
}

}  // namespace foveal::ops
