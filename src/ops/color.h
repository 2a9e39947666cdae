#pragma once

#include <array>
#include <cstdint>
#include <string_view>

/// How pixels lie in memory, and what their numbers mean.
namespace foveal::ops {

/// The rows of a plane hold a cell of `cell_bytes` for each block of pixels. Blocks that the
/// image's edge cuts count whole.
struct PlaneLayout {
  int cell_bytes = 1;
  int block_width = 1;
  int block_height = 1;

  constexpr int64_t rows(int64_t height) const {
    return (height + block_height - 1) / block_height;
  }
  constexpr int64_t row_bytes(int64_t width) const {
    return (width + block_width - 1) / block_width * cell_bytes;
  }
};

/// Pixel x has this component in byte `offset + x / shared_by * step` of its row of `plane`.
struct ComponentLayout {
  int plane = 0;
  int offset = 0;
  int step = 1;
  int shared_by = 1;
};

struct PixelLayout {
  std::string_view name;
  bool is_yuv;
  int plane_count;
  std::array<PlaneLayout, 3> planes;
  /// Red, green and blue, or Y, U and V. Grey has its one byte three times.
  std::array<ComponentLayout, 3> components;
  int alpha_offset = -1;  ///< In a cell of the first plane; negative for none.
};

// clang-format off
inline constexpr auto pixel_layouts = std::to_array<PixelLayout>({
    {"grey", false, 1, {{{1}}},                       {{{0, 0, 1}, {0, 0, 1},    {0, 0, 1}}}},
    {"rgb",  false, 1, {{{3}}},                       {{{0, 0, 3}, {0, 1, 3},    {0, 2, 3}}}},
    {"bgr",  false, 1, {{{3}}},                       {{{0, 2, 3}, {0, 1, 3},    {0, 0, 3}}}},
    {"rgba", false, 1, {{{4}}},                       {{{0, 0, 4}, {0, 1, 4},    {0, 2, 4}}}, 3},
    {"bgra", false, 1, {{{4}}},                       {{{0, 2, 4}, {0, 1, 4},    {0, 0, 4}}}, 3},
    {"argb", false, 1, {{{4}}},                       {{{0, 1, 4}, {0, 2, 4},    {0, 3, 4}}}, 0},
    {"nv12", true,  2, {{{1}, {2, 2, 2}}},            {{{0, 0, 1}, {1, 0, 2, 2}, {1, 1, 2, 2}}}},
    {"nv21", true,  2, {{{1}, {2, 2, 2}}},            {{{0, 0, 1}, {1, 1, 2, 2}, {1, 0, 2, 2}}}},
    {"nv16", true,  2, {{{1}, {2, 2, 1}}},            {{{0, 0, 1}, {1, 0, 2, 2}, {1, 1, 2, 2}}}},
    {"i420", true,  3, {{{1}, {1, 2, 2}, {1, 2, 2}}}, {{{0, 0, 1}, {1, 0, 1, 2}, {2, 0, 1, 2}}}},
    {"yuyv", true,  1, {{{4, 2, 1}}},                 {{{0, 0, 2}, {0, 1, 4, 2}, {0, 3, 4, 2}}}},
    {"ayuv", true,  1, {{{4}}},                       {{{0, 1, 4}, {0, 2, 4},    {0, 3, 4}}}, 0},
});
// clang-format on

/// Component i of the result is the sum over j of m[i][j] * x[j], plus m[i][3].
using ColorMatrix = std::array<std::array<double, 4>, 3>;

/// How YUV encodes RGB, for numbers of 0 to 255.
struct ColorStandard {
  std::string_view name;
  std::array<double, 3> luma;  ///< The shares of red, green and blue.
  bool is_full_range;          ///< Otherwise Y spans 16 to 235, and U and V span 16 to 240.

  constexpr double black() const { return is_full_range ? 0 : 16; }
  constexpr double luma_gain() const { return is_full_range ? 1 : 255.0 / 219; }
  constexpr double chroma_gain() const { return is_full_range ? 1 : 255.0 / 224; }

  constexpr ColorMatrix to_rgb() const {
    const double y = luma_gain();
    const double v = 2 * (1 - luma[0]) * chroma_gain();
    const double u = 2 * (1 - luma[2]) * chroma_gain();
    ColorMatrix m{{{y, 0, v}, {y, -u * luma[2] / luma[1], -v * luma[0] / luma[1]}, {y, u, 0}}};
    for (auto& row : m) row[3] = -black() * row[0] - 128 * (row[1] + row[2]);
    return m;
  }

  constexpr ColorMatrix from_rgb() const {
    ColorMatrix m{{{0, 0, 0, black()}, {0, 0, 0, 128}, {0, 0, 0, 128}}};
    for (int i = 0; i < 3; ++i) {
      m[0][i] = luma[i] / luma_gain();
      m[1][i] = ((i == 2 ? 1 : 0) - luma[i]) / (2 * (1 - luma[2]) * chroma_gain());
      m[2][i] = ((i == 0 ? 1 : 0) - luma[i]) / (2 * (1 - luma[0]) * chroma_gain());
    }
    return m;
  }
};

/// Also the shares in grey.
inline constexpr std::array bt601_luma{0.299, 0.587, 0.114};
inline constexpr std::array bt709_luma{0.2126, 0.7152, 0.0722};
inline constexpr auto color_standards =
    std::to_array<ColorStandard>({{"bt601", bt601_luma, false},
                                  {"bt601_full", bt601_luma, true},
                                  {"bt709", bt709_luma, false},
                                  {"bt709_full", bt709_luma, true}});

}  // namespace foveal::ops
