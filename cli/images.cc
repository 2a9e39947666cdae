#include "images.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "dtypes.h"
#include "inputs.h"
#include "text.h"

namespace foveal::cli {
namespace {

/// Unless it is told how to normalise them, an input of bytes gets the pixels as its levels.
bool takes_pixels_as_levels(const foveal_port& port, const ImageArguments& arguments) {
  return arguments.mean.empty() && arguments.std.empty() &&
         (port.dtype == FOVEAL_UINT8 || (port.dtype == FOVEAL_INT8 && port.scale != 0));
}

/// From an RGB image to what `port` takes, with the layout, channels and size that it declares.
Model preprocessor_for(const foveal_port& port, const ImageArguments& arguments) {
  if (port.rank >= 0 && port.rank != 3 && port.rank != 4) {
    throw std::runtime_error(
        fmt::format("input '{}' takes {}, not an image", port.name, port.type));
  }
  std::array<int64_t, 3> axes{-1, -1, -1};
  if (port.rank >= 0) std::copy_n(port.shape + port.rank - 3, 3, axes.begin());
  const bool is_channels_last = axes[0] != 3 && (axes[2] == 3 || (axes[2] == 1 && axes[0] != 1));
  if (is_channels_last) axes = {axes[2], axes[0], axes[1]};
  auto [channels, height, width] = axes;

  if (!arguments.size.empty()) {
    const std::vector<int64_t> size = parse_extents(arguments.size);
    if (size.size() > 2 || std::ranges::min(size) == 0) {
      throw UsageError(
          fmt::format("--size: expected SIDE or HEIGHTxWIDTH, got {}", arguments.size));
    }
    height = size.front();
    width = size.back();
  } else if ((height < 0) != (width < 0)) {
    throw UsageError(fmt::format("input '{}' takes {}: give --size", port.name, port.type));
  }
  if (arguments.mean.empty() && arguments.std.empty() && !takes_pixels_as_levels(port, arguments)) {
    tell("without --mean and --std, the model gets pixels of 0 to 255");
  }
  return Model::preprocess({.to = channels == 1      ? "grey"
                                  : arguments.is_bgr ? "bgr"
                                                     : "rgb",
                            .height = std::max<int64_t>(height, 0),
                            .width = std::max<int64_t>(width, 0),
                            .fit = arguments.fit.c_str(),
                            .layout = is_channels_last ? "nhwc" : "nchw",
                            .mean = arguments.mean.data(),
                            .mean_count = arguments.mean.size(),
                            .std = arguments.std.data(),
                            .std_count = arguments.std.size()});
}

/// A float32 batch of one, in the type and rank that `port` declares.
Value adapted(Value batch, const foveal_port& port) {
  if (port.rank == 3) batch = Value::copy(batch.shape().subspan(1), batch.elements<float>().data());
  if (port.scale != 0) {
    const auto [low, high] = range_of(port.dtype);
    for (float& number : batch.elements<float>()) {
      number = static_cast<float>(
          std::clamp(double{std::round(number / port.scale)} + port.zero_point, low, high));
    }
  } else if (is_integer(port.dtype)) {
    for (float& number : batch.elements<float>()) number = std::round(number);
  }
  return batch.converted(port.dtype != FOVEAL_UNKNOWN_DTYPE ? port.dtype : FOVEAL_FLOAT32);
}

}  // namespace

ImageReader::ImageReader(const Model& model, size_t input, const ImageArguments& arguments)
    : port_(model.inputs().at(input)), preprocess_(preprocessor_for(port_, arguments)) {
  if (takes_pixels_as_levels(port_, arguments)) {
    port_.scale = 1;
    port_.zero_point = static_cast<int32_t>(range_of(port_.dtype).first);
  }
}

Value ImageReader::read(const std::string& file) const {
  return adapted(std::move(preprocess_.run({read_image(file)}).front()), port_);
}

}  // namespace foveal::cli
