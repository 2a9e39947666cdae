#include "train/parameters.h"

#include <fnmatch.h>
#include <algorithm>
#include <map>
#include <set>

#include "graph/graph_index.h"
#include "graph/nodes.h"

namespace foveal::train {
namespace {

/// The inputs of some operators that take weights.
struct WeightInputs {
  std::string_view operators;
  size_t begin;
  size_t end;
};

constexpr WeightInputs weight_inputs[] = {
    {"Conv ConvTranspose FusedConv adder_conv conv conv_transpose linear scale", 1, 3},
    {"BatchNormalization GroupNormalization InstanceNormalization LayerNormalization "
     "RMSNormalization SimplifiedLayerNormalization instance_norm layer_norm",
     1, 3},
    {"BiasGelu FastGelu PRelu bias_add prelu", 1, 2},
    {"Einsum FusedGemm FusedMatMul Gemm MatMul matmul", 0, 3},
    {"GRU LSTM RNN gru lstm rnn", 1, 4},
    {"Gather gather", 0, 1},
    {"SkipLayerNormalization", 2, 5},
    {"batch_norm batch_norm_training", 3, 5},
    {"embedding", 1, SIZE_MAX},
};

/// What a weight may pass through, as their first input, on the way to its layer.
constexpr std::string_view carriers =
    "Cast DequantizeLinear Expand Flatten Identity QuantizeLinear Reshape Slice Split Squeeze Tile "
    "Transpose Unsqueeze cast fake_quantize reshape transpose";

class WeightFinder {
 public:
  WeightFinder(const Module& module, Symbol output) : index_(module) {
    for (const auto& [symbol, tensor] : module.graph.constants) {
      if (is_float(tensor.dtype()) && tensor.size() > 0) sources_[symbol] = {symbol};
    }
    SymbolSet needed{output};
    for (const size_t place : nodes_behind(index_.nodes(), needed)) visit(index_.nodes()[place]);
  }

  /// Whether a node reads the constant, and whether as a weight.
  bool is_used(Symbol symbol) const { return used_.contains(symbol); }
  bool is_weight(Symbol symbol) const { return weights_.contains(symbol); }

  Dims order_of(Symbol symbol) const {
    const int rank = index_.constant(symbol)->rank();
    const auto found = weights_.find(symbol);
    const Node* layer = found != weights_.end() ? found->second : nullptr;
    const bool has_filters_first = layer != nullptr && rank >= 2 && input_of(*layer, 1) == symbol &&
                                   (is_one_of(*layer, "Conv FusedConv conv linear") ||
                                    attribute_or<int64_t>(*layer, "transB", 0) != 0);
    return has_filters_first ? Dims::range(2, rank) + Dims{1, 0} : Dims::range(0, rank);
  }

 private:
  void visit(const Node& node) {
    used_.insert(node.inputs.begin(), node.inputs.end());
    used_.insert(node.captures.begin(), node.captures.end());
    bool is_learned =
        std::ranges::any_of(node.inputs, [&](Symbol s) { return learned_.contains(s); });
    const auto* rule = std::ranges::find_if(
        weight_inputs, [&](const WeightInputs& each) { return is_one_of(node, each.operators); });
    const bool has_rule = rule != std::end(weight_inputs);
    // Before the first layer, such constants only bring the input to its range.
    const bool may_join = is_learned && is_one_of(node, "Add Concat Mul add concat mul");
    std::vector<Symbol> passed_on;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const auto found = sources_.find(node.inputs[i]);
      if (found == sources_.end()) continue;
      for (const Symbol constant : found->second) {
        if (has_rule ? i >= rule->begin && i < rule->end && index_.constant(constant)->rank() > 0
                     : may_join && looks_learned(node, constant)) {
          weights_.emplace(constant, &node);
          is_learned = true;
        } else if (is_one_of(node, "Concat") || (i == 0 && is_one_of(node, carriers))) {
          passed_on.push_back(constant);
        }
      }
    }
    for (const Symbol symbol : node.outputs) {
      if (symbol == no_symbol) continue;
      if (is_learned && !is_one_of(node, "Shape")) learned_.insert(symbol);
      if (!passed_on.empty()) sources_[symbol] = passed_on;
    }
  }

  /// Tells a bias, a scale or a table of positions from the numbers of a formula, and from a mask.
  bool looks_learned(const Node& node, Symbol constant) const {
    const Tensor& tensor = *index_.constant(constant);
    const std::string& name = index_.module().symbol_names[constant];
    if (tensor.rank() == 0 || name.find("Constant") != std::string::npos) return false;
    if (tensor.size() == 1) {
      return is_one_of(node, "Add add") && std::ranges::any_of(node.inputs, [&](Symbol symbol) {
               const Node* before = index_.producer(symbol);
               return before != nullptr && is_one_of(*before, "MatMul matmul");
             });
    }
    constexpr double masking = 1e4;
    return std::ranges::all_of(tensor.aligned().to_doubles(),
                               [](double number) { return std::abs(number) < masking; });
  }

  GraphIndex index_;
  std::map<Symbol, std::vector<Symbol>> sources_;  // The constants that a symbol is a view of.
  std::set<Symbol> used_;
  std::set<Symbol> learned_;               // They depend on a weight.
  std::map<Symbol, const Node*> weights_;  // With the first layer that uses each.
};

/// Remembers which of its patterns have matched.
class Patterns {
 public:
  explicit Patterns(std::span<const std::string> patterns)
      : patterns_(patterns), is_matched_(patterns.size()) {}

  bool matches(const std::string& name) {
    bool any = false;
    for (size_t i = 0; i < patterns_.size(); ++i) {
      if (patterns_[i] == name || fnmatch(patterns_[i].c_str(), name.c_str(), 0) == 0)
        is_matched_[i] = any = true;
    }
    return any;
  }

  void check(std::string_view option, const std::string& example) const {
    for (size_t i = 0; i < patterns_.size(); ++i) {
      require(is_matched_[i], "{}: '{}' matches no weight; their names are such as '{}'", option,
              patterns_[i], example);
    }
  }

 private:
  std::span<const std::string> patterns_;
  std::vector<bool> is_matched_;
};

}  // namespace

std::vector<Parameter> choose_parameters(const Module& module, Symbol output,
                                         const Options& options, std::span<const Symbol> new_head) {
  const WeightFinder finder(module, output);
  Patterns frozen(options.freeze), chosen(options.train);
  std::vector<Parameter> parameters;
  std::string example;
  for (const auto& [symbol, tensor] : module.graph.constants) {
    if (!is_float(tensor.dtype()) || tensor.size() == 0 || !finder.is_used(symbol)) continue;
    const std::string& name = module.symbol_names[symbol];
    const bool is_weight = finder.is_weight(symbol);
    if (is_weight && example.empty()) example = name;
    // A constant that does not look like a weight is trained only under its full name.
    const bool is_eligible = is_weight || std::ranges::count(options.train, name) > 0;
    const bool is_chosen = is_eligible && (chosen.matches(name) || options.train.empty());
    const bool is_frozen = frozen.matches(name);
    if ((is_chosen && !is_frozen) || std::ranges::count(new_head, symbol) > 0)
      parameters.push_back({symbol, tensor.type(), finder.order_of(symbol)});
  }
  frozen.check("freeze", example);
  chosen.check("train", example);
  require(!parameters.empty(), "{}",
          example.empty() ? "the model has no float weights to train" : "every weight is frozen");
  return parameters;
}

}  // namespace foveal::train
