#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"
#include "ir/program.h"
#include "train/parameters.h"

namespace foveal::train {

/// A module as a function of its inputs and of the state that training changes.
class Network {
 public:
  enum class Mode : uint8_t { training, inference };

  Network(Module module, const Options& options);

  /// With the weights that it was given, and any new head.
  const Module& module() const { return module_; }
  /// The trained ones, and after them the running statistics of the batch normalisations.
  std::span<const Parameter> state() const { return state_; }
  size_t trained_count() const { return trained_count_; }
  /// What the loss is taken of.
  Symbol scores() const { return scores_; }

  /// The shape that a batch of the model's input `index` has if it holds `batch` samples, where
  /// the model fixes their number.
  Port port_for_batch(size_t index, int64_t batch) const;

  /// Adds the graph to the program of `key`, a uint32 scalar that seeds the dropouts. `state` is as
  /// it is held. Gives `wanted`, and in training the new statistics after those.
  std::vector<Value> lower(Mode mode, std::span<const Value> inputs, std::span<const Value> state,
                           Value key, std::span<const Symbol> wanted) const;

 private:
  void make_graphs(const Options& options);
  void train_batch_norm(Node& node);
  std::vector<bool> find_batch_reshapes(Mode mode, std::span<const Value> inputs,
                                        std::span<const Symbol> wanted) const;
  std::vector<Value> lower_graph(Mode mode, std::span<const Value> inputs,
                                 std::span<const Value> state, Value key,
                                 const std::vector<bool>& starts_with_batch,
                                 std::span<const Symbol> wanted) const;

  Module module_;
  std::vector<Parameter> state_;
  size_t trained_count_;
  Symbol scores_;
  int64_t export_batch_ = -1;  // If all inputs fix the same first extent.
  // The graphs have symbols beyond the module's. Their inputs are its own, the state, the key, and
  // for each Reshape to a constant shape, a batch to follow if its operand starts with one.
  Symbol next_symbol_;
  Graph training_;
  Graph inference_;
  std::vector<Symbol> new_statistics_;
  std::vector<Symbol> reshaped_;  // Those operands.
};

}  // namespace foveal::train
