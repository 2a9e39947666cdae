#include "backends/backend.h"

#include "core/device.h"

namespace foveal {

void Plan::run_anywhere(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                        std::byte* workspace, Profile* profile) const {
  const auto is_near = [own = device()](const Tensor& tensor) {
    return tensor.device() == nullptr || tensor.device() == own;
  };
  std::vector<Tensor> sources;
  std::vector<Tensor> targets;
  for (const Tensor& input : inputs) sources.push_back(is_near(input) ? input : on_host(input));
  for (const Tensor& output : outputs) {
    targets.push_back(is_near(output) ? output : Tensor(output.type()));
  }
  run_tensors(sources, targets, workspace, profile);
  for (size_t i = 0; i < outputs.size(); ++i) copy_elements(targets[i], outputs[i]);
}

void Plan::run_tensors(std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                       std::byte* workspace, Profile* profile) const {
  std::vector<const void*> sources;
  std::vector<void*> targets;
  for (const Tensor& input : inputs) sources.push_back(input.data());
  for (const Tensor& output : outputs) targets.push_back(output.data());
  run(sources, targets, workspace, profile);
}

}  // namespace foveal
