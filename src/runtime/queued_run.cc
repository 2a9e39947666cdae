#include "runtime/queued_run.h"

#include "core/device.h"
#include "runtime/finite_check.h"

namespace foveal {

std::vector<Datum> QueuedRun::operator()(StopSignal& stop) const {
  std::vector<Datum> results(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const auto* target = std::get_if<Tensor>(&outputs[i])) {
      results[i] = tensor_on(target->device(), target->type());
    }
  }
  {
    const StopSignal::Scope scope(&stop);
    if (checks_finite) check_finite(*model, inputs, wanted);
    model->run(inputs, wanted, results, nullptr, output_device);
  }
  stop.commit();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const auto* target = std::get_if<Tensor>(&outputs[i])) {
      copy_elements(std::get<Tensor>(results[i]), *target);
      results[i] = *target;
    }
  }
  return results;
}

}  // namespace foveal
