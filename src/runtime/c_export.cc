#include "runtime/c_export.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "backends/c/names.h"
#include "backends/loops/fusion.h"
#include "backends/loops/spelling.h"
#include "core/atomic_file.h"
#include "graph/lowering.h"
#include "graph/nodes.h"
#include "ir/layout.h"
#include "ops/detection.h"

namespace foveal {
namespace {

constexpr std::string_view open_shape = "a shape depends on the data";

Shape fixed_shape(const Port& port) {
  Shape shape;
  for (const Dimension& dimension : port.shape.value_or(std::vector<Dimension>())) {
    shape.push_back(dimension.extent < 0 && shape.empty() ? 1 : dimension.extent);
  }
  require(port.shape && std::ranges::all_of(shape, [](int64_t extent) { return extent >= 0; }),
          "input '{}' is {}, and generated C needs a fixed shape: give one", port.name, port);
  return shape;
}

/// Lowers a module into one program, and goes on past what it cannot lower, to find all of that.
class FixedLowering final : private DataSource {
 public:
  FixedLowering(const Module& module, std::span<const InputHint> hints)
      : lowering_(module, program, true), is_unknown_(module.symbol_names.size()) {
    program.set_data_source(this);
    const Graph& graph = module.graph;
    std::vector<Item> inputs;
    for (const Port& port : graph.inputs) inputs.push_back(input_item(port, hints[inputs.size()]));
    lowering_.bind(graph, inputs);
    SymbolSet needed;
    for (const Port& port : graph.outputs) needed.insert(port.symbol);
    for (const size_t place : nodes_behind(graph.nodes, needed)) lower(graph.nodes[place]);
    for (const Port& port : graph.outputs) add_output(port);
    for (const Value count : counts_) {
      check_rows_stay_apart(count.operand(0).id());
      outputs_.push_back(count);
      output_ports.push_back({"count", count.type()});
    }
    // So that the nodes before one that is refused get looked at too.
    outputs_.insert(outputs_.end(), loose_ends_.begin(), loose_ends_.end());
    program.set_outputs(outputs_);
  }

  Program program;
  std::vector<c::Port> input_ports;
  std::vector<c::Port> output_ports;
  std::vector<c::Obstacle> obstacles;

 private:
  Item input_item(const Port& port, const InputHint& hint) {
    if (!std::holds_alternative<std::monostate>(hint.value)) {
      return map_members<Value>(hint.value, [&](const Tensor& tensor) {
        check_input(port, tensor.type());
        return program.constant(tensor.clone());
      });
    }
    const bool may_be_absent = port.is_optional && !hint.shape;
    const bool is_array =
        port.dtype && port.dtype != DType::string && !port.is_sequence && !may_be_absent;
    if (!is_array || !loops::has_spelling(*port.dtype)) {
      obstacles.push_back(
          {fmt::format("input '{}'", port.name), fmt::format("C has no type for {}", port)});
    }
    is_unknown_[port.symbol] = !is_array;
    if (!is_array) return {};
    const Type type{*port.dtype, hint.shape ? *hint.shape : fixed_shape(port)};
    check_input(port, type);
    type.check();
    input_ports.push_back({port.name, type, port.scale, port.zero_point});
    return program.input(type);
  }

  void lower(const Node& node) {
    std::vector<Symbol> read = node.inputs;
    read.insert(read.end(), node.captures.begin(), node.captures.end());
    std::erase(read, no_symbol);
    if (std::ranges::none_of(read, [this](Symbol symbol) { return is_unknown_[symbol]; })) {
      try {
        return lowering_.lower_node(node);
      } catch (const NeedsData&) {
        obstacles.push_back({node.label, std::string(open_shape)});
      } catch (const Error&) {
        // After an obstacle, shapes may be made up.
        if (obstacles.empty()) throw;
      }
    }
    for (const Symbol symbol : read) {
      const std::span known = members(lowering_.item(symbol));
      loose_ends_.insert(loose_ends_.end(), known.begin(), known.end());
    }
    for (const Symbol symbol : node.outputs) {
      if (symbol != no_symbol) is_unknown_[symbol] = true;
    }
  }

  void add_output(const Port& port) {
    if (is_unknown_[port.symbol]) return;
    const auto* value = std::get_if<Value>(&lowering_.item(port.symbol));
    if (value == nullptr || !loops::has_spelling(value->dtype())) {
      obstacles.push_back({fmt::format("output '{}'", port.name),
                           fmt::format("C has no type for {}",
                                       value != nullptr ? to_string(value->dtype())
                                                        : "a sequence or an empty optional")});
    }
    if (value == nullptr) return;
    outputs_.push_back(*value);
    output_ports.push_back({port.name, value->type(), port.scale, port.zero_point});
  }

  /// The rows past a suppression's count are made up, so they may only be moved about.
  void check_rows_stay_apart(Id suppression) {
    std::vector<bool> is_padded(program.size());
    is_padded[suppression] = true;
    for (Id id = suppression + 1; id < program.size(); ++id) {
      const Instruction& step = program[id];
      is_padded[id] =
          std::ranges::any_of(step.operands, [&](Id operand) { return is_padded[operand]; });
      const bool keeps_apart =
          is_view(step) || loops::is_elementwise(step) || step.as<prim::Result>() != nullptr ||
          step.as<prim::Gather>() != nullptr || step.as<prim::Concat>() != nullptr;
      if (is_padded[id] && !keeps_apart)
        obstacles.push_back(
            {*step.origin, "it mixes the rows of a suppression, whose number depends on the data"});
    }
  }

  Tensor fetch(Id /*id*/) override { throw NeedsData(); }

  int64_t fetch_extent(Id id, int64_t most) override {
    const Value count = program.value(id);
    const auto* host =
        count->as<prim::Result>() != nullptr ? count.operand(0)->as<prim::Host>() : nullptr;
    if (host != nullptr && host->function.target<ops::SuppressBoxes>() != nullptr) {
      counts_.push_back(count);
    } else {
      obstacles.push_back({*program.origin(), std::string(open_shape)});
    }
    return most;
  }

  Lowering lowering_;
  std::vector<bool> is_unknown_;  // By symbol.
  std::vector<Value> outputs_;
  std::vector<Value> counts_;
  std::vector<Value> loose_ends_;
};

void refuse_if_any(const Module& module, std::span<const c::Obstacle> obstacles) {
  std::string lines;
  std::set<std::string> listed;
  for (const auto& [place, reason] : obstacles) {
    if (listed.insert(place).second) lines += fmt::format("\n  {}: {}", place, reason);
  }
  if (!lines.empty())
    fail(ErrorCode::unsupported, "{} cannot be emitted as C:{}", module.name, lines);
}

}  // namespace

c::Report export_c(const Module& module, std::span<const InputHint> hints,
                   const c::Options& options, const std::string& directory) {
  c::check_name(options.name);
  require(!directory.empty(), "expected a folder to write to");
  FixedLowering lowered(module, hints);
  std::ranges::move(c::obstacles(lowered.program), std::back_inserter(lowered.obstacles));
  refuse_if_any(module, lowered.obstacles);

  c::Emitted emitted = c::emit(lowered.program, lowered.input_ports, lowered.output_ports, options);
  Drafts drafts;
  for (const auto& [name, content] : emitted.files) {
    const std::filesystem::path path = std::filesystem::path(directory) / name;
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    if (error)
      fail(ErrorCode::io, "cannot make the folder {}: {}", path.parent_path().string(),
           error.message());
    drafts.add(path.string(), {std::as_bytes(std::span(content))});
  }
  drafts.publish();
  return std::move(emitted.report);
}

}  // namespace foveal
