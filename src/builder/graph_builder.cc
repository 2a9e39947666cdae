#include "builder/graph_builder.h"

#include <algorithm>

#include "core/limits.h"
#include "core/scope_exit.h"
#include "graph/captures.h"
#include "graph/nodes.h"
#include "runtime/model.h"

namespace foveal {
namespace {

/// The inputs that a node hands on to its subgraphs.
std::span<const Symbol> arguments_of(const library::Entry& entry, std::span<const Symbol> inputs) {
  if (entry.inputs.empty() || entry.inputs.back().arity != library::Arity::many) return {};
  return inputs.subspan(std::min(inputs.size(), entry.inputs.size() - 1));
}

Port declared_as(const Port& known, const Port& declared) {
  const auto check = [&](bool agrees) {
    require(agrees, "output '{}' is declared as {}, but is {}", declared.name, declared, known);
  };
  Port port = known;
  port.name = declared.name;
  if (!port.dtype) port.dtype = declared.dtype;
  check(!declared.dtype || declared.dtype == port.dtype);
  if (!declared.shape) return port;
  if (!port.shape) port.shape = declared.shape;
  check(port.shape->size() == declared.shape->size());
  for (size_t axis = 0; const Dimension& given : *declared.shape) {
    Dimension& dimension = (*port.shape)[axis++];
    if (dimension.extent < 0) dimension = given;
    check(given.extent < 0 || given.extent == dimension.extent);
  }
  return port;
}

}  // namespace

GraphBuilder::GraphBuilder(std::string name, Probes::Shapes shapes)
    : module_{.name = std::move(name)}, probes_(shapes) {}

Symbol GraphBuilder::input(Port port, const std::optional<Shape>& example) {
  check_outermost("an input");
  require(!port.name.empty(), "an input needs a name");
  Type least{port.dtype.value(), {}};
  for (const Dimension& dimension : port.shape.value()) {
    least.shape.push_back(dimension.extent < 0 ? 1 : dimension.extent);
  }
  least.check();
  if (example) {
    check_input(port, {least.dtype, *example});
    Type{least.dtype, *example}.check();
  }
  port.symbol = new_symbol(port.name, {});
  probes_.add_input(port, example);
  return graph_->inputs.emplace_back(std::move(port)).symbol;
}

Symbol GraphBuilder::input(const OneOrMany<Type>& types) {
  check_outermost("an input");
  const Symbol symbol = new_symbol({}, "input");
  probes_.add_input(symbol, types);
  return graph_->inputs.emplace_back(port_of(symbol)).symbol;
}

Symbol GraphBuilder::constant(const Tensor& tensor, const std::string& name) {
  check_open();
  const Symbol symbol = new_symbol(name, "constant");
  probes_.add_constant(symbol, tensor);
  graph_->constants.emplace_back(symbol, tensor);
  return symbol;
}

std::vector<Symbol> GraphBuilder::add(const Operation& operation, std::span<const Input> inputs,
                                      std::span<const Setting> settings, const std::string& name) {
  std::vector<Symbol> outputs;
  try {
    atomically([&] {
      std::vector<Symbol> symbols = symbols_for(operation.entry(), inputs);
      if (operation.entry() != nullptr) {
        outputs = add_node(operation, std::move(symbols), settings, name);
        return;
      }
      require(settings.empty() && name.empty(), "a function takes no attributes and no name");
      outputs = inline_function(operation, symbols);
    });
  } catch (const Error& error) {
    throw naming(operation, error);
  }
  return outputs;
}

std::vector<Symbol> GraphBuilder::symbols_for(const library::Entry* entry,
                                              std::span<const Input> inputs) {
  NumberTypes types(entry);
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::visit(Overloaded{[&](const Number& number) { types.see(number); },
                          [&](const Tensor& tensor) { types.see(i, tensor.dtype()); },
                          [&](Symbol symbol) {
                            if (symbol == no_symbol) return;
                            check_visible(symbol);
                            if (const auto dtype = port_of(symbol).dtype) types.see(i, *dtype);
                          }},
               inputs[i]);
  }
  std::vector<Symbol> symbols;
  for (const Input& input : inputs) {
    symbols.push_back(std::visit(Overloaded{[](Symbol symbol) { return symbol; },
                                            [&](const Tensor& tensor) { return constant(tensor); },
                                            [&](const Number& number) {
                                              return constant(scalar_of(
                                                  number, types.of(symbols.size(), number)));
                                            }},
                                 input));
  }
  return symbols;
}

std::vector<Symbol> GraphBuilder::add_node(const Operation& operation, std::vector<Symbol> inputs,
                                           std::span<const Setting> settings,
                                           const std::string& name) {
  const library::Entry& entry = *operation.entry();
  Node node{.op = &entry, .version = library::version, .inputs = std::move(inputs)};
  const Symbol first = next_symbol();
  const auto attribute_of = Overloaded{
      [](auto number) -> Attribute { return number; },
      [](std::string_view text) -> Attribute { return std::string(text); },
      []<class T>(std::span<const T> list) -> Attribute {
        return std::vector<T>(list.begin(), list.end());
      },
      [&](const Operation* body) -> Attribute {
        std::shared_ptr<const Graph> graph = subgraph(*body, arguments_of(entry, node.inputs));
        add_captures(*graph, first, node.captures);
        return graph;
      }};
  for (const Setting& setting : settings) {
    node.attributes.emplace_back(setting.name, std::visit(attribute_of, setting.value));
  }
  library::complete(entry, node);

  const auto add_outputs = [&](int count) {
    while (std::ssize(node.outputs) < count) {
      node.outputs.push_back(new_symbol(node.outputs.empty() ? name : "", entry.name));
    }
  };
  const std::optional<int> declared = library::output_count(entry, node);
  add_outputs(declared.value_or(0));
  const std::optional<int> found = probes_.check(node);
  require(declared || found, "the number of outputs depends on data");
  if (!declared) add_outputs(*found);
  probes_.add_outputs(node);

  node.label = node_label(node.outputs.empty() ? name : module_.symbol_names[node.outputs.front()],
                          entry.name);
  return graph_->nodes.emplace_back(std::move(node)).outputs;
}

std::vector<Symbol> GraphBuilder::inline_function(const Operation& function,
                                                  std::span<const Symbol> inputs) {
  require(depth_ < limits::nesting, "subgraphs and functions nest deeper than the limit of {}",
          limits::nesting);
  ++depth_;
  const ScopeExit leave([this] { --depth_; });
  std::vector<Symbol> outputs = function.trace()(*this, inputs);
  for (const Symbol symbol : outputs) check_visible(symbol);
  return outputs;
}

std::shared_ptr<const Graph> GraphBuilder::subgraph(const Operation& body,
                                                    std::span<const Symbol> arguments) {
  const auto graph = std::make_shared<Graph>();
  const ScopeExit close([this, outer = std::exchange(graph_, graph.get()), first = next_symbol()] {
    graph_ = outer;
    hide_from(first);
  });
  std::vector<Input> inputs;
  for (const Symbol argument : arguments) {
    const Symbol symbol = new_symbol({}, "argument");
    probes_.add_input_like(symbol, argument);
    // A loop may change the shapes of what it carries.
    graph->inputs.emplace_back(port_of(symbol)).shape.reset();
    inputs.emplace_back(symbol);
  }
  for (const Symbol symbol : add(body, inputs, {})) {
    graph->outputs.emplace_back(port_of(symbol)).shape.reset();
  }
  return subgraphs_.emplace_back(graph);
}

void GraphBuilder::output(const Port& port) {
  const std::string& name = port.name;
  const Symbol symbol = port.symbol;
  check_outermost("an output");
  check_visible(symbol);
  require(!name.empty(), "an output needs a name");
  require(std::ranges::find(graph_->outputs, name, &Port::name) == graph_->outputs.end(),
          "there is an output named '{}' already", name);
  if (name != module_.symbol_names[symbol]) check_free(name);
  graph_->outputs.push_back(declared_as(port_of(symbol), port));
  names_.insert(name);
}

void GraphBuilder::atomically(FunctionRef<void()> steps) {
  check_open();
  const Symbol first = next_symbol();
  const size_t constants = graph_->constants.size();
  const size_t nodes = graph_->nodes.size();
  try {
    steps();
  } catch (...) {
    graph_->constants.resize(constants);
    graph_->nodes.resize(nodes);
    hide_from(first);
    for (Symbol symbol = first; symbol < next_symbol(); ++symbol) {
      names_.erase(std::exchange(module_.symbol_names[symbol], {}));
    }
    throw;
  }
}

void GraphBuilder::finish() {
  if (is_finished_) return;
  require(depth_ == 0, "a graph cannot be finished while a function is traced");
  require(!graph_->outputs.empty(), "the graph has no outputs");
  is_finished_ = true;
}

const Module& GraphBuilder::module() const {
  require(is_finished_, "the graph is not finished");
  return module_;
}

Port GraphBuilder::port_of(Symbol symbol) const {
  const std::vector<Port>& inputs = module_.graph.inputs;
  const auto declared = std::ranges::lower_bound(inputs, symbol, {}, &Port::symbol);
  if (declared != inputs.end() && declared->symbol == symbol) return *declared;
  Port port = probes_.port_of(symbol);
  port.name = module_.symbol_names[symbol];
  return port;
}

void GraphBuilder::check_open() const {
  require(!is_finished_, "the graph is finished, and takes no more edits");
}

void GraphBuilder::check_outermost(std::string_view what) const {
  check_open();
  require(depth_ == 0, "{} cannot be added while a function is traced", what);
}

void GraphBuilder::check_visible(Symbol symbol) const {
  require(symbol != no_symbol, "expected a tensor, got nothing");
  require(is_visible_[symbol], "a symbol is used outside its subgraph, or after its step failed");
}

void GraphBuilder::check_free(const std::string& name) const {
  require(!names_.contains(name), "the name '{}' is taken", name);
}

Symbol GraphBuilder::new_symbol(std::string name, std::string_view stem) {
  // Users seldom put a colon in a name.
  for (size_t number = names_.size(); name.empty(); ++number) {
    name = fmt::format("{}:{}", stem, number);
    if (names_.contains(name)) name.clear();
  }
  check_free(name);
  module_.symbol_names.push_back(*names_.insert(std::move(name)).first);
  is_visible_.push_back(true);
  return next_symbol() - 1;
}

void GraphBuilder::hide_from(Symbol first) {
  std::fill(is_visible_.begin() + first, is_visible_.end(), false);
}

}  // namespace foveal
