#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "commands.h"
#include "foveal/foveal.hpp"
#include "images.h"

namespace foveal::cli {

/// From "1x3x224x224" or "1,3,224,224"; the empty text is a scalar's.
std::vector<int64_t> parse_extents(std::string_view text);

Model load_model(const Arguments& arguments);

/// What the command line gives to each input of a model.
class Inputs {
 public:
  Inputs(const Model& model, const Arguments& arguments);

  const std::vector<foveal_port>& ports() const { return ports_; }
  /// By input; nothing where none was given.
  std::vector<Value>& values() { return values_; }
  /// The shapes and values that were given. They point into this.
  std::vector<foveal_input_hint> hints() const;
  bool has_image() const { return has_image_; }

  /// The files that came without a name. They take turns at the one input that is left.
  const std::vector<std::string>& files() const { return files_; }
  /// Many threads may read at once.
  Value read(const std::string& file) { return read(free_input_, file); }
  void feed(Value value) { values_[free_input_] = std::move(value); }
  /// For commands that take one set of inputs.
  void feed_only_file();
  /// Gives a value to each input that has none, for timing.
  void make_up_the_rest();

 private:
  /// The input whose name and '=' start `argument`.
  std::optional<size_t> named_input(const std::string& argument) const;
  size_t only_free_input(const std::string& argument) const;
  void add_files(const std::string& path);
  Value read(size_t input, const std::string& file);
  const ImageReader& reader_for(size_t input);

  const Model& model_;
  const ImageArguments& image_arguments_;
  std::vector<foveal_port> ports_;
  std::vector<Value> values_;
  std::vector<std::optional<std::vector<int64_t>>> shapes_;
  std::mutex readers_mutex_;
  std::vector<std::optional<ImageReader>> readers_;
  std::vector<std::string> files_;
  size_t free_input_ = 0;
  std::atomic<bool> has_image_ = false;
};

}  // namespace foveal::cli
