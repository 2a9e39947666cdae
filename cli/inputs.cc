#include "inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "dtypes.h"
#include "text.h"

namespace foveal::cli {
namespace {

namespace fs = std::filesystem;

/// From "1x3x224x224" or "1,3,224,224"; the empty text is a scalar's.
std::vector<int64_t> parse_extents(std::string_view text) {
  std::vector<int64_t> extents;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    if (!extents.empty() && std::string_view("xX,").find(*at) != std::string_view::npos) ++at;
    const auto [next, error] = std::from_chars(at, end, extents.emplace_back());
    if (error != std::errc() || extents.back() < 0) {
      throw UsageError(fmt::format("expected extents joined by 'x', got '{}'", text));
    }
    at = next;
  }
  return extents;
}

/// A tensor of one element for `port`; nothing if `text` is not a `Number`.
template <class Number>
Value parse_number(std::string_view text, const foveal_port& port) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return {};
  const std::vector<int64_t> shape(std::max(port.rank, 0), 1);
  Value value = Value::copy(shape, &number).converted(port.dtype);
  if (std::is_integral_v<Number> &&
      value.converted(dtype_for<Number>()).template elements<Number>().front() != number) {
    throw UsageError(fmt::format("input '{}': {} does not fit {}", port.name, text, port.type));
  }
  return value;
}

bool is_npy(const std::string& file) {
  constexpr std::string_view magic = "\x93NUMPY";
  std::array<char, magic.size()> start{};
  if (fs::is_regular_file(file))
    std::ifstream(file, std::ios::binary).read(start.data(), start.size());
  return std::ranges::equal(start, magic) || file.ends_with(".npy");
}

bool is_named_as_image(const fs::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(uint8_t(letter)));
  return !path.filename().string().starts_with('.') &&
         (extension == ".jpg" || extension == ".jpeg" || extension == ".png");
}

/// From an RGB image to what `port` takes, with the layout, channels and size that it declares.
Model preprocessor_for(const foveal_port& port, const ImageArguments& arguments) {
  if (port.rank >= 0 && port.rank != 3 && port.rank != 4) {
    throw std::runtime_error(
        fmt::format("input '{}' takes {}, not an image", port.name, port.type));
  }
  std::array<int64_t, 3> axes{-1, -1, -1};
  if (port.rank >= 0) std::copy_n(port.shape + port.rank - 3, 3, axes.begin());
  const bool is_channels_last = axes[0] != 3 && (axes[2] == 3 || (axes[2] == 1 && axes[0] != 1));
  if (is_channels_last) axes = {axes[2], axes[0], axes[1]};
  auto [channels, height, width] = axes;

  if (!arguments.size.empty()) {
    const std::vector<int64_t> size = parse_extents(arguments.size);
    if (size.size() > 2 || std::ranges::min(size) == 0) {
      throw UsageError(
          fmt::format("--size: expected SIDE or HEIGHTxWIDTH, got {}", arguments.size));
    }
    height = size.front();
    width = size.back();
  } else if ((height < 0) != (width < 0)) {
    throw UsageError(fmt::format("input '{}' takes {}: give --size", port.name, port.type));
  }
  if (arguments.mean.empty() && arguments.std.empty() && port.dtype != FOVEAL_UINT8) {
    tell("without --mean and --std, the model gets pixels of 0 to 255");
  }
  return Model::preprocess({.to = channels == 1      ? "grey"
                                  : arguments.is_bgr ? "bgr"
                                                     : "rgb",
                            .height = std::max<int64_t>(height, 0),
                            .width = std::max<int64_t>(width, 0),
                            .fit = arguments.fit.c_str(),
                            .layout = is_channels_last ? "nhwc" : "nchw",
                            .mean = arguments.mean.data(),
                            .mean_count = arguments.mean.size(),
                            .std = arguments.std.data(),
                            .std_count = arguments.std.size()});
}

/// A float32 batch of one, in the type and rank that `port` declares.
Value adapted(Value batch, const foveal_port& port) {
  if (port.rank == 3) batch = Value::copy(batch.shape().subspan(1), batch.elements<float>().data());
  if (is_integer(port.dtype)) {
    for (float& number : batch.elements<float>()) number = std::round(number);
  }
  return batch.converted(port.dtype != FOVEAL_UNKNOWN_DTYPE ? port.dtype : FOVEAL_FLOAT32);
}

}  // namespace

Model load_model(const Arguments& arguments) {
  return Model::load(arguments.model, {.threads = arguments.threads,
                                       .precision = arguments.precision.c_str(),
                                       .device = arguments.device.c_str(),
                                       .cache_dir = arguments.cache_dir.c_str()});
}

Inputs::Inputs(const Model& model, const Arguments& arguments)
    : image_arguments_(arguments.image),
      ports_(model.inputs()),
      values_(ports_.size()),
      shapes_(ports_.size()),
      preprocessors_(ports_.size()) {
  const auto check_name = [&](const std::string& argument) {
    const size_t end = argument.find('=');
    if (end != std::string::npos) model.find_input(argument.substr(0, end));
  };
  const auto after_name = [&](const std::string& argument, size_t input) {
    if (values_[input].kind() != FOVEAL_NOTHING || shapes_[input]) {
      throw UsageError(fmt::format("input '{}' is given twice", ports_[input].name));
    }
    return argument.substr(std::string_view(ports_[input].name).size() + 1);
  };
  for (const std::string& argument : arguments.inputs) {
    if (const std::optional<size_t> input = named_input(argument)) {
      const std::string text = after_name(argument, *input);
      const foveal_port& port = ports_[*input];
      const auto parse = is_float(port.dtype) ? parse_number<double> : parse_number<int64_t>;
      values_[*input] = parse(text, port);
      if (values_[*input].kind() == FOVEAL_NOTHING) read(*input, text);
    } else {
      if (!fs::exists(argument)) check_name(argument);
      add_files(argument);
    }
  }
  for (const std::string& argument : arguments.shapes) {
    if (const std::optional<size_t> input = named_input(argument)) {
      shapes_[*input] = parse_extents(after_name(argument, *input));
    } else {
      check_name(argument);
      shapes_[only_free_input(argument)] = parse_extents(argument);
    }
  }
  if (!files_.empty()) free_input_ = only_free_input(files_.front());
}

void Inputs::feed_only_file() {
  if (files_.size() > 1) throw UsageError(fmt::format("expected one file, got {}", files_.size()));
  if (!files_.empty()) feed(files_.front());
}

std::optional<size_t> Inputs::named_input(const std::string& argument) const {
  // A name may itself hold '=', so the longest wins.
  std::optional<size_t> found;
  size_t longest = 0;
  for (size_t i = 0; i < ports_.size(); ++i) {
    const std::string prefix = std::string(ports_[i].name) + '=';
    if (prefix.size() > longest && argument.starts_with(prefix)) {
      found = i;
      longest = prefix.size();
    }
  }
  return found;
}

size_t Inputs::only_free_input(const std::string& argument) const {
  std::vector<size_t> free;
  std::string names;
  for (size_t i = 0; i < ports_.size(); ++i) {
    if (values_[i].kind() != FOVEAL_NOTHING || shapes_[i]) continue;
    names += fmt::format("{}'{}'", free.empty() ? "" : ", ", ports_[i].name);
    free.push_back(i);
  }
  if (free.size() == 1) return free.front();
  if (free.empty()) throw UsageError(fmt::format("the model has no input left for {}", argument));
  throw UsageError(fmt::format("write NAME={}, where NAME is one of {}", argument, names));
}

void Inputs::add_files(const std::string& path) {
  if (!fs::is_directory(path)) {
    files_.push_back(path);
    return;
  }
  const auto first = std::ssize(files_);
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (is_named_as_image(entry.path())) files_.push_back(entry.path());
  }
  if (std::ssize(files_) == first) throw std::runtime_error(path + " holds no JPEG or PNG files");
  std::sort(files_.begin() + first, files_.end());
}

void Inputs::read(size_t input, const std::string& file) {
  const foveal_port& port = ports_[input];
  Value& value = values_[input];
  if (is_npy(file)) {
    value = read_npy(file);
    // The format lacks the narrow types, so those come wide.
    if (port.dtype >= FOVEAL_BFLOAT16) value = value.converted(port.dtype);
    return;
  }
  Value image = read_image(file);
  std::optional<Model>& preprocessor = preprocessors_[input];
  if (!preprocessor) preprocessor = preprocessor_for(port, image_arguments_);
  value = adapted(std::move(preprocessor->run({std::move(image)}).front()), port);
  has_image_ = true;
}

}  // namespace foveal::cli
