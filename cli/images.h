#pragma once

#include <string>

#include "commands.h"
#include "foveal/foveal.hpp"

namespace foveal::cli {

/// Turns image files into what one input of a model takes, with the type, layout, channels and
/// size that it declares. The flags change the settings in the model's metadata, if it has any.
/// Many threads may read at once.
class ImageReader {
 public:
  ImageReader(const Model& model, size_t input, const ImageArguments& arguments);

  /// A batch of one, unless the input has no axis for that.
  Value read(const std::string& file) const;
  const Model& preprocess() const { return preprocess_; }

 private:
  Value read_frame(const std::string& file) const;

  Model preprocess_;
  ImageOptions decoding_{};
  bool reads_frames_;
  std::vector<int64_t> frame_size_;  // Empty unless the files are raw.
};

/// The model, with the preprocessing attached that the flags describe, if there are any.
Model load_with_preprocess(const Arguments& arguments);

}  // namespace foveal::cli
