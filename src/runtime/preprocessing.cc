#include "runtime/preprocessing.h"

#include <fmt/format.h>

#include <sstream>

#include "formats/preprocess_json.h"
#include "graph/lowering.h"
#include "ops/movement.h"
#include "ops/preprocess.h"

namespace foveal {
namespace {

using ops::PreprocessOptions;

// In the sequence that holds frames, each run of crops from one frame has its `FrameShape`, as a
// string since lowering can read those; then its recipes, and the bytes that each plane spans.

Tensor frame_shape_text(const ops::FrameShape& shape) {
  return Tensor::of_strings({}, {fmt::format("{} {} {}", fmt::join(shape.source, " "),
                                             fmt::join(shape.result, " "), shape.taps)});
}

ops::FrameShape frame_shape_in(Value text) {
  require(text.type() == Type{DType::string, {}}, "expected frames, got a sequence of tensors");
  ops::FrameShape shape{};
  std::istringstream(std::string(text.fetch().elements<std::string_view>().front())) >>
      shape.source[0] >> shape.source[1] >> shape.result[0] >> shape.result[1] >> shape.taps;
  require(std::ranges::max(shape.source) <= ops::longest_image_side, "the frames are malformed");
  return shape;
}

Value plane_within(Value bytes, int64_t rows, int64_t row_bytes) {
  const int64_t stride = rows > 1 ? (bytes.size() - row_bytes) / (rows - 1) : 1;
  return windows(bytes, 0, {{.size = row_bytes, .stride = stride}});
}

Value preprocess_frames(std::span<const Value> parts, const PreprocessOptions& options) {
  const ops::PixelLayout& pixels = options.pixels();
  const size_t group = 2 + pixels.plane_count;
  require(!parts.empty() && parts.size() % group == 0, "expected frames of {}", pixels.name);
  std::vector<Value> batches;
  for (; !parts.empty(); parts = parts.subspan(group)) {
    const ops::FrameShape shape = frame_shape_in(parts[0]);
    std::vector<Value> planes;
    for (int i = 0; i < pixels.plane_count; ++i) {
      planes.push_back(plane_within(parts[2 + i], pixels.planes[i].rows(shape.source[0]),
                                    pixels.planes[i].row_bytes(shape.source[1])));
    }
    batches.push_back(ops::preprocess(planes, parts[1], shape, options));
  }
  return concat(batches, 0);
}

Results lower_preprocessing(const NodeContext& node) {
  const PreprocessOptions options = preprocess_from_json(node.get<std::string>("settings"));
  Value batch = std::holds_alternative<Value>(node.item(0))
                    ? ops::preprocess(node.input(0), options)
                    : preprocess_frames(node.sequence(0), options);
  const int64_t images = options.has_batch_axis() ? node.integer("images", -1) : 1;
  require(images < 0 || batch.dim(0) == images, "expected a batch of {}, got {} images", images,
          batch.dim(0));
  if (!options.has_channels_last()) batch = ops::channels_first(batch);
  return options.has_batch_axis() ? batch : ops::squeeze(batch, {0});
}

constexpr Operator preprocess_operator{"Preprocess", "settings images", lower_preprocessing};

/// Makes the node that computes `batch`, and gives the input that it reads.
Port add_preprocessing(Module& module, const PreprocessOptions& options, std::string name,
                       Symbol batch, int64_t images) {
  const ops::PixelLayout& pixels = options.pixels();
  std::vector<Dimension> shape{{.name = pixels.plane_count > 1 ? "rows" : "height"},
                               {.name = "width"}};
  if (pixels.plane_count == 1) {
    shape.push_back({pixels.planes[0].cell_bytes / pixels.planes[0].block_width});
  }
  const auto image = static_cast<Symbol>(module.symbol_names.size());
  module.symbol_names.push_back(name);
  module.graph.nodes.insert(module.graph.nodes.begin(),
                            {.label = "preprocessing",
                             .op = &preprocess_operator,
                             .inputs = {image},
                             .outputs = {batch},
                             .attributes = {{"settings", to_json(options)}, {"images", images}}});
  return {image, std::move(name), DType::u8, std::move(shape)};
}

size_t image_input_of(const Module& module, const std::string& name) {
  const std::vector<Port>& ports = module.graph.inputs;
  std::vector<size_t> found;
  for (size_t i = 0; i < ports.size(); ++i) {
    const size_t rank = ports[i].shape ? ports[i].shape->size() : 4;
    if (name.empty() ? ports.size() == 1 || rank == 4 : ports[i].name == name) found.push_back(i);
  }
  require(found.size() == 1 || name.empty(), "the model has no input named '{}'", name);
  require(found.size() == 1, "input: name the one of the model's {} inputs that takes images",
          ports.size());
  return found.front();
}

void suit_type(const Port& port, PreprocessOptions& options) {
  if (!port.dtype) return;
  require(options.dtype.empty() || options.result_dtype() == *port.dtype,
          "dtype: input '{}' takes {}, not {}", port.name, port, options.dtype);
  options.dtype = to_string(*port.dtype);
  if (!options.scale.empty() || !options.zero_point.empty()) return;
  if (options.mean.empty() && options.std.empty() && size_of(*port.dtype) == 1) {
    // Such models are quantized so that the pixels span their type.
    if (port.dtype == DType::i8) options.zero_point = {-128};
  } else if (port.scale != 0) {
    options.scale = {port.scale};
    options.zero_point = {static_cast<double>(port.zero_point)};
  }
}

void suit_shape(const Port& port, std::span<const Dimension> shape, PreprocessOptions& options) {
  const bool has_batch_axis = shape.size() == 4;
  const int64_t first = shape.last(3).front().extent;
  const int64_t last = shape.back().extent;
  if (options.layout.empty()) {
    const bool is_last = first != 3 && (last == 3 || (last == 1 && first != 1));
    options.layout = std::string(has_batch_axis ? "n" : "") + (is_last ? "hwc" : "chw");
  }
  const bool is_last = options.has_channels_last();
  const int64_t channels = is_last ? last : first;
  if (options.to.empty() && channels > 0) options.to = channels == 1 ? "grey" : "rgb";
  require(options.has_batch_axis() == has_batch_axis &&
              (channels < 0 || channels == options.channels()),
          "input '{}' takes {}, not an image of {} channels as '{}'", port.name, port,
          options.channels(), options.layout);

  const std::span<const Dimension> sides = shape.last(is_last ? 3 : 2).first(2);
  if (options.size.empty() && sides[0].extent > 0 && sides[1].extent > 0) {
    options.size = {static_cast<double>(sides[0].extent), static_cast<double>(sides[1].extent)};
  }
  for (size_t axis = 0; axis < 2; ++axis) {
    require(sides[axis].extent < 0 ||
                ops::setting_at(options.size, axis) == static_cast<double>(sides[axis].extent),
            "size: input '{}' takes {}, so give a size that fits it", port.name, port);
  }
}

void append_planes(const Frame& frame, std::vector<Tensor>& parts) {
  const ops::PixelLayout& pixels = frame.options.pixels();
  require(frame.planes[0].data != nullptr, "the first plane is null");
  Frame::Plane memory;
  int64_t offset = 0;
  for (int i = 0; i < std::ssize(frame.planes); ++i) {
    const Frame::Plane& given = frame.planes[i];
    if (i >= pixels.plane_count) {
      require(given.data == nullptr, "{} has no plane {}", pixels.name, i);
      continue;
    }
    const ops::PlaneLayout& layout = pixels.planes[i];
    const int64_t rows = layout.rows(frame.size[0]);
    const int64_t row_bytes = layout.row_bytes(frame.size[1]);
    int64_t stride = given.stride;
    if (given.data != nullptr) {
      memory = given;
      offset = 0;
    } else if (stride == 0) {
      stride = layout.row_bytes(frame.planes[0].stride);
    }
    if (stride == 0) stride = row_bytes;
    require(stride >= row_bytes && stride <= INT32_MAX,
            "plane {}: a stride of {} does not hold a row of {} bytes", i, stride, row_bytes);
    const int64_t spanned = (rows - 1) * stride + row_bytes;
    require(memory.bytes == 0 || offset + spanned <= memory.bytes,
            "plane {} of {}, {} wide and {} high, needs {} bytes, but there are {}", i, pixels.name,
            frame.size[1], frame.size[0], offset + spanned, memory.bytes);
    parts.emplace_back(Type{DType::u8, {spanned}}, memory.data + offset);
    offset += rows * stride;
  }
}

}  // namespace

Module preprocess_module(const PreprocessOptions& options) {
  options.check();
  constexpr Symbol batch = 0;
  Module module{.name = "preprocessing", .symbol_names = {"batch"}};
  module.graph.outputs.push_back({batch, "batch", options.result_dtype()});
  module.graph.inputs.push_back(add_preprocessing(module, options, "image", batch, -1));
  return module;
}

PreprocessOptions suited_to(const Module& module, PreprocessOptions options) {
  require(preprocessing_of(module) == nullptr, "the model has preprocessing already");
  const Port& port = module.graph.inputs[image_input_of(module, options.input)];
  require(!port.is_sequence && (!port.shape || port.shape->size() == 3 || port.shape->size() == 4),
          "input '{}' takes {}, not an image", port.name, port);
  options.input = port.name;
  if (port.shape) suit_shape(port, *port.shape, options);
  suit_type(port, options);
  options.check();
  return options;
}

Module with_preprocessing(Module module, const PreprocessOptions& options) {
  const PreprocessOptions suited = suited_to(module, options);
  Port& port = module.graph.inputs[image_input_of(module, suited.input)];
  module.symbol_names[port.symbol] += ".preprocessed";
  port = add_preprocessing(module, suited, port.name, port.symbol,
                           port.shape ? port.shape->front().extent : -1);
  return module;
}

bool takes_frames(const Module& module, const Port& input) {
  return preprocessing_of(module) != nullptr && module.graph.nodes[0].inputs[0] == input.symbol;
}

const std::string* preprocessing_of(const Module& module) {
  const std::vector<Node>& nodes = module.graph.nodes;
  if (nodes.empty() || nodes[0].op != &preprocess_operator) return nullptr;
  return std::get_if<std::string>(&nodes[0].attributes.front().second);
}

std::vector<Tensor> frames_input(std::span<const Frame> frames) {
  require(!frames.empty(), "expected at least one frame");
  const ops::ImageSize result = ops::result_size(frames[0].options, frames[0].size);
  std::vector<Tensor> parts;
  while (!frames.empty()) {
    const Frame& first = frames.front();
    std::vector<ops::ImageRecipe> recipes;
    for (const Frame& frame : frames) {
      if (frame.size != first.size || frame.planes != first.planes) break;
      require(ops::result_size(frame.options, frame.size) == result,
              "the images of a batch come out in different sizes: give a size");
      recipes.push_back(ops::recipe_for(frame.options, frame.size));
    }
    parts.push_back(frame_shape_text(ops::frame_shape(first.options, first.size, result, recipes)));
    parts.push_back(
        Tensor::copy_of({DType::f32, {std::ssize(recipes), ops::recipe_floats}}, recipes.data()));
    append_planes(first, parts);
    frames = frames.subspan(recipes.size());
  }
  return parts;
}

}  // namespace foveal
