#include "ops/preprocess.h"

#include "api/boundary.h"
#include "api/handles.h"
#include "graph/lowering.h"

using namespace foveal;
using namespace foveal::api;

namespace {

/// The place of an attribute's text among `choices`, which come in the order of `Choice`.
template <class Choice>
Choice choose(const NodeContext& node, const char* name,
              std::initializer_list<std::string_view> choices) {
  const std::string& text = node.get<std::string>(name);
  const auto* found = std::ranges::find(choices, text);
  if (found != choices.end()) return static_cast<Choice>(found - choices.begin());
  std::string names;
  for (const std::string_view choice : choices) names += fmt::format(" or '{}'", choice);
  fail("{}: expected {}, got '{}'", name, names.substr(4), text);
}

ops::PreprocessOptions options_of(const NodeContext& node) {
  const std::initializer_list<std::string_view> formats = {"rgb", "bgr", "grey"};
  ops::PreprocessOptions options{.from = choose<ops::PixelFormat>(node, "format", formats),
                                 .to = choose<ops::PixelFormat>(node, "to", formats),
                                 .size = node.dims("size"),
                                 .fit = choose<ops::Fit>(node, "fit", {"stretch", "crop"}),
                                 .channels_last = choose<bool>(node, "layout", {"nchw", "nhwc"}),
                                 .mean = node.get<std::vector<double>>("mean"),
                                 .std = node.get<std::vector<double>>("std")};
  options.check();
  return options;
}

constexpr Operator preprocess_operator{
    "Preprocess", "format to size fit layout mean std",
    [](const NodeContext& node) -> Results { return preprocess(node.input(0), options_of(node)); }};

std::vector<double> numbers_or(const double* numbers, size_t count, double fallback) {
  if (count == 0) return {fallback};
  return {numbers, not_null(numbers, "mean or std") + count};
}

Module preprocess_module(const foveal_preprocess_options& given) {
  constexpr Symbol image = 0;
  constexpr Symbol batch = 1;
  const std::string format = text_or(given.format, "rgb");
  Node node{.label = "preprocessing",
            .op = &preprocess_operator,
            .inputs = {image},
            .outputs = {batch},
            .attributes = {{"format", format},
                           {"to", text_or(given.to, format == "grey" ? "grey" : "rgb")},
                           {"fit", text_or(given.fit, "stretch")},
                           {"layout", text_or(given.layout, "nchw")},
                           {"mean", numbers_or(given.mean, given.mean_count, 0)},
                           {"std", numbers_or(given.std, given.std_count, 1)}}};
  if (given.height != 0 || given.width != 0) {
    node.attributes.emplace_back("size", std::vector{given.height, given.width});
  }
  Module module{.name = node.label,
                .graph = {.inputs = {{image, "image", DType::u8}},
                          .outputs = {{batch, "batch", DType::f32}},
                          .nodes = {node}},
                .symbol_names = {"image", "batch"}};
  // Wrong options are refused now, not at the first image.
  Program program;
  Lowering lowering(module, program);
  options_of(NodeContext(lowering, node));
  return module;
}

}  // namespace

foveal_status foveal_preprocess_create(const foveal_preprocess_options* options,
                                       foveal_model** model) {
  return give(model,
              [&] { return new foveal_model(preprocess_module(read_options(options)), {}); });
}
