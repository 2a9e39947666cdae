#include "builder/probes.h"

#include <algorithm>
#include <array>

#include "graph/lowering.h"
#include "runtime/inspector.h"

namespace foveal {
namespace {

/// What open extents are taken as. Between them they pass the windows, strides and patches of real
/// networks, and broadcast against anything. The last probe is the one that takes examples.
constexpr auto trial_extents = std::to_array<int64_t>({224, 240, 32, 1, 6});

/// How much a probe knows of a symbol, from the most to the least.
enum class Knowledge : uint8_t { sure, guessed, none };

}  // namespace

class Probes::Probe final : private DataSource {
 public:
  explicit Probe(size_t index)
      : lowering_(Module{}, program_), extent_(trial_extents[index]), is_high_(index % 2 == 0) {
    program_.set_data_source(this);
  }

  Program& program() { return program_; }
  int64_t extent() const { return extent_; }
  const Item& item(Symbol symbol) const { return lowering_.item(symbol); }
  Knowledge knowledge(Symbol symbol) const {
    return symbol == no_symbol ? Knowledge::sure : knowledge_[symbol];
  }

  void define(Symbol symbol, const Item& item, Knowledge knowledge) {
    lowering_.bind(Graph{.inputs = {{symbol}}}, {&item, 1});
    knowledge_.resize(std::max<size_t>(knowledge_.size(), symbol + 1));
    knowledge_[symbol] = knowledge;
  }

  void define_constant(Symbol symbol, const Tensor& tensor) {
    lowering_.bind(Graph{.constants = {{symbol, tensor}}}, {});
    define(symbol, Item(item(symbol)), Knowledge::sure);
  }

  /// Throws only if nothing was guessed on the way to the fault.
  void lower(const Node& node) {
    results_.reset();
    latest_ = Knowledge::sure;
    for (const std::vector<Symbol>* symbols : {&node.inputs, &node.captures}) {
      for (const Symbol symbol : *symbols) latest_ = std::max(latest_, knowledge(symbol));
    }
    if (latest_ == Knowledge::none) return;
    is_first_condition_ = true;
    try {
      results_ = node.op->lower(NodeContext(lowering_, node)).items;
    } catch (const NeedsData&) {
      latest_ = Knowledge::none;
    } catch (const Error&) {
      if (latest_ == Knowledge::sure) throw;
    }
  }

  const std::optional<std::vector<Item>>& results() const { return results_; }

  void define_outputs(const Node& node) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const bool is_known = results_ && i < results_->size();
      define(node.outputs[i], is_known ? (*results_)[i] : Item(),
             is_known ? latest_ : Knowledge::none);
    }
  }

 private:
  Tensor fetch(Id id) override {
    const Type& type = program_[id].type;
    if (type.dtype == DType::boolean && type.size() == 1) {
      // Either answer may come, and a loop that were always told to go on would never end.
      const bool answer = is_high_ && std::exchange(is_first_condition_, false);
      return Tensor::scalar(answer ? 1 : 0, DType::boolean).reshaped(type.shape);
    }
    latest_ = Knowledge::guessed;
    if (type.dtype == DType::string) return Tensor(type);
    const Tensor element = Tensor::scalar(is_high_ ? 1 : 0, type.dtype);
    return Tensor::copy_of(type, element.data(), Dims::filled(type.shape.size(), 0));
  }

  int64_t fetch_extent(Id /*id*/, int64_t most) override {
    latest_ = Knowledge::guessed;
    return is_high_ ? most : most / 2;
  }

  Program program_;
  Lowering lowering_;
  int64_t extent_;
  bool is_high_;
  std::vector<Knowledge> knowledge_;  // By symbol.

  // Of the node that was last lowered.
  std::optional<std::vector<Item>> results_;
  Knowledge latest_ = Knowledge::sure;
  bool is_first_condition_ = true;
};

Probes::Probes(Shapes shapes) {
  const size_t count = shapes == Shapes::exact ? 2 : trial_extents.size();
  while (probes_.size() < count) probes_.push_back(std::make_unique<Probe>(probes_.size()));
}

Probes::~Probes() = default;

void Probes::add_input(const Port& port, const std::optional<Shape>& example) {
  for (const auto& probe : probes_) {
    Type type{port.dtype.value(), {}};
    for (const Dimension& dimension : port.shape.value()) {
      type.shape.push_back(dimension.extent < 0 ? probe->extent() : dimension.extent);
    }
    if (example && probe == probes_.back()) type.shape = *example;
    try {
      probe->define(port.symbol, probe->program().input(type), Knowledge::sure);
    } catch (const Error&) {
      // Many open extents can multiply to more than a tensor may hold.
      probe->define(port.symbol, {}, Knowledge::none);
    }
  }
}

void Probes::add_input(Symbol symbol, const OneOrMany<Type>& types) {
  for (const auto& probe : probes_) {
    const auto input = [&](const Type& type) { return probe->program().input(type); };
    probe->define(symbol, map_members<Value>(types, input), Knowledge::sure);
  }
}

void Probes::add_input_like(Symbol symbol, Symbol like) {
  for (const auto& probe : probes_) {
    const auto input = [&](Value value) { return probe->program().input(value.type()); };
    probe->define(symbol, map_members<Value>(probe->item(like), input), probe->knowledge(like));
  }
}

void Probes::add_constant(Symbol symbol, const Tensor& tensor) {
  for (const auto& probe : probes_) probe->define_constant(symbol, tensor);
}

std::optional<int> Probes::check(const Node& node) {
  std::optional<Error> fault;
  std::optional<int> count;
  for (const auto& probe : probes_) {
    try {
      probe->lower(node);
    } catch (const Error& error) {
      if (!fault) fault = error;
    }
    if (!probe->results()) continue;
    const auto given = static_cast<int>(probe->results()->size());
    require(count.value_or(given) == given || !node.outputs.empty(),
            "the number of outputs depends on an open extent, or on data");
    count = given;
  }
  if (!count && fault) throw Error(*fault);
  return count;
}

void Probes::add_outputs(const Node& node) {
  for (const auto& probe : probes_) probe->define_outputs(node);
}

Port Probes::port_of(Symbol symbol) const {
  Port port{symbol};
  bool is_first = true;
  int witnesses = 0;
  for (const auto& probe : probes_) {
    if (probe->knowledge(symbol) == Knowledge::none) continue;
    const Item& item = probe->item(symbol);
    port.is_sequence |= std::holds_alternative<std::vector<Value>>(item);
    port.is_optional |= std::holds_alternative<std::monostate>(item);
    for (const Value value : members(item))
      widen_port(port, value.type(), std::exchange(is_first, false));
    ++witnesses;
  }
  // One probe alone cannot tell what it made up from what is fixed.
  if (witnesses < 2 && port.shape) std::ranges::fill(*port.shape, Dimension{});
  return port;
}

}  // namespace foveal
