#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "library/table.h"

namespace foveal {

class GraphBuilder;

/// Adds nodes that read `inputs`, and gives the symbols of its results.
using Trace =
    std::function<std::vector<Symbol>(GraphBuilder& builder, std::span<const Symbol> inputs)>;

/// What can be called, or added to a graph: an operator of the table, or a function of operators.
class Operation {
 public:
  explicit Operation(const library::Entry& entry);
  Operation(std::string name, Trace trace);

  const std::string& name() const { return name_; }
  /// Null for a function.
  const library::Entry* entry() const { return entry_; }
  const Trace& trace() const { return trace_; }
  /// No other operation of this process ever has it, whatever becomes of their addresses.
  uint64_t identity() const { return identity_; }

 private:
  std::string name_;
  const library::Entry* entry_ = nullptr;
  Trace trace_;
  uint64_t identity_;
};

/// An attribute as its caller holds it. An operation stands for the subgraph that it traces.
struct Setting {
  std::string_view name;
  std::variant<int64_t, double, std::string_view, std::span<const int64_t>, std::span<const double>,
               const Operation*>
      value;
};

/// The same error, starting with the operation's name.
Error naming(const Operation& operation, const Error& error);

}  // namespace foveal
