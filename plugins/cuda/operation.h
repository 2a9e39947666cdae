#pragma once

#include "cuda/compiler.h"
#include "cuda/routine.h"

namespace foveal::plugin::cuda {

/// A kernel that applies an epilogue to an output, in place.
class EpiloguePass {
 public:
  EpiloguePass(CUcontext context, const Compiler& compiler);

  static bool takes(const Problem& problem) { return problem.columns % 4 == 0; }
  void launch(const Problem& problem, const Operands& operands, CUstream stream) const;

 private:
  Owned<CUmodule> module_;
  CUfunction kernel_ = nullptr;
};

/// A library's routine, and then a pass if it leaves out the epilogue.
class Operation {
 public:
  Operation(const Problem& problem, std::unique_ptr<Routine> routine, const EpiloguePass* pass)
      : problem_(problem), routine_(std::move(routine)), pass_(pass) {}

  size_t workspace_bytes() const { return routine_->workspace_bytes(); }
  void launch(const Operands& operands, CUstream stream) const;

  /// Runs once, on NaNs. That shows whether the library can launch what it has offered, and whether
  /// its ReLU keeps a NaN, which neither library promises.
  bool passes_trial(CUcontext context) const;

 private:
  Problem problem_;
  std::unique_ptr<Routine> routine_;
  const EpiloguePass* pass_;
};

}  // namespace foveal::plugin::cuda
