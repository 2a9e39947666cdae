#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "images.h"

namespace foveal::cli {

/// The same order on every platform, which the standard's shuffle does not promise.
void shuffle(std::span<size_t> items, uint64_t seed);

/// A folder with one subfolder of images for each class. Every image is read once at the start: one
/// that cannot be is reported and left out, and the others stay in memory as far as they fit.
class Dataset {
 public:
  Dataset(const std::string& folder, ImageReader reader);

  const std::vector<std::string>& classes() const { return classes_; }
  const Model& preprocess() const { return reader_.preprocess(); }
  /// Changes with the names of the files within the folder.
  uint64_t listing() const { return listing_; }

  struct Split {
    std::vector<size_t> training;
    std::vector<size_t> validation;
  };
  /// Sets that share of each class aside, but never all of it.
  Split split(double share, uint64_t seed) const;

  struct Batch {
    Value images;
    Value labels;
  };
  Batch batch(std::span<const size_t> samples) const;

 private:
  struct Sample {
    std::string file;
    int64_t label;
    Value image;  ///< Nothing if it did not fit.
  };

  void read_all();

  ImageReader reader_;
  std::vector<std::string> classes_;
  std::vector<Sample> samples_;
  uint64_t listing_ = 0;
};

}  // namespace foveal::cli
