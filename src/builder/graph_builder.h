#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <variant>
#include <vector>

#include "builder/numbers.h"
#include "builder/operation.h"
#include "builder/probes.h"
#include "core/function_ref.h"

namespace foveal {

/// Makes a module, one checked step at a time. A step that throws leaves it as it was. Symbols that
/// are given no name get one, and no two have the same.
class GraphBuilder : public std::enable_shared_from_this<GraphBuilder> {
 public:
  /// What an operation reads. A number or a tensor becomes a constant.
  using Input = std::variant<Symbol, Number, Tensor>;

  GraphBuilder(std::string name, Probes::Shapes shapes);

  /// A tensor whose type and rank `port` declares. See `Probes` for the `example`.
  Symbol input(Port port, const std::optional<Shape>& example);
  /// A tensor or a sequence of exactly these types.
  Symbol input(const OneOrMany<Type>& types);
  Symbol constant(const Tensor& tensor, const std::string& name = {});
  /// `name` is that of the node and of its first output. A function adds the nodes that it traces.
  std::vector<Symbol> add(const Operation& operation, std::span<const Input> inputs,
                          std::span<const Setting> settings, const std::string& name = {});
  /// `inputs` as the symbols that `entry` would read; or a function, if that is null.
  std::vector<Symbol> symbols_for(const library::Entry* entry, std::span<const Input> inputs);
  /// A type and shape that `port` declares fill in what is not certain.
  void output(const Port& port);
  /// Makes several steps one.
  void atomically(FunctionRef<void()> steps);

  /// Steps are refused from here on.
  void finish();
  bool is_finished() const { return is_finished_; }
  /// Throws until it is finished.
  const Module& module() const;

  /// A symbol's name, and what is certain of its type and shape.
  Port port_of(Symbol symbol) const;

 private:
  void check_open() const;
  void check_outermost(std::string_view what) const;
  void check_visible(Symbol symbol) const;
  void check_free(const std::string& name) const;
  Symbol next_symbol() const { return static_cast<Symbol>(is_visible_.size()); }
  Symbol new_symbol(std::string name, std::string_view stem);
  void hide_from(Symbol first);

  std::vector<Symbol> add_node(const Operation& operation, std::vector<Symbol> inputs,
                               std::span<const Setting> settings, const std::string& name);
  std::vector<Symbol> inline_function(const Operation& function, std::span<const Symbol> inputs);
  std::shared_ptr<const Graph> subgraph(const Operation& body, std::span<const Symbol> arguments);

  Module module_;
  Graph* graph_ = &module_.graph;  // The innermost that is being built.
  int depth_ = 0;                  // Of subgraphs and functions.
  bool is_finished_ = false;
  std::unordered_set<std::string> names_;
  // By symbol. Numbers are never used again, so a symbol of an undone step is known for one.
  std::vector<bool> is_visible_;
  // The probes' instructions point at the labels of their nodes, even if a step is undone.
  std::vector<std::shared_ptr<const Graph>> subgraphs_;
  Probes probes_;
};

}  // namespace foveal
