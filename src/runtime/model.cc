#include "runtime/model.h"

#include "backends/cpu/backend.h"
#include "backends/devices/loader.h"
#include "backends/gpu/backend.h"
#include "backends/reference.h"
#include "core/float_mode.h"
#include "core/limits.h"
#include "core/power_saving.h"
#include "core/scope_exit.h"
#include "core/thread_pool.h"
#include "graph/lowering.h"
#include "runtime/preprocessing.h"

namespace foveal {
namespace {

std::unique_ptr<Backend> make_backend(const Module& module, const ModelOptions& options) {
  require(options.threads >= 0 && options.threads <= limits::threads,
          "expected 1 to {} threads, got {}", limits::threads, options.threads);
  int threads = options.threads;
  if (threads == 0) threads = options.saves_power ? 1 : default_threads();
  if (options.device == "reference") return make_reference_backend();
  const cpu::BackendOptions on_cpu{threads, module.files, options.cache_dir, options.precision};
  const Device* device = devices::open_device(options.device);
  return device != nullptr ? gpu::make_backend(*device, on_cpu) : cpu::make_backend(on_cpu);
}

bool fits(const std::vector<Dimension>& declared, const Shape& shape) {
  if (std::ssize(declared) != shape.size()) return false;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (declared[axis].extent >= 0 && declared[axis].extent != shape[axis]) return false;
  }
  return true;
}

void check_input(const Port& port, const Datum& datum) {
  if (std::holds_alternative<std::monostate>(datum)) {
    require(port.is_optional, "input '{}' is missing: expected {}", port.name, port);
    return;
  }
  const bool is_sequence = !std::holds_alternative<Tensor>(datum);
  require(is_sequence == port.is_sequence, "input '{}': expected {}, got a {}", port.name, port,
          is_sequence ? "sequence" : "tensor");
  for (const Tensor& tensor : members(datum)) check_input(port, tensor.type());
}

}  // namespace

void check_input(const Port& port, const Type& type) {
  require(port.dtype.value_or(type.dtype) == type.dtype &&
              (!port.shape || port.is_sequence || fits(*port.shape, type.shape)),
          "input '{}': expected {}, got {}", port.name, port, type);
}

Model::Model(Module module, const ModelOptions& options)
    : module_(std::move(module)), options_(options), backend_(make_backend(module_, options)) {
  for (const Port& port : module_.graph.outputs) output_symbols_.push_back(port.symbol);
}

void Model::check_arguments(std::span<const Datum> inputs, size_t wanted, size_t outputs) const {
  const std::vector<Port>& ports = module_.graph.inputs;
  require(inputs.size() == ports.size(), "expected {} inputs, got {}", ports.size(), inputs.size());
  require(outputs == wanted, "expected {} outputs, got {}", wanted, outputs);
  for (size_t i = 0; i < ports.size(); ++i) {
    // Images come in several forms, which preprocessing checks.
    if (inputs[i].index() == 0 || !takes_frames(module_, ports[i]))
      check_input(ports[i], inputs[i]);
  }
}

void Model::run(std::span<const Datum> inputs, std::span<const Symbol> wanted,
                std::span<Datum> outputs, Profile* profile, const Device* output_device) const {
  check_arguments(inputs, wanted.size(), outputs.size());
  module_.check_files();

  const FloatMode float_mode;
  const PowerSaving power_saving(options_.saves_power);
  std::unique_ptr<RunMemory> memory = borrow_memory();
  const ScopeExit give_back([&] { return_memory(std::move(memory)); });
  StagedRun(module_, *backend_, stages_, *memory, profile)
      .run(inputs, wanted, outputs, output_device);
}

std::unique_ptr<RunMemory> Model::borrow_memory() const {
  const std::lock_guard lock(memory_mutex_);
  if (idle_memory_.empty()) {
    // So that giving it back cannot fail.
    idle_memory_.reserve(idle_memory_.capacity() + 1);
    return std::make_unique<RunMemory>();
  }
  std::unique_ptr<RunMemory> memory = std::move(idle_memory_.back());
  idle_memory_.pop_back();
  return memory;
}

void Model::return_memory(std::unique_ptr<RunMemory> memory) const {
  memory->inputs.clear();
  const std::lock_guard lock(memory_mutex_);
  idle_memory_.push_back(std::move(memory));
}

}  // namespace foveal
