#pragma once

#include <string>

#include "commands.h"
#include "foveal/foveal.hpp"

namespace foveal::cli {

/// Turns image files into what one input of a model takes, with the type, layout, channels and
/// size that it declares. Many threads may read at once.
class ImageReader {
 public:
  ImageReader(const Model& model, size_t input, const ImageArguments& arguments);

  /// A batch of one, unless the input has no axis for that.
  Value read(const std::string& file) const;

 private:
  foveal_port port_;
  Model preprocess_;
};

}  // namespace foveal::cli
