#pragma once

#include <vector>

#include "ir/primitives.h"

/// Separable filters on images [H, W] or [H, W, C], channel by channel. The composites take the
/// latter.
namespace foveal::ops {

/// The pixels that a window covers on either side of its own, along one axis.
struct Reach {
  int64_t before = 0;
  int64_t after = 0;

  static Reach around(int64_t size) { return {size / 2, (size - 1) / 2}; }
  int64_t size() const { return before + 1 + after; }
};

struct Morphology final : Composite {
  Morphology(ScalarFn fn, Reach down, Reach across) : fn(fn), down(down), across(across) {}
  std::string_view name() const override { return fn == ScalarFn::min ? "erode" : "dilate"; }
  Fingerprint settings() const override {
    return fingerprint_of(fn, down.before, down.after, across.before, across.after);
  }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  ScalarFn fn;
  Reach down, across;
};
/// The min or max of the pixels of each window that lie within the image.
Value morphology(ScalarFn fn, Value image, Reach down, Reach across);

/// A weighted mean around each pixel, with the image mirrored about its outermost pixels. For
/// uint8, the weights of an axis are all alike or all multiples of 1/256.
struct Blur final : Composite {
  Blur(std::vector<double> down, std::vector<double> across)
      : down(std::move(down)), across(std::move(across)) {}
  std::string_view name() const override { return "blur"; }
  Fingerprint settings() const override;
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  std::vector<double> down, across;
};
inline constexpr int64_t most_blur_size = 4095;
Value box_blur(Value image, int64_t height, int64_t width);

/// Either may be 0, and then follows from the other as in OpenCV.
struct Gaussian {
  int64_t size = 0;
  double sigma = 0;
};
Value gaussian_blur(Value image, Gaussian down, Gaussian across);

}  // namespace foveal::ops
