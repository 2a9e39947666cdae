#include "runtime/queued_run.h"

#include "core/device.h"
#include "runtime/finite_check.h"

namespace foveal {
namespace {

void check_fits(const Tensor& target, const Datum& result, const std::string& name) {
  const auto* tensor = std::get_if<Tensor>(&result);
  require(tensor != nullptr && tensor->dtype() != DType::string,
          "output '{}' is not an array of numbers, so it cannot be written in place", name);
  require(target.type() == tensor->type(), "output '{}': expected {}, got {}", name, tensor->type(),
          target.type());
}

}  // namespace

std::vector<Datum> QueuedRun::operator()(StopSignal& stop) const {
  std::vector<Datum> results(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto* target = std::get_if<Tensor>(&outputs[i]);
    if (target != nullptr && target->device() != output_device) {
      results[i] = tensor_on(target->device(), target->type());
    }
  }
  {
    const StopSignal::Scope scope(&stop);
    if (checks_finite) check_finite(*model, inputs, wanted);
    model->run(inputs, wanted, results, nullptr, output_device);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const auto* target = std::get_if<Tensor>(&outputs[i])) {
      check_fits(*target, results[i], model->module().symbol_names[wanted[i]]);
    }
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
