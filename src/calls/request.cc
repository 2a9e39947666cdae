#include "calls/request.h"

#include <algorithm>
#include <cmath>

#include "core/device.h"
#include "core/thread_pool.h"
#include "graph/lowering.h"

namespace foveal {
namespace {

/// Lowering does better when it knows an exponent of 2 or a factor of 1, and such numbers are too
/// few to flood the cache.
bool is_simple(const Number& number) {
  const double twice =
      2 * std::visit([](auto value) { return static_cast<double>(value); }, number);
  return std::abs(twice) <= 6 && twice == std::trunc(twice);
}

bool needs_room(const Request& request, size_t index) {
  const Array& output = request.outputs[index];
  const auto overlaps = [&](const Array& other) { return overlap(output, other); };
  return !output.is_aligned() || std::ranges::any_of(request.outputs.first(index), overlaps) ||
         std::ranges::any_of(request.inputs, [&](const Argument& input) {
           const auto* array = std::get_if<Array>(&input.value);
           return array != nullptr && !input.is_constant && overlaps(*array);
         });
}

void add(Hasher& key, const Argument& argument) {
  key(2 * argument.value.index() + (argument.is_constant ? 1 : 0));
  if (const auto* array = std::get_if<Array>(&argument.value)) {
    if (!argument.is_constant) {
      key(array->type);
    } else {
      key(array->is_dense() ? on_host(array->spanned()) : array->copy());
    }
  } else if (const auto* const* datum = std::get_if<const Datum*>(&argument.value)) {
    key((*datum)->index(), members(**datum).size());
    for (const Tensor& tensor : members(**datum)) {
      argument.is_constant ? key(on_host(tensor)) : key(tensor.type());
    }
  }
}

}  // namespace

Resolved::Resolved(Request& request, Numbers numbers) {
  const auto follow = [&](const Device* device) {
    if (device != nullptr && request.device.empty()) request.device = device->id();
  };
  bool has_numbers = false;
  for (Argument& input : request.inputs) {
    has_numbers |= std::holds_alternative<Number>(input.value);
    if (auto* array = std::get_if<Array>(&input.value)) {
      if (!array->is_aligned()) *array = copies_.emplace_front(array->copy());
      follow(array->device);
    } else if (const auto* const* datum = std::get_if<const Datum*>(&input.value)) {
      for (const Tensor& tensor : members(**datum)) follow(tensor.device());
    }
  }
  for (const Array& output : request.outputs) follow(output.device);
  if (has_numbers) resolve_numbers(request, numbers);
  for (size_t i = 0; i < request.outputs.size(); ++i) request.in_place |= needs_room(request, i);
}

void Resolved::resolve_numbers(const Request& request, Numbers numbers) {
  NumberTypes types(request.operation->entry());
  for (size_t i = 0; const Argument& input : request.inputs) {
    if (const auto* array = std::get_if<Array>(&input.value)) types.see(i, array->type.dtype);
    if (const auto* number = std::get_if<Number>(&input.value)) types.see(*number);
    if (const auto* const* datum = std::get_if<const Datum*>(&input.value)) {
      for (const Tensor& tensor : members(**datum)) types.see(i, tensor.dtype());
    }
    ++i;
  }
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    Argument& input = request.inputs[i];
    const auto* number = std::get_if<Number>(&input.value);
    if (number == nullptr) continue;
    uint64_t* element = i < scalars_.size() ? &scalars_[i] : &more_scalars_.emplace_front();
    const DType dtype = types.of(i, *number);
    store(*number, dtype, element);
    // A function is traced once for its shapes, whatever its numbers are.
    input.is_constant |= numbers == Numbers::constant ||
                         (request.operation->entry() != nullptr && is_simple(*number));
    input.value.emplace<Array>(Type{dtype, {}}, element);
  }
}

Fingerprint graph_key(const Request& request) {
  Hasher key;
  key(request.operation->identity(), default_threads());
  if (!request.device.empty()) key(request.device);
  for (const Argument& input : request.inputs) add(key, input);
  for (const Setting& setting : request.settings) {
    key(setting.name, setting.value.index());
    std::visit(Overloaded{[&](auto value) { key(value); },
                          [&]<class T>(std::span<const T> list) {
                            key.bytes(list.data(), list.size_bytes());
                          },
                          [&](const Operation* body) { key(body->identity()); }},
               setting.value);
  }
  return key.result();
}

Fingerprint plan_key(const Request& request, Fingerprint graph_key) {
  Hasher key;
  key(graph_key);
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    const auto* array = std::get_if<Array>(&request.inputs[i].value);
    if (array != nullptr && !array->is_dense()) key(i, array->strides);
  }
  for (const Array& output : request.outputs) key(output.type, output.strides, request.in_place);
  if (request.accumulation != Accumulation{}) {
    key(request.accumulation.alpha, request.accumulation.beta);
  }
  return key.result();
}

GraphBuilder::Input as_constant(const Argument& argument) {
  using Input = GraphBuilder::Input;
  return std::visit(Overloaded{[](std::monostate) -> Input { return no_symbol; },
                               [](const Array& array) -> Input { return array.copy(); },
                               [](const Number& number) -> Input { return number; },
                               [](const Datum* datum) -> Input {
                                 const auto* tensor = std::get_if<Tensor>(datum);
                                 require(tensor != nullptr, "a list cannot be a constant");
                                 return tensor->clone();
                               }},
                    argument.value);
}

std::shared_ptr<GraphBuilder> graph_of(const Request& request) {
  const Operation& operation = *request.operation;
  const auto builder = std::make_shared<GraphBuilder>(operation.name(), Probes::Shapes::exact);
  std::vector<GraphBuilder::Input> inputs;
  for (const Argument& argument : request.inputs) {
    if (!is_variable(argument)) {
      inputs.push_back(as_constant(argument));
    } else if (const auto* array = std::get_if<Array>(&argument.value)) {
      inputs.emplace_back(builder->input(array->type));
    } else {
      inputs.emplace_back(builder->input(map_members<Type>(
          *std::get<const Datum*>(argument.value), [](const Tensor& x) { return x.type(); })));
    }
  }
  for (int index = 0; const Symbol symbol : builder->add(operation, inputs, request.settings)) {
    builder->output({symbol, fmt::format("output {}", index++)});
  }
  builder->finish();
  return builder;
}

}  // namespace foveal
