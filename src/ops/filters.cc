#include "ops/filters.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/composites.h"
#include "ops/elementwise.h"
#include "ops/image.h"
#include "ops/movement.h"

namespace foveal::ops {
namespace {

/// Combines each run of `size` elements. A round joins a few shifted copies of the round before,
/// which make one pointwise step.
Value sliding(ScalarFn fn, Value x, int axis, int64_t size) {
  constexpr int64_t copies = 5;
  for (int64_t covered = 1; covered < size; covered *= copies) {
    const int64_t reach = std::min(size, covered * copies) - covered;
    const int64_t extent = x.dim(axis) - reach;
    Value joined = slice(x, axis, reach, reach + extent);
    for (int64_t shift = 0; shift < reach; shift += covered)
      joined = pointwise(fn, joined, slice(x, axis, shift, shift + extent));
    x = joined;
  }
  return x;
}

Value blurred_along(Value x, int axis, const std::vector<double>& weights) {
  const int64_t extent = x.dim(axis);
  const Reach reach = Reach::around(std::ssize(weights));
  std::vector<int64_t> indices;
  std::vector<double> table;
  for (int64_t at = 0; at < extent; ++at) {
    for (int64_t tap = at - reach.before; tap <= at + reach.after; ++tap)
      indices.push_back(padding_source(tap, extent, PadMode::reflect));
    table.insert(table.end(), weights.begin(), weights.end());
  }
  const Shape shape{extent, reach.size()};
  return resample(x, axis, Tensor::of(shape, indices), Tensor::of(shape, table));
}

Value filtered(const std::shared_ptr<const Composite>& filter, Value image) {
  if (image.size() == 0) return image;
  const Value x = with_channels(widen(image));
  return reshape(cast(call(filter, {{x}}, {x.type()}).front(), image.dtype()), image.shape());
}

void require_blur_size(double size) {
  require(size >= 1 && size <= most_blur_size, "expected a size of 1 to {}, got {}", most_blur_size,
          size);
}

/// Rounds to multiples of 1/256 from the outside in, passing each error on.
void round_for_bytes(std::vector<double>& weights) {
  const size_t middle = weights.size() / 2;
  weights[middle] = 1;
  double error = 0;
  for (size_t i = 0; i < middle; ++i) {
    const double wanted = weights[i] + error;
    weights[i] = weights[2 * middle - i] = std::nearbyint(wanted * 256) / 256;
    error = wanted - weights[i];
    weights[middle] -= 2 * weights[i];
  }
}

std::vector<double> gaussian_weights(Gaussian gaussian, DType dtype) {
  auto [size, sigma] = gaussian;
  require(size > 0 || sigma > 0, "expected a positive size or a positive sigma");
  const double wanted = std::nearbyint(sigma * (dtype == DType::u8 ? 6 : 8) + 1);
  require_blur_size(size > 0 ? static_cast<double>(size) : wanted);
  if (size == 0) size = static_cast<int64_t>(wanted) | 1;
  require(size % 2 == 1, "expected an odd size, got {}", size);

  // OpenCV's small filters.
  const std::vector<std::vector<double>> usual{{1},
                                               {1, 2, 1},
                                               {1, 4, 6, 4, 1},
                                               {2, 7, 14, 18, 14, 7, 2},
                                               {4, 13, 30, 51, 60, 51, 30, 13, 4}};
  std::vector<double> weights;
  if (sigma == 0 && size / 2 < std::ssize(usual)) {
    weights = usual[size / 2];
  } else {
    if (sigma == 0) sigma = 0.15 * static_cast<double>(size) + 0.35;
    for (int64_t at = -size / 2; at <= size / 2; ++at)
      weights.push_back(std::exp(-0.5 * std::pow(static_cast<double>(at) / sigma, 2)));
  }
  const double total = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= total;
  if (dtype == DType::u8) round_for_bytes(weights);
  return weights;
}

}  // namespace

std::vector<Value> Morphology::decompose(std::span<const Value> operands) const {
  const Value x = operands[0];
  const Value padded = foveal::pad(x, scalar_like(x, identity_of(fn, x.dtype())),
                                   {down.before, across.before, 0}, {down.after, across.after, 0});
  return {sliding(fn, sliding(fn, padded, 0, down.size()), 1, across.size())};
}

Value morphology(ScalarFn fn, Value image, Reach down, Reach across) {
  const auto within = [&](Reach reach, int axis) {
    const int64_t most = image.dim(axis) - 1;
    return Reach{std::min(reach.before, most), std::min(reach.after, most)};
  };
  return filtered(std::make_shared<Morphology>(fn, within(down, 0), within(across, 1)), image);
}

Fingerprint Blur::settings() const {
  return fingerprint_of(Tensor::of({std::ssize(down)}, down),
                        Tensor::of({std::ssize(across)}, across));
}

std::vector<Value> Blur::decompose(std::span<const Value> operands) const {
  const Value x = operands[0];
  return {from_floats(blurred_along(blurred_along(to_floats(x), 0, down), 1, across), x.dtype())};
}

Value box_blur(Value image, int64_t height, int64_t width) {
  const auto alike = [](int64_t size) {
    require_blur_size(static_cast<double>(size));
    return std::vector(size, 1 / static_cast<double>(size));
  };
  return filtered(std::make_shared<Blur>(alike(height), alike(width)), image);
}

Value gaussian_blur(Value image, Gaussian down, Gaussian across) {
  return filtered(std::make_shared<Blur>(gaussian_weights(down, image.dtype()),
                                         gaussian_weights(across, image.dtype())),
                  image);
}

}  // namespace foveal::ops
