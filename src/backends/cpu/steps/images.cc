#include "backends/cpu/steps/images.h"

#include <cmath>

#include "backends/cpu/kernels/byte_rows.h"
#include "backends/cpu/kernels/warp.h"
#include "backends/cpu/steps/filters.h"
#include "ops/color_conversion.h"
#include "ops/filters.h"
#include "ops/image.h"
#include "ops/warp.h"

namespace foveal::cpu {
namespace {

/// Computes `pixels` pixels of an image, from the start of row `y` on.
using PixelMaker =
    std::function<void(const Work& work, int64_t y, int64_t pixels, uint8_t* result)>;

class ImageKernel final : public Kernel {
 public:
  ImageKernel(const Traits& traits, const Type& image, int output, bool joins_rows,
              PixelMaker make_pixels)
      : rows_(image.shape[0]),
        width_(image.shape[1]),
        row_bytes_(image.bytes() / rows_),
        output_(output),
        joins_rows_(joins_rows),
        make_pixels_(std::move(make_pixels)) {
    traits_ = traits;
  }

  void run(const Work& work) const override {
    const Range rows = work.part(rows_);
    const int64_t step = joins_rows_ ? rows.size() : 1;
    for (int64_t y = rows.begin; y < rows.end; y += step)
      make_pixels_(work, y, step * width_, work.operand<uint8_t>(output_) + y * row_bytes_);
  }

 private:
  int64_t rows_, width_, row_bytes_;
  int output_;
  bool joins_rows_;
  PixelMaker make_pixels_;
};

class ExtremesKernel final : public Kernel {
 public:
  explicit ExtremesKernel(int64_t pixels) : pixels_(pixels) {
    traits_ = {
        .name = "extreme places", .cycles = static_cast<double>(pixels) / 32, .splits = false};
  }

  void run(const Work& work) const override {
    std::ranges::copy(find_extreme_bytes(work.operand<uint8_t>(0), pixels_),
                      work.operand<int64_t>(1));
  }

 private:
  int64_t pixels_;
};

/// `cycles` are for a vector's worth of pixels. Rows that follow each other without a gap in every
/// input are made as one, if it `is_pixelwise`.
void add_image_rows(Builder& builder, Id id, std::vector<Place> inputs, double cycles,
                    bool is_pixelwise, PixelMaker make_pixels, int64_t scratch_bytes = 0) {
  const Instruction& call = builder.program()[id];
  const int64_t vectors = call.type.shape[0] * ceil_div(call.type.shape[1], target().lanes);
  const Kernel::Traits traits{.name = call.name(),
                              .cycles = cycles * static_cast<double>(vectors),
                              .scratch_bytes = scratch_bytes,
                              .takes_bands = true};
  const bool joins_rows =
      is_pixelwise && call.type.shape[1] > 1 && std::ranges::all_of(inputs, [](const Place& input) {
        return input.layout.reshaped({input.shape().product()}).has_value();
      });
  auto kernel = std::make_unique<ImageKernel>(traits, call.type, inputs.size(), joins_rows,
                                              std::move(make_pixels));
  builder.add(std::move(kernel), std::move(inputs), {builder.dense_result(id).as_images()});
}

/// If the mix has that form, with component `first` as the first chroma.
std::optional<YuvMix> as_yuv_mix(const ops::MixColors& colors, int first) {
  const auto& m = colors.matrix;
  const int second = 3 - first;
  if (m.size() != 3 || colors.column_shift != 1 || m[0][second] != 0 || m[2][first] != 0) return {};
  const auto fixed = [](double x, int bits) { return std::lround(std::ldexp(x, bits)); };
  const auto bias = [&](const auto& row) {
    return fixed(row[3] + 128 * (row[1] + row[2]) + 0.5, 6);
  };
  for (const auto& row : m) {
    if (row[0] != m[0][0] || bias(row) != bias(m[0]) || std::abs(bias(row)) > 4096 ||
        std::abs(row[0]) > 1.5 || std::max(std::abs(row[1]), std::abs(row[2])) > 3)
      return {};
  }
  const auto chroma = [&](double x) { return static_cast<int16_t>(fixed(x, 13)); };
  return YuvMix{
      static_cast<int16_t>(colors.least_first),
      static_cast<int16_t>(fixed(m[0][0], 14)),
      {chroma(m[0][first]), chroma(m[1][first]), chroma(m[1][second]), chroma(m[2][second])},
      static_cast<int16_t>(bias(m[0]))};
}

void add_color_mix(Builder& builder, Id id, const ops::MixColors& colors) {
  const Instruction& call = builder.program()[id];
  ColorMix mix{.least_first = static_cast<float>(colors.least_first),
               .channels = call.type.shape[2]};
  for (size_t i = 0; const auto& row : colors.matrix)
    std::ranges::copy(row, mix.matrix[i++].data());
  std::vector<Place> inputs;
  std::array<ComponentRow, 3> components{};
  std::array<int64_t, 3> row_strides{};
  for (size_t i = 0; const Id operand : call.operands) {
    const int64_t pitch = builder.any(operand).layout.strides[1];
    const Place& place = inputs.emplace_back(pitch >= 1 && pitch <= 4 ? builder.any(operand)
                                                                      : builder.dense(operand));
    components[i] = {nullptr, std::clamp<int64_t>(place.layout.strides[1], 1, 4),
                     i > 0 ? colors.column_shift : 0};
    row_strides[i++] = place.layout.strides[0];
  }
  const bool swaps = as_yuv_mix(colors, 2).has_value();
  const std::optional<YuvMix> yuv =
      components[0].pitch == 1 ? as_yuv_mix(colors, swaps ? 2 : 1) : std::nullopt;
  const auto is_beside_first = [&](const Place& place) {
    return place.buffer == inputs[0].buffer && place.layout.strides == inputs[0].layout.strides &&
           std::abs(place.layout.offset - inputs[1].layout.offset) <= 1;
  };
  mix.is_within_pixels = mix.channels == 1 && colors.column_shift + colors.row_shift == 0 &&
                         mix.least_first == 0 && std::ranges::all_of(inputs, is_beside_first) &&
                         std::ranges::all_of(std::span(mix.matrix[0]).first(3),
                                             [](float x) { return std::abs(x) < 0.99F; });
  add_image_rows(builder, id, std::move(inputs), 8, colors.column_shift + colors.row_shift == 0,
                 [=, row_shift = colors.row_shift](const Work& work, int64_t y, int64_t pixels,
                                                   uint8_t* result) {
                   std::array rows = components;
                   for (int i = 0; i < 3; ++i) {
                     rows[i].data =
                         work.operand<uint8_t>(i) + (i > 0 ? y >> row_shift : y) * row_strides[i];
                   }
                   if (!yuv) return mix_colors(mix, rows, result, pixels);
                   if (swaps) std::swap(rows[1], rows[2]);
                   mix_yuv(*yuv, rows, result, pixels);
                 });
}

void add_reordering(Builder& builder, Id id, const ops::ReorderChannels& reorder) {
  const Place x = image_rows(builder, builder.program()[id].operands[0]);
  add_image_rows(builder, id, {x}, 3, true,
                 [sources = reorder.sources, layout = x.layout](const Work& work, int64_t y,
                                                                int64_t pixels, uint8_t* result) {
                   reorder_channels(sources, work.operand<uint8_t>(0) + y * layout.strides[1],
                                    layout.shape[3], result, pixels);
                 });
}

void add_alpha_blend(Builder& builder, Id id) {
  const Instruction& call = builder.program()[id];
  std::vector<Place> inputs;
  Dims strides;
  for (const Id operand : call.operands)
    strides.push_back(inputs.emplace_back(image_rows(builder, operand)).layout.strides[1]);
  add_image_rows(builder, id, std::move(inputs), 5, true,
                 [strides, shape = call.type.shape](const Work& work, int64_t y, int64_t pixels,
                                                    uint8_t* result) {
                   const auto row = [&](int i) {
                     return i < strides.size() ? work.operand<uint8_t>(i) + y * strides[i]
                                               : nullptr;
                   };
                   blend_bytes(row(0), row(1), row(2), shape[2], result, pixels);
                 });
}

/// With the margins that a warp looks into.
bool has_int32_offsets(const Shape& image, int64_t row_bytes) {
  return row_bytes > 0 && row_bytes < INT32_MAX / 2 / (image[0] + 4);
}

void add_warp(Builder& builder, Id id, const ops::WarpOptions& options) {
  const Instruction& call = builder.program()[id];
  const Type& image = builder.program()[call.operands[0]].type;
  const int64_t row_bytes = image.bytes() / image.shape[0];
  // It keeps its own rank, since any of its rows may be read for a band.
  Place x = builder.any(call.operands[0]);
  const int64_t stride = x.layout.strides[0] * size_of(x.dtype);
  const bool is_usable = x.layout.sliced(0, 0, 1).is_dense() && stride >= row_bytes &&
                         has_int32_offsets(image.shape, stride);
  if (!is_usable) x = builder.dense(call.operands[0]);
  const WarpJob whole{.row_bytes = is_usable ? stride : row_bytes,
                      .height = image.shape[0],
                      .width = image.shape[1],
                      .channels = image.shape[2],
                      .is_float = image.dtype == DType::f32,
                      .has_perspective = options.has_perspective,
                      .is_nearest = options.is_nearest,
                      .repeats_edge = options.repeats_edge,
                      .fill = static_cast<float>(options.fill),
                      .result_width = options.width};
  add_image_rows(
      builder, id, {x, builder.dense(call.operands[1])}, 4 * static_cast<double>(target().lanes),
      false,
      [whole](const Work& work, int64_t y, int64_t /*pixels*/, uint8_t* result) {
        WarpJob job = whole;
        job.image = work.operand<std::byte>(0);
        job.matrix = work.operand<float>(1);
        warp_row(job, y, reinterpret_cast<std::byte*>(result), work.scratch);
      },
      warp_scratch_bytes(whole.channels));
}

}  // namespace

Place image_rows(Builder& builder, Id id) {
  const Place x = builder.any(id);
  return (x.layout.sliced(0, 0, 1).is_dense() ? x : builder.dense(id)).as_images();
}

bool has_image_kernel(const Program& program, const Instruction& call) {
  if (call.as_composite<ops::ExtremePlaces>() != nullptr)
    return program[call.operands[0]].type.dtype == DType::u8;
  const auto& [dtype, shape] = call.type;
  if ((dtype != DType::u8 && dtype != DType::f32) || shape.size() != 3) return false;
  if (call.as_composite<ops::Morphology>() != nullptr) return true;
  if (const auto* blur = call.as_composite<ops::Blur>()) return has_blur_kernel(*blur, call.type);
  const bool has_byte_pixels = dtype == DType::u8 && shape[2] <= 4;
  if (call.as_composite<ops::Warp>() != nullptr) {
    const Type& image = program[call.operands[0]].type;
    return (has_byte_pixels || dtype == DType::f32) &&
           has_int32_offsets(image.shape, image.bytes() / image.shape[0]);
  }
  return has_byte_pixels && (call.as_composite<ops::MixColors>() != nullptr ||
                             call.as_composite<ops::ReorderChannels>() != nullptr ||
                             call.as_composite<ops::AlphaBlend>() != nullptr);
}

void add_image_call(Builder& builder, Id id) {
  const Instruction& call = builder.program()[id];
  if (const auto* p = call.as_composite<ops::Morphology>()) return add_morphology(builder, id, *p);
  if (const auto* p = call.as_composite<ops::Blur>()) return add_blur(builder, id, *p);
  if (const auto* p = call.as_composite<ops::Warp>()) return add_warp(builder, id, p->options);
  if (const auto* p = call.as_composite<ops::MixColors>()) return add_color_mix(builder, id, *p);
  if (const auto* p = call.as_composite<ops::ReorderChannels>())
    return add_reordering(builder, id, *p);
  if (call.as_composite<ops::AlphaBlend>() != nullptr) return add_alpha_blend(builder, id);
  const Place pixels = builder.dense(call.operands[0]);
  builder.add(std::make_unique<ExtremesKernel>(pixels.shape()[0]), {pixels},
              {builder.dense_result(id)});
}

}  // namespace foveal::cpu
