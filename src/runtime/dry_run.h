#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/thread_pool.h"
#include "graph/lowering.h"
#include "runtime/inspector.h"

namespace foveal {

/// Lowers every node of a module with no data. Where a shape or branch depends on data it guesses,
/// so two dry runs that guess differently show which extents are certain.
class DryRun final : private DataSource {
 public:
  enum class Guess : uint8_t { high, low };

  DryRun(const Module& module, std::span<const InputHint> hints, Guess guess);

  const Program& program() const { return program_; }
  /// Null if it is unknown.
  const Item* item(Symbol symbol) const {
    return is_unknown_[symbol] ? nullptr : &lowering_.item(symbol);
  }
  /// The instructions that node `index` added.
  Range instructions_of(size_t index) const { return node_instructions_[index]; }
  /// The tensors of the subgraphs that were lowered, over all of their trips.
  const std::unordered_map<Symbol, Port>& nested_tensors() const { return nested_tensors_; }
  bool has_guessed() const { return has_guessed_; }
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  Item input_item(const Port& port, const InputHint& hint);
  std::optional<Shape> declared_shape(const Port& port);
  bool try_to_lower(const Node& node);
  void note_nested(const Node& outer, Symbol symbol, const Item& item);

  Tensor fetch(Id id) override;
  int64_t fetch_extent(Id id, int64_t most) override;
  /// Nothing, unless it depends only on inputs whose values were given.
  std::optional<Tensor> compute(Id id) const;

  Program program_;
  Lowering lowering_;
  Guess guess_;
  std::unordered_map<Id, Tensor> given_;
  std::vector<bool> is_unknown_;  // By symbol.
  std::vector<Range> node_instructions_;
  std::unordered_map<Symbol, Port> nested_tensors_;
  std::vector<std::string> notes_;
  bool has_guessed_ = false;
  bool has_assumed_shapes_ = false;
  int conditions_left_ = 0;
};

}  // namespace foveal
