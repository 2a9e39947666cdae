#include "calls/calls.h"

#include "backends/devices/loader.h"
#include "core/bounded_cache.h"
#include "graph/lowering.h"

namespace foveal {
namespace {

constexpr size_t most_cached_calls = 1024;
constexpr int64_t most_cached_bytes = 512 << 20;
/// What a driver may hold for a plan's stream and kernels, pinned memory included.
constexpr int64_t driver_bytes = 2 << 20;

struct CachedCall {
  std::shared_ptr<const Model> model;
  /// None if the model must run the call in stages.
  std::optional<PlannedCall> plan;
};

/// It is never destroyed, since threads may still make calls as the process ends.
template <class T>
BoundedCache<T>& cache_of() {
  static auto* cache = new BoundedCache<T>(most_cached_calls, most_cached_bytes);
  return *cache;
}

int64_t constant_bytes(const Model& model) {
  int64_t bytes = 0;
  for (const auto& [symbol, tensor] : model.module().graph.constants) bytes += tensor.bytes();
  return bytes;
}

std::shared_ptr<const Model> new_model(const Request& request) {
  ModelOptions options;
  if (!request.device.empty()) options.device = request.device;
  return std::make_shared<const Model>(graph_of(request)->module(), options);
}

/// A function's graph has a cache of its own, so that other strides do not trace it again.
std::shared_ptr<const Model> model_for(const Request& request, Fingerprint key) {
  if (request.operation->entry() != nullptr) return new_model(request);
  std::shared_ptr<const Model> model = cache_of<Model>().find(key);
  if (!model) {
    model = new_model(request);
    cache_of<Model>().insert(key, model, constant_bytes(*model));
  }
  return model;
}

/// A model keeps a workspace whose size no plan states, so it is taken from that of the inputs.
int64_t staged_bytes(const Request& request) {
  constexpr int64_t workspace_per_input_byte = 8;
  int64_t bytes = 0;
  for (const Argument& input : request.inputs) {
    if (const auto* array = std::get_if<Array>(&input.value)) bytes += array->type.bytes();
  }
  return std::min(workspace_per_input_byte * bytes, most_cached_bytes / 2);
}

std::shared_ptr<const CachedCall> cached_call(const Request& request) {
  const Fingerprint graph = graph_key(request);
  const Fingerprint key = plan_key(request, graph);
  if (auto cached = cache_of<CachedCall>().find(key)) return cached;

  const auto call = std::make_shared<CachedCall>();
  call->model = model_for(request, graph);
  int64_t bytes = constant_bytes(*call->model);
  if (!devices::is_on_host(call->model->options().device)) bytes += driver_bytes;
  try {
    bytes += call->plan.emplace(call->model, request).held_bytes();
  } catch (const Unplannable&) {
    bytes += staged_bytes(request);
  }
  cache_of<CachedCall>().insert(key, call, bytes);
  return call;
}

void run_planned(const PlannedCall& plan, const Request& request,
                 std::pmr::vector<Datum>& results) {
  CallMemory memory;
  auto inputs = memory.list<Array>(request.inputs.size());
  for (const Argument& input : request.inputs) {
    if (is_variable(input)) inputs.push_back(std::get<Array>(input.value));
  }
  if (!request.outputs.empty()) return plan.execute(inputs, request.outputs, nullptr);
  auto outputs = memory.list<Array>(plan.output_count());
  plan.allocate(inputs, results, outputs);
  plan.execute(inputs, outputs, nullptr);
}

const Operation& copying() {
  static const Operation identity("writing the outputs",
                                  [](GraphBuilder&, std::span<const Symbol> inputs) {
                                    return std::vector(inputs.begin(), inputs.end());
                                  });
  return identity;
}

/// Writes results that a model has computed to the outputs of `request`.
void write_outputs(std::span<const Datum> computed, const Request& request) {
  std::vector<Argument> inputs;
  for (const Datum& datum : computed) {
    const auto* tensor = std::get_if<Tensor>(&datum);
    require(tensor != nullptr && tensor->dtype() != DType::string,
            "result {} is not an array of numbers, so it cannot be written in place",
            inputs.size());
    inputs.push_back({Array(*tensor)});
  }
  std::pmr::vector<Datum> none;
  call({&copying(), inputs, {}, request.outputs, request.accumulation}, none);
}

void run_staged(const Model& model, const Request& request, std::pmr::vector<Datum>& results) {
  std::vector<Datum> inputs;
  for (const Argument& input : request.inputs) {
    if (!is_variable(input)) continue;
    if (const auto* array = std::get_if<Array>(&input.value)) {
      inputs.emplace_back(array->is_dense() ? array->spanned() : array->copy());
    } else {
      inputs.push_back(*std::get<const Datum*>(input.value));
    }
  }
  const bool stays = std::ranges::any_of(inputs, [](const Datum& input) {
    return std::ranges::any_of(members(input), &Tensor::device);
  });
  results.resize(model.output_symbols().size());
  model.run(inputs, model.output_symbols(), results, nullptr,
            stays ? devices::open_device(model.options().device) : nullptr);
  if (request.outputs.empty() && request.accumulation == Accumulation{}) return;
  write_outputs(results, request);
  results.clear();
}

}  // namespace

void call(Request request, std::pmr::vector<Datum>& results) {
  const Resolved resolved(request, Resolved::Numbers::variable);
  const std::shared_ptr<const CachedCall> cached = cached_call(request);
  if (cached->plan) return run_planned(*cached->plan, request, results);
  run_staged(*cached->model, request, results);
}

Tensor dense_copy(const Array& array) {
  std::array inputs{Argument{array}};
  std::pmr::vector<Datum> results;
  call({&copying(), inputs}, results);
  return std::get<Tensor>(results.front());
}

std::shared_ptr<const PlannedCall> plan_call(Request request) {
  const Resolved resolved(request, Resolved::Numbers::constant);
  return std::make_shared<const PlannedCall>(new_model(request), request);
}

std::vector<Port> infer(Request request) {
  const Resolved resolved(request, Resolved::Numbers::constant);
  return graph_of(request)->module().graph.outputs;
}

}  // namespace foveal
