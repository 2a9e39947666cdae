#include "ops/detection.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/stop_signal.h"
#include "ops/arithmetic.h"
#include "ops/boxes.h"
#include "ops/checks.h"
#include "ops/movement.h"

namespace foveal::ops {

void SuppressBoxes::operator()(std::span<const Tensor> operands,
                               std::span<const Tensor> results) const {
  const Shape& shape = operands[1].shape();
  const int64_t most = operands[2].elements<int64_t>()[0];
  const float iou_threshold = operands[3].elements<float>()[0];
  const float score_threshold = operands[4].elements<float>()[0];
  require(iou_threshold >= 0 && iou_threshold <= 1, "expected an IoU threshold from 0 to 1, got {}",
          iou_threshold);
  const std::span<int64_t> rows = results[0].elements<int64_t>();
  auto row = rows.begin();
  for (int64_t list = 0; list < shape[0] * shape[1]; ++list) {
    const Box* boxes =
        reinterpret_cast<const Box*>(operands[0].data()) + list / shape[1] * shape[2];
    const auto scores = operands[1].elements<const float>().subspan(list * shape[2], shape[2]);
    for (const int64_t box : kept_boxes(boxes, scores, {most, iou_threshold, score_threshold})) {
      for (const int64_t index : {list / shape[1], list % shape[1], box}) *row++ = index;
    }
  }
  std::fill(row, rows.end(), 0);
  results[1].elements<int64_t>()[0] = (row - rows.begin()) / 3;
}

namespace {

struct WeightedPixel {
  int64_t pixel;
  double weight;
};

/// Bin `index` of the `count` between `low` and `high`, on an axis of `extent` pixels.
struct BinSide {
  float low, high;
  int64_t index, count, extent;
};
/// The pixels that a bin reads along one axis.
using TapsOf = std::function<std::vector<WeightedPixel>(const BinSide&)>;

template <class T>
void pool_bin(const T* image, int64_t width, std::span<const WeightedPixel> rows,
              std::span<const WeightedPixel> columns, bool takes_maximum, std::span<T> bin) {
  const bool is_empty = rows.empty() || columns.empty();
  std::ranges::fill(bin, takes_maximum && !is_empty ? -std::numeric_limits<T>::infinity() : 0);
  for (const WeightedPixel& row : rows) {
    check_stop();  // One bin may have billions of points.
    for (const WeightedPixel& column : columns) {
      const T* pixel = image + (row.pixel * width + column.pixel) * bin.size();
      const auto weight = static_cast<T>(row.weight * column.weight);
      for (size_t c = 0; c < bin.size(); ++c) {
        bin[c] = takes_maximum ? std::max(bin[c], weight * pixel[c]) : bin[c] + weight * pixel[c];
      }
    }
  }
}

/// Takes [N, H, W, C], the scaled regions and their images; gives [R, height, width, C].
template <class T>
void pool_regions(std::span<const Tensor> operands, const Tensor& y, const TapsOf& taps_of,
                  bool takes_maximum) {
  const Shape& shape = operands[0].shape();
  const int64_t height = y.shape()[1], width = y.shape()[2];
  T* bin = y.elements<T>().data();
  const float* region = operands[1].elements<float>().data();
  std::vector<std::vector<WeightedPixel>> columns(width);
  for (const int64_t index : operands[2].elements<int64_t>()) {
    require(index >= 0 && index < shape[0], "a region is in image {} of {}", index, shape[0]);
    require(std::isfinite(region[2] - region[0]) && std::isfinite(region[3] - region[1]),
            "a region is not finite");
    const T* image = operands[0].elements<T>().data() + index * shape[1] * shape[2] * shape[3];
    for (int64_t j = 0; j < width; ++j)
      columns[j] = taps_of({region[0], region[2], j, width, shape[2]});
    for (int64_t i = 0; i < height; ++i) {
      const std::vector<WeightedPixel> rows = taps_of({region[1], region[3], i, height, shape[1]});
      for (int64_t j = 0; j < width; ++j, bin += shape[3]) {
        pool_bin(image, shape[2], rows, columns[j], takes_maximum, std::span(bin, shape[3]));
      }
    }
    region += 4;
  }
}

Value pooled(Value x, Value regions, Value images, const RegionBins& bins, const TapsOf& taps_of,
             bool takes_maximum) {
  require_rank(x, "the input", 4);
  require_shape(regions, "the regions", {images.size(), 4});
  require(is_float(x.dtype()) && x.dim(2) > 0 && x.dim(3) > 0, "expected images of floats, got {}",
          x.type());
  require(bins.height > 0 && bins.width > 0, "expected a positive number of bins, got {} by {}",
          bins.height, bins.width);
  const DType wide = info(x.dtype()).compute;
  const auto run = [=](std::span<const Tensor> operands, std::span<const Tensor> results) {
    (wide == DType::f64 ? pool_regions<double> : pool_regions<float>)(operands, results[0], taps_of,
                                                                      takes_maximum);
  };
  const std::vector<Value> operands{cast(channels_last(x), wide),
                                    cast(regions, DType::f32) * bins.scale,
                                    cast(images, DType::i64)};
  const Type type{wide, {images.size(), bins.height, bins.width, x.dim(1)}};
  return cast(channels_first(host(x.program(), "pool regions", run, operands, {type}).front()),
              x.dtype());
}

std::vector<WeightedPixel> sampled_taps(const BinSide& side, const RoiSampling& sampling) {
  constexpr float most_points = 1 << 16;
  const float shift = sampling.half_pixel ? 0.5F : 0;
  const float start = side.low - shift;
  const float length = side.high - shift - start;
  const float size = (sampling.half_pixel ? length : std::max(length, 1.0F)) / side.count;
  const float points = sampling.per_axis > 0 ? sampling.per_axis : std::max(std::ceil(size), 0.0F);
  require(points <= most_points, "{} points along a bin are past the limit of {}", points,
          most_points);
  const double share = sampling.takes_maximum ? 1 : 1.0 / points;

  std::vector<WeightedPixel> taps;
  bool leaves_image = false;
  for (int point = 0; point < static_cast<int>(points); ++point) {
    const float place = start + side.index * size + (point + 0.5F) * size / points;
    if (place < -1 || place > side.extent) {
      leaves_image = true;
      continue;
    }
    const double inside = std::clamp<double>(place, 0, side.extent - 1);
    const auto below = static_cast<int64_t>(inside);
    taps.push_back({below, (1 - (inside - below)) * share});
    taps.push_back({std::min(below + 1, side.extent - 1), (inside - below) * share});
  }
  if (leaves_image && sampling.takes_maximum) taps.push_back({0, 0});
  return taps;
}

std::vector<WeightedPixel> covered_taps(const BinSide& side) {
  const float start = std::round(side.low);
  const float size = std::max(std::round(side.high) - start + 1, 1.0F) / side.count;
  const auto pixel = [&](float offset) {
    return static_cast<int64_t>(std::clamp<double>(start + offset, 0, side.extent));
  };
  std::vector<WeightedPixel> taps;
  const int64_t end = pixel(std::ceil((side.index + 1) * size));
  for (int64_t at = pixel(std::floor(side.index * size)); at < end; ++at) taps.push_back({at, 1});
  return taps;
}

}  // namespace

Value nms(Value boxes, Value scores, const Suppression& suppression, bool centred) {
  require_rank(scores, "the scores", 3);
  require_shape(boxes, "the boxes", {scores.dim(0), scores.dim(2), 4});
  Program& program = boxes.program();
  const auto setting = [&](Value given, DType dtype, double fallback) {
    return given && given.size() > 0 ? reshape(cast(given, dtype), {})
                                     : full(program, {dtype, {}}, fallback);
  };
  const Value most = setting(suppression.most_per_class, DType::i64, 0);
  const double per_class =
      std::clamp<double>(most.literal().value_or(scores.dim(2)), 0, scores.dim(2));
  const int64_t capacity = scores.dim(0) * scores.dim(1) * static_cast<int64_t>(per_class);
  if (capacity == 0) return zeros(program, {DType::i64, {0, 3}});

  const std::vector<Value> halves = split(cast(boxes, DType::f32), 2, 2);
  const Value first = centred ? halves[0] - halves[1] / 2 : minimum(halves[0], halves[1]);
  const Value second = centred ? halves[0] + halves[1] / 2 : maximum(halves[0], halves[1]);
  const std::vector<Value> operands{
      concat({{first, second}}, 2), cast(scores, DType::f32), most,
      setting(suppression.iou_threshold, DType::f32, 0),
      setting(suppression.score_threshold, DType::f32, identity_of(ScalarFn::max, DType::f32))};
  const std::vector<Value> results = host(program, "suppress boxes", SuppressBoxes(), operands,
                                          {{DType::i64, {capacity, 3}}, {DType::i64, {}}});
  return slice(results[0], 0, 0, results[1].fetch_extent(capacity));
}

Value roi_align(Value x, Value regions, Value images, const RegionBins& bins,
                const RoiSampling& sampling) {
  const auto taps_of = [sampling](const BinSide& side) { return sampled_taps(side, sampling); };
  return pooled(x, regions, images, bins, taps_of, sampling.takes_maximum);
}

Value roi_pool(Value x, Value regions, const RegionBins& bins) {
  require_shape(regions, "the regions", {regions.dim(0), 5});
  return pooled(x, slice(regions, 1, 1, 5), take(regions, 1, 0), bins, covered_taps, true);
}

}  // namespace foveal::ops
