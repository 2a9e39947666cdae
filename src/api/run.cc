#include <memory>

#include "api/boundary.h"
#include "api/handles.h"
#include "core/scope_exit.h"
#include "runtime/finite_check.h"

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
    std::span<const Symbol> wanted = engine.output_symbols();
    if (given.output_names != nullptr) {
      for (const char* name : std::span(given.output_names, output_count)) {
        arguments.named.push_back(engine.module().find(not_null(name, "output name")));
      }
      wanted = arguments.named;
    }
    if (given.check_finite) check_finite(engine, arguments.inputs, wanted);
    engine.run(arguments.inputs, wanted, arguments.outputs);
    deliver(arguments, {outputs, output_count});
  });
}
