#pragma once

#include <memory>

#include "cuda/api.h"
#include "cuda/problem.h"

namespace foveal::plugin::cuda {

constexpr int64_t operand_alignment = 16;
/// What NVIDIA recommends for cuBLASLt on Hopper.
constexpr size_t usual_workspace_bytes = 32 << 20;

/// Zero stands for one that is left out.
struct Operands {
  CUdeviceptr a;
  CUdeviceptr b;
  CUdeviceptr bias;
  CUdeviceptr residual;
  CUdeviceptr output;
  CUdeviceptr workspace;
};

/// One algorithm of a library, set up for one problem.
class Routine {
 public:
  virtual ~Routine() = default;
  virtual size_t workspace_bytes() const = 0;
  virtual void launch(const Operands& operands, CUstream stream) const = 0;
};

/// A library, opened in the current context. It and its routines have one caller at a time.
class Library {
 public:
  virtual ~Library() = default;
  /// Null, or a `Failure`, if the library has no algorithm for the problem with its epilogue.
  virtual std::unique_ptr<Routine> prepare(const Problem& problem) = 0;
};

/// These throw if the library is not installed.
std::unique_ptr<Library> open_cublas();
std::unique_ptr<Library> open_cudnn();

}  // namespace foveal::plugin::cuda
