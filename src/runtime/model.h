#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "core/mutex.h"
#include "graph/graph.h"
#include "runtime/stage.h"
#include "runtime/staged_run.h"

namespace foveal {

struct ModelOptions {
  int threads = 0;  ///< 0 for `default_threads()`.
  /// "cpu", an accelerator such as "cuda:0", or "reference" for the plain evaluator.
  std::string device = "cpu";
  /// Where packed weights are kept between processes; empty for nowhere.
  std::string cache_dir;
  /// No thread spins while it waits, and there is one unless `threads` says otherwise.
  bool saves_power = false;
  /// Among runs that wait their turn, those with a higher one go first.
  int priority = 0;
  Precision precision = Precision::f32;
};

/// A module that is ready to run, at any shapes and from many threads at once.
class Model {
 public:
  Model(Module module, const ModelOptions& options);

  const Module& module() const { return module_; }
  const ModelOptions& options() const { return options_; }
  Backend& backend() const { return *backend_; }
  /// The symbols of the module's own outputs.
  std::span<const Symbol> output_symbols() const { return output_symbols_; }

  /// Computes the symbols `wanted` from `inputs`, which come in the module's order. An element of
  /// `outputs` that holds a tensor is checked and written in place; the others are allocated
  /// on `output_device`. Tensors may lie on any device.
  /// When all hold tensors, a run at shapes seen before allocates nothing.
  void run(std::span<const Datum> inputs, std::span<const Symbol> wanted, std::span<Datum> outputs,
           Profile* profile = nullptr, const Device* output_device = nullptr) const;
  /// Throws unless a run may take those inputs, for so many wanted symbols and outputs.
  void check_arguments(std::span<const Datum> inputs, size_t wanted, size_t outputs) const;

 private:
  std::unique_ptr<RunMemory> borrow_memory() const;
  void return_memory(std::unique_ptr<RunMemory> memory) const;

  Module module_;
  ModelOptions options_;
  std::vector<Symbol> output_symbols_;
  std::unique_ptr<Backend> backend_;
  mutable StageCache stages_;
  mutable Mutex memory_mutex_;
  mutable std::vector<std::unique_ptr<RunMemory>> idle_memory_;
};

/// Throws unless a tensor of `type` may be fed to `port`, or be an element of it.
void check_input(const Port& port, const Type& type);

}  // namespace foveal
