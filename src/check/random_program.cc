#include "check/random_program.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/device.h"
#include "core/memory.h"
#include "ir/evaluate.h"
#include "ops/preprocess.h"
#include "passes/rewriter.h"

namespace foveal {
namespace {

template <size_t count>
const char* any_text(RandomProgram& random, const std::array<const char*, count>& texts) {
  return texts[random.between(0, count - 1)];
}

void choose_image_settings(RandomProgram& random, ops::ImageSize source,
                           ops::PreprocessOptions& options) {
  const auto number = [&](int64_t low, int64_t high) {
    return static_cast<double>(random.between(low, high));
  };
  options.fit = any_text(random, std::array{"stretch", "crop", "letterbox"});
  options.border = any_text(random, std::array{"constant", "edge", "mirror"});
  options.rotate = {90 * number(0, 3)};
  options.flip = {number(0, 1)};
  options.pad = {number(0, 1), number(0, 1), number(0, 2), 0};
  options.fill = {number(0, 255)};
  options.crop = {};
  if (random.coin()) return;
  const double left = number(-3, source[1] / 2 - 1) + 0.25;
  const double top = number(-3, source[0] / 2 - 1);
  options.crop = {left, top, left + number(4, source[1] + 4), top + number(4, source[0] + 4)};
}

double root_mean_square(const std::vector<double>& values) {
  double squares = 0;
  for (const double value : values) squares += std::isfinite(value) ? value * value : 0;
  return std::sqrt(squares / static_cast<double>(values.size()));
}

}  // namespace

int64_t RandomProgram::between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random_() % (high - low + 1));
}

int64_t RandomProgram::one_of(std::initializer_list<int64_t> choices) {
  return choices.begin()[between(0, std::ssize(choices) - 1)];
}

Tensor RandomProgram::noise(const Shape& shape, DType dtype, double scale) {
  const Tensor tensor(Type{DType::f32, shape});
  const double reach = is_float(dtype) ? scale * std::sqrt(3.0) : 100;
  float* data = tensor.elements<float>().data();
  auto state = static_cast<uint32_t>(random_());
  for (int64_t i = 0, size = tensor.size(); i < size; ++i) {
    state = state * 747796405U + 2891336453U;
    data[i] = static_cast<float>(reach * 0x1p-31 *
                                 static_cast<int32_t>((state ^ state >> 15) * 277803737U));
  }
  return tensor.converted(dtype);
}

Tensor RandomProgram::integers(const Shape& shape, DType dtype, int64_t low, int64_t high) {
  std::vector<int64_t> numbers(shape.product());
  for (int64_t& number : numbers) number = between(low, high);
  return Tensor::of(shape, numbers).converted(dtype);
}

Value RandomProgram::input(const Tensor& tensor) {
  inputs_.push_back(tensor);
  return program_.input(tensor.type());
}

Value RandomProgram::weights(const Shape& shape) {
  const int64_t depth = shape.product() / shape.back();
  return constant(noise(shape, DType::f32, 1 / std::sqrt(static_cast<double>(depth))));
}

Value RandomProgram::frames(int64_t height, int64_t width) {
  const ops::ImageSize result{height, width};
  const ops::PixelLayout& pixels =
      ops::pixel_layouts[between(0, std::ssize(ops::pixel_layouts) - 1)];
  const ops::ImageSize source{between(1, 24), between(1, one_of({4, 90, 900}))};
  ops::PreprocessOptions options{
      .format = std::string(pixels.name),
      .interpolation = any_text(*this, std::array{"bilinear", "area", "antialias", "bicubic"}),
      .to = any_text(*this, std::array{"rgb", "bgr", "grey"}),
      .size = {static_cast<double>(result[0]), static_cast<double>(result[1])}};
  std::vector<Value> planes;
  for (const ops::PlaneLayout& plane : std::span(pixels.planes).first(pixels.plane_count)) {
    const int64_t bytes = plane.row_bytes(source[1]);
    const Shape padded{plane.rows(source[0]), bytes + between(0, 3)};
    planes.push_back(slice(input(integers(padded, DType::u8, 0, 255)), 1, 0, bytes));
  }
  std::vector<ops::ImageRecipe> recipes(between(1, 2));
  for (ops::ImageRecipe& recipe : recipes) {
    choose_image_settings(*this, source, options);
    recipe = ops::recipe_for(options, source);
  }
  const Type table{DType::f32, {std::ssize(recipes), ops::recipe_floats}};
  return ops::preprocess(planes, input(Tensor::copy_of(table, recipes.data())),
                         ops::frame_shape(options, source, result, recipes), options);
}

std::unique_ptr<Plan> RandomProgram::compile(Backend& backend, const std::vector<Value>& outputs) {
  program_.set_outputs(outputs);
  std::unique_ptr<Plan> plan =
      backend.compile(extract(program_, program_.inputs(), program_.outputs()));
  plan->prepare();
  return plan;
}

std::vector<Tensor> RandomProgram::run_plan(const Plan& plan, const Device* device,
                                            Profile* profile) const {
  // Memory starts as NaN, which shows any read of what was never written.
  const auto workspace = allocate(plan.workspace_bytes());
  std::memset(workspace.get(), 0xff, plan.workspace_bytes());
  std::vector<Tensor> inputs;
  for (const Tensor& tensor : inputs_) inputs.push_back(moved_to(device, tensor));
  std::vector<Tensor> results;
  for (const Id id : program_.outputs()) {
    const Tensor result(program_[id].type);
    std::memset(result.data(), 0xff, result.bytes());
    results.push_back(moved_to(device, result));
  }
  plan.run_anywhere(inputs, results, workspace.get(), profile);
  for (Tensor& result : results) result = on_host(result);
  return results;
}

std::vector<Tensor> RandomProgram::evaluated() const { return evaluate(program_, inputs_); }

std::optional<std::string> first_difference(const Tensor& actual, const Tensor& expected,
                                            double tolerance, std::optional<double> floor) {
  const auto difference = [&](size_t index, auto got, auto wanted) {
    return fmt::format("element {} of {} is {}, not {}",
                       unravel(static_cast<int64_t>(index), actual.shape()), actual.type(), got,
                       wanted);
  };
  if (is_integer(expected.dtype()) && tolerance == 0) {
    // A double cannot hold them all.
    const std::vector<int64_t> got = actual.to_ints();
    const std::vector<int64_t> wanted = expected.to_ints();
    const auto [at, other] = std::ranges::mismatch(got, wanted);
    if (at == got.end()) return std::nullopt;
    return difference(at - got.begin(), *at, *other);
  }
  const std::vector<double> got = actual.to_doubles();
  const std::vector<double> wanted = expected.to_doubles();
  const double size = floor ? *floor : root_mean_square(wanted);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    const bool is_close = std::abs(got[i] - wanted[i]) <= tolerance * (size + std::abs(wanted[i]));
    if (!std::isfinite(wanted[i]) || !is_close) return difference(i, got[i], wanted[i]);
  }
  return std::nullopt;
}

}  // namespace foveal
