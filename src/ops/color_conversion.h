#pragma once

#include <span>
#include <vector>

#include "ir/primitives.h"
#include "ops/color.h"

namespace foveal::ops {

/// From three components [rows, columns] to an image [H, W, C] of their type. The first has the
/// image's size, and a sample of the others may serve two rows or two columns.
struct MixColors final : Composite {
  std::string_view name() const override { return "mix colours"; }
  Fingerprint settings() const override;
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  /// For each channel, the factors of the components and then a bias.
  std::vector<std::array<double, 4>> matrix;
  double least_first = 0;  ///< An integer first component counts as no less than this.
  int row_shift = 0;
  int column_shift = 0;
};

/// Channel i of the result is channel `sources[i]` of [H, W, C], or opaque if that is negative.
struct ReorderChannels final : Composite {
  explicit ReorderChannels(std::vector<int> sources) : sources(std::move(sources)) {}
  std::string_view name() const override { return "reorder channels"; }
  Fingerprint settings() const override { return fingerprint_of(sources); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  std::vector<int> sources;
};

/// `given` are the planes of `from`, or one array that holds them one after another, in any shape
/// if there is a `given_size`. Planes of an odd size come back in an array of one axis. YUV is
/// uint8. Chroma is taken from the nearest sample, and as in OpenCV the grey of YUV is its Y.
Value convert_color(std::span<const Value> given, const Shape& given_size, const PixelLayout& from,
                    const PixelLayout& to, const ColorStandard& standard);

/// The planes of an image of `size` that lie one after another in `x`.
std::vector<Value> split_planes(Value x, const PixelLayout& layout, const Shape& size);

}  // namespace foveal::ops
