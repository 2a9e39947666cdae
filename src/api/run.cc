#include <memory>

#include "api/boundary.h"
#include "api/handles.h"
#include "api/queuing.h"
#include "core/scope_exit.h"
#include "runtime/finite_check.h"
#include "runtime/queued_run.h"

using namespace foveal;
using namespace foveal::api;

namespace {

/// A run's arguments as the engine takes them. Each thread keeps the room for its next run.
struct Arguments {
  std::vector<Datum> inputs;
  std::vector<Datum> outputs;
  std::vector<Symbol> named;
  std::vector<std::unique_ptr<foveal_value>> created;

  void clear() {
    inputs.clear();
    outputs.clear();
    named.clear();
    created.clear();
  }
};

thread_local Arguments spare_arguments;

/// The symbols that a run is to compute. Those that it names are put in `named`.
std::span<const Symbol> wanted_by(const foveal_run_options& options, const Model& model,
                                  size_t count, std::vector<Symbol>& named) {
  if (options.output_names == nullptr) return model.output_symbols();
  for (const char* name : std::span(options.output_names, count)) {
    named.push_back(model.module().find(not_null(name, "output name")));
  }
  return named;
}

/// Hands over every new value, or none if there is no memory for their handles.
void deliver(Arguments& arguments, std::span<foveal_value*> outputs) {
  arguments.created.resize(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] == nullptr) arguments.created[i] = std::make_unique<foveal_value>();
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] == nullptr) outputs[i] = arguments.created[i].release();
    outputs[i]->datum = std::move(arguments.outputs[i]);
  }
}

}  // namespace

foveal_status foveal_model_run(const foveal_model* model, const foveal_value* const* inputs,
                               size_t input_count, foveal_value** outputs, size_t output_count,
                               const foveal_run_options* options) {
  return guarded([&] {
    const Interruptible interruptible;
    const Model& engine = not_null(model, "model")->model;
    const foveal_run_options given = read_options(options);
    // Taken rather than borrowed, since a host function may start another run on this thread.
    Arguments arguments = std::move(spare_arguments);
    const ScopeExit keep_room([&] {
      arguments.clear();
      spare_arguments = std::move(arguments);
    });

    append_data(inputs, input_count, arguments.inputs);
    append_data(outputs, output_count, arguments.outputs);
    const std::span<const Symbol> wanted = wanted_by(given, engine, output_count, arguments.named);
    if (given.check_finite) check_finite(engine, arguments.inputs, wanted);
    engine.run(arguments.inputs, wanted, arguments.outputs, nullptr,
               device_named(given.output_device));
    deliver(arguments, {outputs, output_count});
  });
}

foveal_status foveal_model_run_async(const foveal_model* model, const foveal_value* const* inputs,
                                     size_t input_count, const foveal_value* const* outputs,
                                     size_t output_count, const foveal_run_options* run_options,
                                     const foveal_async_options* options, foveal_event** event) {
  return queue(options, event, [&] {
    const foveal_run_options given = read_options(run_options);
    QueuedRun run{.model = not_null(model, "model")->share(),
                  .checks_finite = given.check_finite,
                  .output_device = device_named(given.output_device)};
    append_data(inputs, input_count, run.inputs);
    if (outputs != nullptr) append_data(outputs, output_count, run.outputs);
    std::vector<Symbol> named;
    const std::span<const Symbol> wanted = wanted_by(given, *run.model, output_count, named);
    run.model->check_arguments(run.inputs, wanted.size(), output_count);
    run.wanted.assign(wanted.begin(), wanted.end());
    run.outputs.resize(output_count);
    return JobSpec{.work = std::move(run), .priority = model->model.options().priority};
  });
}
