#include "cuda/libraries.h"

#include <cstdlib>

namespace foveal::plugin::cuda {
namespace {

constexpr size_t most_known_problems = 4096;

Library* opened(std::optional<std::unique_ptr<Library>>& library,
                std::unique_ptr<Library> (*open)()) {
  if (!library) {
    library.emplace();
    guarded([&] { *library = open(); });
  }
  return library->get();
}

}  // namespace

Libraries::Use Libraries::chosen_use() {
  const char* variable = std::getenv("FOVEAL_CUDA_LIBRARIES");
  const std::string value = variable ? variable : "";
  if (value.empty()) return Use::where_faster;
  if (value == "never") return Use::never;
  if (value == "always") return Use::always;
  throw Failure(FOVEAL_INVALID_ARGUMENT,
                "FOVEAL_CUDA_LIBRARIES must be 'never', 'always' or unset, not '" + value + "'");
}

Libraries::Libraries(CUcontext context, const Compiler& compiler)
    : context_(context), compiler_(compiler), use_(chosen_use()) {}

std::shared_ptr<const Operation> Libraries::find(const foveal_step& operation) {
  const std::optional<Problem> problem = problem_of(operation);
  if (!problem || use_ == Use::never) return nullptr;
  if (use_ == Use::where_faster && !suits_library(*problem)) return nullptr;

  const auto locked = lock();
  if (const auto found = known_.find(*problem); found != known_.end()) return found->second;
  const InContext in(context_);
  if (known_.size() == most_known_problems) known_.clear();
  auto prepared = prepare(*problem);
  return known_[*problem] = std::move(prepared);
}

Library* Libraries::library_for(const Problem& problem) {
  Library* cublas = opened(cublas_, open_cublas);
  // cuDNN loads cuBLASLt itself, and some versions abort if they cannot.
  return problem.convolution && cublas ? opened(cudnn_, open_cudnn) : cublas;
}

std::shared_ptr<const Operation> Libraries::prepare(const Problem& problem) {
  Library* library = library_for(problem);
  if (!library) return nullptr;
  // The library does all of the epilogue, or else a pass after it does.
  for (const bool with_pass : {false, true}) {
    if (with_pass && (problem.epilogue == Epilogue{} || !EpiloguePass::takes(problem))) break;
    Problem part = problem;
    if (with_pass) part.epilogue = {};
    std::unique_ptr<Routine> routine;
    guarded([&] { routine = library->prepare(part); });
    if (!routine) continue;

    if (with_pass && !pass_) pass_.emplace(context_, compiler_);
    auto operation = std::make_shared<const Operation>(problem, std::move(routine),
                                                       with_pass ? &*pass_ : nullptr);
    if (operation->passes_trial(context_)) return operation;
  }
  return nullptr;
}

}  // namespace foveal::plugin::cuda
