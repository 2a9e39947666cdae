#include "train/editing.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_set>

#include "graph/graph_index.h"
#include "graph/nodes.h"
#include "ir/evaluate.h"
#include "ops/random.h"

namespace foveal::train {
namespace {

bool is_uniform(const Tensor& tensor) {
  const std::vector<double> numbers = tensor.aligned().to_doubles();
  return std::ranges::adjacent_find(numbers, std::not_equal_to()) == numbers.end();
}

Symbol add_constant(Module& module, std::string name, const Tensor& tensor) {
  std::vector<std::string>& names = module.symbol_names;
  while (std::ranges::count(names, name) > 0) name += '\'';
  names.push_back(std::move(name));
  return module.graph.constants.emplace_back(static_cast<Symbol>(names.size()) - 1, tensor).first;
}

Tensor uniform_noise(const Type& type, double bound, uint64_t seed) {
  Program program;
  program.set_outputs({{ops::random_uniform(program, type, -bound, bound, {seed, true})}});
  return evaluate(program, {}).front();
}

/// The axis of a layer's weights that counts its outputs, if it is a layer.
std::optional<int> class_axis(const Node& node) {
  if (is_one_of(node, "Conv conv linear")) return 0;
  if (is_one_of(node, "MatMul")) return 1;
  if (is_one_of(node, "Gemm")) return attribute_or<int64_t>(node, "transB", 0) != 0 ? 0 : 1;
  if (is_one_of(node, "matmul")) return attribute_or<int64_t>(node, "transpose_b", 0) != 0 ? 0 : 1;
  return {};
}

/// Walks from the output back to the layer, and changes the count of classes on the way.
class HeadReplacer {
 public:
  HeadReplacer(Module& module, int64_t classes, uint64_t seed)
      : module_(module), index_(module), classes_(classes), seed_(seed) {}

  std::vector<Symbol> replace(Symbol output) {
    std::vector<Node*> after;
    Node* layer = producer(output);
    for (; layer != nullptr && !class_axis(*layer); layer = producer(data_input(*layer))) {
      if (!is_one_of(*layer, between)) break;
      after.push_back(layer);
    }
    const std::optional<int> axis = layer != nullptr ? class_axis(*layer) : std::nullopt;
    const Tensor* weights = axis ? index_.constant(input_of(*layer, 1)) : nullptr;
    if (weights == nullptr || !is_float(weights->dtype()) || weights->rank() < 2 ||
        attribute_or<int64_t>(*layer, "group", 1) * attribute_or<int64_t>(*layer, "groups", 1) !=
            1) {
      fail(ErrorCode::unsupported,
           "cannot give '{}' a new head: expected a product or a convolution with float weights "
           "behind it, got {}",
           module_.symbol_names[output], layer != nullptr ? layer->label : "no node");
    }
    old_classes_ = weights->shape()[*axis];
    const Type type{weights->dtype(), weights->shape().with(*axis, classes_)};
    const auto fan_in = static_cast<double>(type.shape.with(*axis, 1).product());
    set(layer->inputs[1], uniform_noise(type, 1 / std::sqrt(fan_in), seed_));
    if (input_of(*layer, 2) != no_symbol) clear_bias(*layer, layer->inputs[2]);
    for (Node* node : after) follow(*node);
    for (Port& port : module_.graph.outputs) {
      if (port.symbol == output && port.shape) recount(*port.shape, &Dimension::extent);
    }
    return replaced_;
  }

 private:
  static constexpr std::string_view between =
      "Add AveragePool Cast Dropout Flatten GlobalAveragePool Identity LogSoftmax ReduceMean Relu "
      "Reshape Sigmoid Softmax Squeeze add bias_add dropout flatten log_softmax reduce_mean relu "
      "sigmoid softmax squeeze";

  Node* producer(Symbol symbol) { return const_cast<Node*>(index_.producer(symbol)); }

  Symbol data_input(const Node& node) const {
    return input_of(node, index_.constant(input_of(node, 0)) != nullptr ? 1 : 0);
  }

  void set(Symbol symbol, const Tensor& tensor) {
    *const_cast<Tensor*>(index_.constant(symbol)) = tensor;
    replaced_.push_back(symbol);
  }

  /// The last extent that counts the classes.
  template <class Extents, class Projection = std::identity>
  void recount(Extents& extents, Projection extent_of = {}) const {
    const auto reversed = std::views::reverse(extents);
    const auto found = std::ranges::find(reversed, old_classes_, extent_of);
    if (found != reversed.end()) std::invoke(extent_of, *found) = classes_;
  }

  void clear_bias(const Node& node, Symbol symbol) {
    const Tensor* bias = index_.constant(symbol);
    if (bias == nullptr) {
      fail(ErrorCode::unsupported, "cannot make a new head: the bias of {} is not a constant",
           node.label);
    }
    Type type = bias->type();
    recount(type.shape);
    set(symbol, Tensor::zeros(type));
  }

  void follow(Node& node) {
    if (is_one_of(node, "Add add bias_add"))
      clear_bias(node, input_of(node, data_input(node) == node.inputs[0] ? 1 : 0));
    const Tensor* shape = is_one_of(node, "Reshape") ? index_.constant(input_of(node, 1)) : nullptr;
    if (shape == nullptr) return;
    std::vector<int64_t> extents = shape->aligned().to_ints();
    recount(extents);
    node.inputs[1] = add_constant(module_, "head.shape", Tensor::of(shape->shape(), extents));
  }

  Module& module_;
  GraphIndex index_;
  int64_t classes_;
  uint64_t seed_;
  int64_t old_classes_ = 0;
  std::vector<Symbol> replaced_;
};

}  // namespace

void untie_weights(Module& module) {
  Graph& graph = module.graph;
  std::vector<std::pair<Symbol, Tensor>> copies;
  {
    const GraphIndex index(module);
    std::erase_if(graph.nodes, [&](const Node& node) {
      const Tensor* original =
          is_one_of(node, "Identity") ? index.constant(input_of(node, 0)) : nullptr;
      if (original == nullptr || !is_float(original->dtype()) || node.outputs.empty() ||
          node.outputs[0] == no_symbol) {
        return false;
      }
      copies.emplace_back(node.outputs[0], *original);
      return true;
    });
  }
  graph.constants.insert(graph.constants.end(), copies.begin(), copies.end());

  // Weights that are shared on purpose are seldom vectors of one number.
  const GraphIndex index(module);
  std::unordered_set<Symbol> used;
  for (Node& node : graph.nodes) {
    for (Symbol& symbol : node.inputs) {
      const Tensor* tensor = index.constant(symbol);
      if (tensor == nullptr || used.insert(symbol).second || !is_float(tensor->dtype()) ||
          tensor->rank() != 1 || tensor->size() < 2 || !is_uniform(*tensor)) {
        continue;
      }
      const std::string name =
          fmt::format("{}.{}", module.symbol_names[symbol], module.symbol_names.size());
      symbol = add_constant(module, name, Tensor(*tensor));
    }
  }
}

std::vector<Symbol> replace_head(Module& module, Symbol output, int64_t classes, uint64_t seed) {
  return HeadReplacer(module, classes, seed).replace(output);
}

}  // namespace foveal::train
