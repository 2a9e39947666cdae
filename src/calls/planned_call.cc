#include "calls/planned_call.h"

#include <algorithm>
#include <cmath>

#include "calls/recycled_memory.h"
#include "core/device.h"
#include "core/float_mode.h"
#include "core/memory.h"
#include "graph/lowering.h"
#include "ops/elementwise.h"

namespace foveal {
namespace {

/// Where it lies is no part of a plan.
Array form_of(Array array) {
  array.data = nullptr;
  array.device = nullptr;
  array.buffer.reset();
  return array;
}

/// `earlier` is left out when beta is 0. Integers are rounded and saturated, except that wide ones,
/// which a float cannot hold, wrap if both factors are whole.
Value accumulated(Value result, Value earlier, const Accumulation& factors) {
  const DType dtype = result.dtype();
  require(is_float(dtype) || is_integer(dtype), "cannot accumulate {}", dtype);
  const auto [alpha, beta] = factors;
  DType wide = info(dtype).compute;
  if (is_integer(dtype) && size_of(dtype) <= 2) {
    wide = DType::f32;
  } else if (is_integer(dtype) && (alpha != std::trunc(alpha) || beta != std::trunc(beta))) {
    wide = DType::f64;
  }
  const auto term = [&](Value x, double factor) { return ops::affine(cast(x, wide), factor); };
  const Value sum = earlier ? term(result, alpha) + term(earlier, beta) : term(result, alpha);
  return is_float(wide) ? ops::from_floats(sum, dtype) : cast(sum, dtype);
}

void check_output(size_t index, const Array& output, const Type& result) {
  require(output.type == result, "output {}: expected {}, got {}", index, result, output.type);
  require(output.has_layout(), "output {}: expected strides of whole elements, got {}", index,
          output);
  for (int axis = 0; axis < output.strides.size(); ++axis) {
    require(output.strides[axis] != 0 || result.shape[axis] == 1,
            "output {}: its elements share memory along axis {}", index, axis);
  }
}

}  // namespace

PlannedCall::PlannedCall(std::shared_ptr<const Model> model, const Request& request)
    : model_(std::move(model)), accumulation_(request.accumulation) {
  const FloatMode float_mode;
  plan_ = model_->backend().compile(lower(request));
  plan_->prepare();
  make_room(request.in_place || accumulation_.beta != 0);
}

Program PlannedCall::lower(const Request& request) {
  Program program;
  std::vector<Item> items;
  for (const Argument& input : request.inputs) {
    if (!is_variable(input)) continue;
    const auto* array = std::get_if<Array>(&input.value);
    if (array == nullptr) throw Unplannable("it reads strings or a list");
    items.emplace_back(input_for(program, inputs_.emplace_back(form_of(*array))));
  }
  try {
    items = Lowering(module(), program).lower(module().graph, items, model_->output_symbols());
  } catch (const NeedsData& error) {
    throw Unplannable(error.what());
  }
  require(request.outputs.empty() || request.outputs.size() == items.size(),
          "expected {} outputs, got {}", items.size(), request.outputs.size());
  require(!request.outputs.empty() || accumulation_ == Accumulation{},
          "accumulating needs outputs to write to");

  std::vector<Value> results;
  for (const Item& item : items) {
    const auto* result = std::get_if<Value>(&item);
    if (result == nullptr || result->dtype() == DType::string) {
      throw Unplannable("a result is not an array of numbers");
    }
    const size_t index = results.size();
    const Array form =
        request.outputs.empty() ? Array(result->type(), nullptr) : form_of(request.outputs[index]);
    check_output(index, form, result->type());
    outputs_.push_back({form});
    const Value earlier = accumulation_.beta != 0 ? input_for(program, form) : Value();
    results.push_back(
        accumulation_ == Accumulation{} ? *result : accumulated(*result, earlier, accumulation_));
  }
  program.set_outputs(results);
  return program;
}

void PlannedCall::make_room(bool in_place) {
  int64_t bytes = round_up(plan_->workspace_bytes(), cache_line_bytes);
  for (Output& output : outputs_) {
    const Array& form = output.form;
    if (form.is_dense() && !in_place) continue;
    output.room = bytes;
    bytes += round_up(form.type.bytes(), cache_line_bytes);
    if (form.is_dense()) continue;
    output.copy.emplace(Layout::dense(form.type.shape), form.layout(), size_of(form.type.dtype));
  }
  workspace_bytes_ = bytes + cache_line_bytes - 1;
}

void PlannedCall::allocate(std::span<const Array> inputs, std::pmr::vector<Datum>& results,
                           std::pmr::vector<Array>& outputs) const {
  require(accumulation_ == Accumulation{}, "accumulating needs outputs to write to");
  const Device* device = std::ranges::any_of(inputs, &Array::device) ? plan_->device() : nullptr;
  for (const Output& output : outputs_) {
    const Type& type = output.form.type;
    results.emplace_back(device != nullptr ? device->allocate(type) : recycled_tensor(type));
    outputs.emplace_back(std::get<Tensor>(results.back()));
  }
}

void PlannedCall::check(std::span<const Array> inputs, std::span<const Array> outputs) const {
  require(inputs.size() == inputs_.size(), "expected the {} inputs that are not constant, got {}",
          inputs_.size(), inputs.size());
  require(outputs.size() == outputs_.size(), "expected {} outputs, got {}", outputs_.size(),
          outputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    require(inputs[i].lies_like(inputs_[i]), "input {}: planned for {}, got {}", i, inputs_[i],
            inputs[i]);
    require(inputs[i].is_aligned(), "input {} is not aligned to its elements", i);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    require(outputs[i].lies_like(outputs_[i].form), "output {}: planned for {}, got {}", i,
            outputs_[i].form, outputs[i]);
    require(outputs_[i].room || can_write(i, inputs, outputs),
            "output {} is misaligned or overlaps another array, and was not planned in place", i);
  }
}

bool PlannedCall::can_write(size_t index, std::span<const Array> inputs,
                            std::span<const Array> outputs) const {
  const Array& output = outputs[index];
  if (!output.is_dense() || !output.is_aligned()) return false;
  const auto can_overwrite = [&](size_t input) {
    return plan_->can_overwrite(static_cast<int>(input), static_cast<int>(index));
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_same = inputs[i].data == output.data && inputs[i].device == output.device &&
                         inputs[i].is_dense() && inputs[i].type.bytes() == output.type.bytes();
    if (is_same ? !can_overwrite(i) : overlap(output, inputs[i])) return false;
  }
  // What the outputs held before comes after the plan's other inputs.
  if (accumulation_.beta != 0 && !can_overwrite(inputs.size() + index)) return false;
  return std::ranges::none_of(
      outputs, [&](const Array& other) { return &other != &output && overlap(output, other); });
}

void PlannedCall::execute(std::span<const Array> inputs, std::span<const Array> outputs,
                          std::byte* workspace) const {
  if (workspace != nullptr) return run(inputs, outputs, workspace);
  std::array<std::byte, 8192> small;
  if (workspace_bytes_ <= int64_t{sizeof small}) return run(inputs, outputs, small.data());
  run(inputs, outputs, allocate_recycled(workspace_bytes_).get());
}

void PlannedCall::run(std::span<const Array> inputs, std::span<const Array> outputs,
                      std::byte* workspace) const {
  workspace += -reinterpret_cast<uintptr_t>(workspace) % cache_line_bytes;
  if (std::ranges::any_of(inputs, &Array::device) || std::ranges::any_of(outputs, &Array::device)) {
    return run_with_devices(inputs, outputs, workspace);
  }
  const auto start_of = [](const Array& array) {
    return array.is_dense() ? array.data : array.footprint().data();
  };
  CallMemory memory;
  auto sources = memory.list<const void*>(inputs.size() + outputs.size());
  auto targets = memory.list<void*>(outputs.size());
  for (const Array& input : inputs) sources.push_back(start_of(input));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (accumulation_.beta != 0) sources.push_back(start_of(outputs[i]));
    const std::optional<int64_t>& room = outputs_[i].room;
    targets.push_back(room && !can_write(i, inputs, outputs) ? workspace + *room : outputs[i].data);
  }
  plan_->run(sources, targets, workspace, nullptr);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (targets[i] == outputs[i].data) continue;
    if (outputs_[i].copy) {
      outputs_[i].copy->run(targets[i], outputs[i].data);
    } else {
      std::copy_n(static_cast<std::byte*>(targets[i]), outputs[i].type.bytes(), outputs[i].data);
    }
  }
}

void PlannedCall::run_with_devices(std::span<const Array> inputs, std::span<const Array> outputs,
                                   std::byte* workspace) const {
  std::vector<Tensor> sources;
  std::vector<Tensor> targets;
  for (const Array& input : inputs) sources.push_back(input.spanned());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Array& output = outputs[i];
    if (accumulation_.beta != 0) sources.push_back(output.spanned());
    if (const std::optional<int64_t>& room = outputs_[i].room;
        room && !can_write(i, inputs, outputs)) {
      targets.push_back(output.device != nullptr ? output.device->allocate(output.type)
                                                 : Tensor(output.type, workspace + *room));
    } else {
      targets.push_back(output.spanned());
    }
  }
  plan_->run_anywhere(sources, targets, workspace, nullptr);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs_[i].copy) {
      outputs_[i].copy->run(targets[i].data(), outputs[i].data);
    } else {
      copy_elements(targets[i], outputs[i].spanned());
    }
  }
}

}  // namespace foveal
