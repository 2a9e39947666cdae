#include <array>

#include "formats/tflite/operators/adapter.h"
#include "ops/audio.h"
#include "ops/checks.h"
#include "ops/movement.h"
#include "ops/single_shot.h"

/// The custom operators that come with TFLite.
namespace foveal::tflite {
namespace {

int64_t option_from(const NodeContext& node, std::string_view name, int64_t least,
                    std::optional<int64_t> fallback = {}) {
  const int64_t value = fallback ? node.integer(name, *fallback) : node.get<int64_t>(name);
  require(value >= least && value <= INT32_MAX, "option '{}': expected {} to {}, got {}", name,
          least, INT32_MAX, value);
  return value;
}

Results detection_post_process(const NodeContext& node) {
  const auto of_one_image = [&](int index) {
    const Value x = cast(Operand(node, index).real(), DType::f32);
    require(x.rank() == 3 && x.dim(0) == 1, "input {}: expected one image's boxes, got shape {}",
            index, x.shape());
    return ops::squeeze(x, {0});
  };
  const std::array scales{node.get<double>("y_scale"), node.get<double>("x_scale"),
                          node.get<double>("h_scale"), node.get<double>("w_scale")};
  // Key points may follow the four numbers of a box, and a background precede the classes.
  const Value boxes =
      ops::decode_boxes(slice(of_one_image(0), 1, 0, 4), Operand(node, 2).real(), scales);
  const Value scores = of_one_image(1);
  const int64_t first = scores.dim(1) - option_from(node, "num_classes", 1);
  require(first == 0 || first == 1, "expected scores of {} classes, got shape {}",
          scores.dim(1) - first, scores.shape());
  std::vector<Value> results = ops::select_detections(
      boxes, slice(scores, 1, first, scores.dim(1)),
      {option_from(node, "max_detections", 1), node.get<double>("nms_score_threshold"),
       node.get<double>("nms_iou_threshold"), node.flag("use_regular_nms"),
       option_from(node, "detections_per_class", 1, 100),
       option_from(node, "max_classes_per_detection", 1)});
  for (Value& result : results) result = ops::unsqueeze(cast(result, DType::f32), {0});
  return results;
}

Results audio_spectrogram(const NodeContext& node) {
  ops::require_rank(node.input(0), "the samples", 2);
  const Value power = ops::power_spectrogram(node.input(0), option_from(node, "window_size", 2),
                                             option_from(node, "stride", 1));
  return node.flag("magnitude_squared") ? power : ops::sqrt(power);
}

Results mfcc(const NodeContext& node) {
  const ops::Cepstrum cepstrum{
      ops::fetch_number(node.input(1)), node.get<double>("lower_frequency_limit"),
      node.get<double>("upper_frequency_limit"), option_from(node, "filterbank_channel_count", 1),
      option_from(node, "dct_coefficient_count", 1)};
  require(cepstrum.sample_rate > 0 && cepstrum.low_hertz >= 0 &&
              cepstrum.high_hertz > cepstrum.low_hertz,
          "cannot filter {} to {} Hz at a sample rate of {}", cepstrum.low_hertz,
          cepstrum.high_hertz, cepstrum.sample_rate);
  require(node.input(0).dim(-1) >= 2, "expected at least 2 bins, got {}", node.input(0).shape());
  return ops::mfcc(node.input(0), cepstrum);
}

constexpr auto custom_table = std::to_array<Operator>({
    {"AudioSpectrogram", "window_size:i64 stride:i64 magnitude_squared:i8", audio_spectrogram},
    {"Mfcc",
     "lower_frequency_limit:f32 upper_frequency_limit:f32 filterbank_channel_count:i64 "
     "dct_coefficient_count:i64",
     mfcc},
    {"TFLite_Detection_PostProcess",
     "max_detections:i64 max_classes_per_detection:i64 detections_per_class:i64 num_classes:i64 "
     "use_regular_nms:i8 nms_score_threshold:f32 nms_iou_threshold:f32 y_scale:f32 x_scale:f32 "
     "h_scale:f32 w_scale:f32",
     detection_post_process},
});

}  // namespace

std::span<const Operator> custom_operators() { return custom_table; }

}  // namespace foveal::tflite
