#include "inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <random>

#include "dtypes.h"
#include "folders.h"

namespace foveal::cli {
namespace {

namespace fs = std::filesystem;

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

/// Floats are random, since zeros can be quicker. Integers are 1, which suits ids and masks alike.
Value made_up_input(const foveal_port& port, const std::optional<std::vector<int64_t>>& given) {
  if (port.dtype == FOVEAL_UNKNOWN_DTYPE || port.dtype == FOVEAL_STRING || port.is_sequence ||
      (port.rank < 0 && !given)) {
    throw UsageError(fmt::format("input '{}' takes {}: give it a file", port.name, port.type));
  }
  std::vector<int64_t> declared(port.shape, port.shape + std::max(port.rank, 0));
  std::ranges::replace(declared, -1, 1);
  const Value numbers = Value::zeros(FOVEAL_FLOAT32, given.value_or(declared));
  const bool is_whole = is_integer(port.dtype);
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run is to time the same data.
  std::minstd_rand random;
  std::uniform_real_distribution<float> uniform;
  for (float& number : numbers.elements<float>()) number = is_whole ? 1 : uniform(random);
  return numbers.converted(port.dtype);
}

bool is_npy(const std::string& file) {
  constexpr std::string_view magic = "\x93NUMPY";
  std::array<char, magic.size()> start{};
  if (fs::is_regular_file(file))
    std::ifstream(file, std::ios::binary).read(start.data(), start.size());
  return std::ranges::equal(start, magic) || file.ends_with(".npy");
}

}  // namespace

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

Model load_model(const Arguments& arguments) {
  return Model::load(arguments.model, {.threads = arguments.threads,
                                       .precision = arguments.precision.c_str(),
                                       .device = arguments.device.c_str(),
                                       .cache_dir = arguments.cache_dir.c_str()});
}

Inputs::Inputs(const Model& model, const Arguments& arguments)
    : model_(model),
      image_arguments_(arguments.image),
      ports_(model.inputs()),
      values_(ports_.size()),
      shapes_(ports_.size()),
      readers_(ports_.size()) {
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
      if (values_[*input].kind() == FOVEAL_NOTHING) values_[*input] = read(*input, text);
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

std::vector<foveal_input_hint> Inputs::hints() const {
  std::vector<foveal_input_hint> hints;
  for (size_t i = 0; i < ports_.size(); ++i) {
    const char* name = ports_[i].name;
    if (const auto& shape = shapes_[i]) hints.push_back({name, shape->data(), shape->size()});
    if (const auto* value = values_[i].handle()) hints.push_back({.name = name, .value = value});
  }
  return hints;
}

void Inputs::feed_only_file() {
  if (files_.size() > 1) throw UsageError(fmt::format("expected one file, got {}", files_.size()));
  if (!files_.empty()) feed(read(files_.front()));
}

void Inputs::make_up_the_rest() {
  for (size_t i = 0; i < ports_.size(); ++i) {
    if (values_[i].kind() == FOVEAL_NOTHING) values_[i] = made_up_input(ports_[i], shapes_[i]);
  }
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
  std::vector<std::string> found = images_in(path);
  if (found.empty()) found = arrays_in(path);
  if (found.empty()) throw std::runtime_error(path + " holds no JPEG, PNG, WebP or .npy files");
  std::ranges::move(found, std::back_inserter(files_));
}

Value Inputs::read(size_t input, const std::string& file) {
  const foveal_port& port = ports_[input];
  const auto format = image_arguments_.choices.find("format");
  const bool may_be_frame = format != image_arguments_.choices.end() && !format->second.empty() &&
                            (port.rank < 0 || port.rank >= 3);
  if (may_be_frame || !is_npy(file)) return reader_for(input).read(file);
  Value value = read_npy(file);
  // The format lacks the narrow types, so those come wide.
  return port.dtype >= FOVEAL_BFLOAT16 ? value.converted(port.dtype) : std::move(value);
}

const ImageReader& Inputs::reader_for(size_t input) {
  const std::lock_guard lock(readers_mutex_);
  std::optional<ImageReader>& reader = readers_[input];
  try {
    if (!reader) reader.emplace(model_, input, image_arguments_);
  } catch (const Error& error) {
    // No other file would fare better.
    throw std::runtime_error(error.what());
  }
  has_image_ = true;
  return *reader;
}

}  // namespace foveal::cli
