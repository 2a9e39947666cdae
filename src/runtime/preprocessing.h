#pragma once

#include <span>

#include "graph/graph.h"
#include "ops/image_recipe.h"

/// Modules whose first node is preprocessing. Its input takes an image, a batch of them, or the
/// sequence that `frames_input` makes.
namespace foveal {

/// From "image" to "batch".
Module preprocess_module(const ops::PreprocessOptions& options);
/// `options`, with the size, channels, layout and type of the module's input where they are unset.
ops::PreprocessOptions suited_to(const Module& module, ops::PreprocessOptions options);
/// The module, with images as that input.
Module with_preprocessing(Module module, const ops::PreprocessOptions& options);

bool takes_frames(const Module& module, const Port& input);
/// As JSON; null if it has none.
const std::string* preprocessing_of(const Module& module);

/// An image in the caller's memory, and what is to be done to it.
struct Frame {
  struct Plane {
    const std::byte* data = nullptr;  ///< Null to follow the plane before.
    int64_t stride = 0;               ///< 0 for no padding, or for padding like the first plane's.
    int64_t bytes = 0;                ///< What may be read from `data` on; 0 if that is not known.

    bool operator==(const Plane&) const = default;
  };

  ops::ImageSize size;
  std::array<Plane, 3> planes;
  ops::PreprocessOptions options;
};

/// Frames as one input, which points to their pixels. Plans depend on their sizes and strides.
std::vector<Tensor> frames_input(std::span<const Frame> frames);

}  // namespace foveal
