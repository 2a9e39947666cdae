#pragma once

#include "backends/cpu/builder.h"
#include "backends/cpu/kernels/window.h"

/// What the kernels of convolutions, products and pools have in common.
namespace foveal::cpu {

/// The epilogue of a group, with its arrays as inputs of the step.
class EpilogueOperands {
 public:
  EpilogueOperands() = default;
  /// Appends to `inputs`.
  EpilogueOperands(Builder& builder, const Group& group, std::vector<Place>& inputs);

  Epilogue bind(const Work& work) const;
  double cycles(int64_t elements) const;

 private:
  Epilogue settings_;
  int bias_ = -1;
  int residual_ = -1;
  int slopes_ = -1;
};

/// A window sliding over a batch of images. The first input of the step is the image.
struct Geometry {
  /// With fewer than two spatial axes, the one that there is becomes the width if `is_wide`, and
  /// otherwise the height.
  Geometry(const Shape& input, const Shape& output, Window window, bool is_wide);

  /// For a product of windows. With no window, the images are one long column of pixels.
  static Geometry of_product(const Shape& input, const Shape& output, const Window& window);

  int64_t batch;
  int64_t height, width, channels;
  int64_t out_height, out_width, filters;
  WindowAxis down, across;
  bool packs_every_run = false;  ///< The weights are not constant.

  Shape input_shape() const { return {batch, height, width, channels}; }
  int64_t lines() const { return batch * out_height; }
  int64_t pixels() const { return lines() * out_width; }
  int64_t taps() const { return down.size * across.size; }

  /// The input rows behind some output rows, both counted through the batch.
  Range rows_read(Range lines) const;

  /// Calls `body(image, rows)` for the part of each image that is in `lines`.
  template <class Body>
  void for_each_image(Range lines, const Body& body) const {
    for (int64_t image = lines.begin / out_height; lines.size() > 0; ++image) {
      const int64_t first = image * out_height;
      const int64_t end = std::min(lines.end, first + out_height);
      body(image, Range{lines.begin - first, end - first});
      lines.begin = end;
    }
  }

  template <class T>
  Image<const T> input_image(const T* data, int64_t stride, int64_t image) const {
    return {data + image * height * width * stride, height, width, channels, stride};
  }
  template <class T>
  Image<T> output_image(T* data, int64_t stride, int64_t image) const {
    return {data + image * out_height * out_width * stride, out_height, out_width, filters, stride};
  }
};

inline bool fits_winograd(const WindowAxis& axis) {
  return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
}

struct ProductSize {
  int64_t lines = 0;  ///< The units in which its rows can be divided.
  int64_t panels = 0;
  double cycles = 0;
  double preparing_cycles = 0;  ///< Spent on the rows, whichever columns they are for.
  int64_t weight_floats = 0;
  int64_t input_floats = 0;
};

/// Whether threads should divide a product by its columns, each reading all rows but only its own
/// weights, rather than by its rows.
bool splits_by_columns(const ProductSize& size, int threads);

/// The quickest for `depth` rows of weights; those that are packed in every run for few `rows` of
/// input are left plain.
MatrixFormat weight_format(const Geometry& geometry, int64_t depth, int64_t rows,
                           Precision precision);
double packing_cycles(const Geometry& geometry, int64_t weight_floats);

/// Weights that outgrow the caches arrive from memory while the arithmetic goes on.
double cycles_with_weights(double cycles, int64_t weight_floats);

}  // namespace foveal::cpu
