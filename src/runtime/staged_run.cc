#include "runtime/staged_run.h"

#include <algorithm>

#include "core/device.h"
#include "core/memory.h"
#include "core/stop_signal.h"
#include "graph/lowering.h"
#include "passes/rewriter.h"

namespace foveal {
namespace {

bool overlaps_any(const Tensor& tensor, std::span<const Datum> outputs) {
  return std::ranges::any_of(outputs, [&](const Datum& output) {
    const auto* target = std::get_if<Tensor>(&output);
    return target != nullptr && overlap(tensor, *target);
  });
}

}  // namespace

void StagedRun::run(std::span<const Datum> inputs, std::span<const Symbol> wanted,
                    std::span<Datum> outputs, const Device* output_device) {
  take_inputs(inputs, wanted, outputs);
  std::shared_ptr<const Stage> stage;
  while ((stage = cache_.find(key_)) && stage->guard) run_to_guard(*stage);
  if (!stage) stage = lower(inputs, wanted);
  run_to_end(*stage, wanted, outputs, output_device);
}

void StagedRun::take_inputs(std::span<const Datum> inputs, std::span<const Symbol> wanted,
                            std::span<const Datum> outputs) {
  Hasher key;
  key.bytes(wanted.data(), wanted.size_bytes());
  for (const Datum& datum : inputs) {
    key(datum.index() + std::variant_size_v<Datum> * members(datum).size());
    for (const Tensor& tensor : members(datum)) {
      if (tensor.dtype() == DType::string) {
        key(tensor);
        continue;
      }
      key(tensor.type());
      // A caller may feed a state back through one buffer.
      memory_.inputs.push_back(overlaps_any(tensor, outputs) ? tensor.clone() : tensor.aligned());
    }
  }
  key_ = key.result();
}

std::shared_ptr<const Stage> StagedRun::lower(std::span<const Datum> inputs,
                                              std::span<const Symbol> wanted) {
  Program program;
  program.set_data_source(this);
  Lowering lowering(module_, program);
  program_ = &program;
  lowering_ = &lowering;

  for (const Tensor& tensor : memory_.inputs) program.input(tensor.type());
  Id next_input = 0;
  std::vector<Item> items;
  for (const Datum& datum : inputs) {
    items.push_back(map_members<Value>(datum, [&](const Tensor& tensor) {
      if (tensor.dtype() == DType::string) return program.constant(tensor.clone());
      return program.value(next_input++);
    }));
  }

  const auto stage = std::make_shared<Stage>();
  std::vector<Value> outputs;
  for (const Item& item : lowering.lower(module_.graph, items, wanted)) {
    stage->results.push_back(map_members<Stage::Result>(item, [&](Value value) {
      if (value.dtype() == DType::string) return Stage::Result{value.type(), value.fetch()};
      outputs.push_back(value);
      return Stage::Result{value.type(), {}};
    }));
  }
  if (computed_.empty()) {
    // Nothing has run yet, so the program need not be cut down.
    stage->inputs = program.inputs();
    program.set_outputs(outputs);
    stage->plan = backend_.compile(std::move(program));
  } else {
    std::vector<Id> ids;
    for (const Value value : outputs) ids.push_back(value.id());
    compile(*stage, ids);
  }
  keep(stage);
  return stage;
}

Tensor StagedRun::fetch(Id id) {
  // Lowering starts over, so its first guards are those of the cached stages that already ran.
  if (guards_.insert(id).second && std::ssize(guards_) > stages_run_) {
    const auto stage = std::make_shared<Stage>();
    stage->guard = id;
    const std::vector<Id> exports = exports_with(id);
    for (const Id value : exports) stage->exports.emplace_back(value, (*program_)[value].type);
    compile(*stage, exports);
    keep(stage);
    run_to_guard(*stage);
  }
  // A copy, since the caller's memory must not end up in a cached constant.
  return copy_on(nullptr, known(id));
}

/// The guard, and what is computed on the way to it that the rest of the graph will need.
std::vector<Id> StagedRun::exports_with(Id guard) const {
  const auto is_settled = [this](Id id) { return is_known(id) || (*program_)[id].is_constant; };
  std::vector<Id> stage = dependencies(*program_, {{guard}}, is_settled);
  std::erase_if(stage, is_settled);
  const auto is_in_stage = [&](Id id) { return std::ranges::binary_search(stage, id); };
  std::vector<Id> live = lowering_->live_values();
  live.push_back(guard);

  std::vector<Id> exports;
  for (const Id id :
       dependencies(*program_, live, [&](Id id) { return is_settled(id) || is_in_stage(id); })) {
    if (is_in_stage(id) && (*program_)[id].results.empty()) exports.push_back(id);
  }
  // Lowering may go on to any result of a loop or host function, which must not run twice.
  for (const Id id : stage) {
    for (Id result = id + 1; result <= id + std::ssize((*program_)[id].results); ++result) {
      if (!is_known(result) && std::ranges::count(exports, result) == 0) exports.push_back(result);
    }
  }
  return exports;
}

void StagedRun::compile(Stage& stage, std::span<const Id> outputs) const {
  if (outputs.empty()) return;
  stage.inputs = dependencies(*program_, outputs, [this](Id id) { return is_known(id); });
  std::erase_if(stage.inputs, [this](Id id) { return !is_known(id); });
  stage.plan = backend_.compile(extract(*program_, stage.inputs, outputs));
}

void StagedRun::keep(const std::shared_ptr<Stage>& stage) {
  if (stage->plan) stage->plan->prepare();
  // The later stages of a long loop would push out the early ones, which every run needs.
  if (stages_run_ < StageCache::capacity) cache_.insert(key_, stage);
}

void StagedRun::run_to_guard(const Stage& stage) {
  check_stop();
  memory_.outputs.clear();
  for (const auto& [id, type] : stage.exports) {
    // All but the guard stay where the later stages will read them.
    const Device* device = id == stage.guard ? nullptr : stage.plan->device();
    memory_.outputs.push_back(
        &computed_.insert_or_assign(id, tensor_on(device, type)).first->second);
  }
  run_plan(stage);
  key_ = fingerprint_of(key_, on_host(known(stage.guard.value_or(0))));
  ++stages_run_;
}

void StagedRun::run_to_end(const Stage& stage, std::span<const Symbol> wanted,
                           std::span<Datum> outputs, const Device* output_device) {
  memory_.outputs.clear();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const auto* given = std::get_if<Tensor>(&outputs[i])) {
      const std::string& name = module_.symbol_names[wanted[i]];
      const auto* result = std::get_if<Stage::Result>(&stage.results[i]);
      if (result == nullptr || result->strings.has_data()) {
        fail("output '{}' is not an array of numbers, so it cannot be written in place", name);
      }
      require(given->type() == result->type, "output '{}': expected {}, got {}", name, result->type,
              given->type());
      require(given->is_aligned() && !overlaps_any(*given, outputs.first(i)),
              "output '{}' is misaligned or overlaps another", name);
    } else {
      outputs[i] = map_members<Tensor>(stage.results[i], [&](const Stage::Result& result) {
        return result.strings.has_data() ? result.strings.clone()
                                         : tensor_on(output_device, result.type);
      });
    }
    for (const Tensor& tensor : members(outputs[i])) {
      if (tensor.dtype() != DType::string) memory_.outputs.push_back(&tensor);
    }
  }
  run_plan(stage);
}

void StagedRun::run_plan(const Stage& stage) {
  if (!stage.plan) return;
  if (const int64_t bytes = stage.plan->workspace_bytes(); bytes > memory_.workspace_bytes) {
    memory_.workspace_bytes = 0;
    memory_.workspace.reset();
    // Room to grow is free until it is touched, and spares a slightly larger shape new pages.
    const int64_t with_room = 2 * bytes;
    memory_.workspace = allocate_pages(with_room);
    memory_.workspace_bytes = with_room;
  }
  bool uses_devices = false;
  const auto address_of = [&](const Tensor& tensor) {
    uses_devices |= tensor.device() != nullptr;
    return tensor.data();
  };
  memory_.input_pointers.clear();
  memory_.output_pointers.clear();
  for (const Id id : stage.inputs) memory_.input_pointers.push_back(address_of(known(id)));
  for (const Tensor* output : memory_.outputs)
    memory_.output_pointers.push_back(address_of(*output));
  if (uses_devices) return run_with_devices(stage);
  stage.plan->run(memory_.input_pointers, memory_.output_pointers, memory_.workspace.get(),
                  profile_);
}

void StagedRun::run_with_devices(const Stage& stage) {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  for (const Id id : stage.inputs) inputs.push_back(known(id));
  for (const Tensor* output : memory_.outputs) outputs.push_back(*output);
  stage.plan->run_anywhere(inputs, outputs, memory_.workspace.get(), profile_);
}

}  // namespace foveal
