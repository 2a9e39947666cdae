#include "backends/reference.h"

#include <cstring>

#include "ir/evaluate.h"

namespace foveal {
namespace {

class ReferencePlan final : public Plan {
 public:
  explicit ReferencePlan(Program program) : program_(std::move(program)) {}

  int64_t workspace_bytes() const override { return 0; }
  int64_t weight_bytes() const override { return 0; }
  void prepare() override {}

  void run(std::span<const void* const> inputs, std::span<void* const> outputs,
           std::byte* /*workspace*/, Profile* /*profile*/) const override {
    std::vector<Tensor> tensors;
    for (const Id id : program_.inputs()) {
      tensors.emplace_back(program_[id].type, inputs[tensors.size()]);
    }
    const std::vector<Tensor> results = evaluate(program_, tensors);
    for (size_t i = 0; i < results.size(); ++i) {
      std::memcpy(outputs[i], results[i].data(), results[i].bytes());
    }
  }

 private:
  Program program_;
};

class ReferenceBackend final : public Backend {
 public:
  std::unique_ptr<Plan> compile(Program program) override {
    return std::make_unique<ReferencePlan>(std::move(program));
  }
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace foveal
