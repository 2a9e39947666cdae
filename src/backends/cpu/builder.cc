#include "backends/cpu/builder.h"

#include <algorithm>

#include "backends/cpu/constants.h"
#include "backends/cpu/steps/movement.h"
#include "backends/cpu/walk.h"
#include "ops/composites.h"
#include "ops/updates.h"
#include "passes/rewriter.h"

namespace foveal::cpu {

Builder::Builder(const Program& program, const PlanOptions& options)
    : program_(program), options_(options), places_(program.size()), destinations_(program.size()) {
  for (int index = 0; const Id id : program.inputs()) {
    places_[id] = new_place({.kind = Buffer::Kind::input, .index = index++}, program[id].type);
  }
  for (int index = 0; const Id id : program.outputs()) {
    outputs_.push_back(
        new_place({.kind = Buffer::Kind::output, .index = index++}, program[id].type));
    if (!destinations_[id]) destinations_[id] = outputs_.back();
  }
  const std::vector<int> uses = count_uses(program);
  for (Id id = program.size() - 1; id >= 0; --id) {
    if (uses[id] > 0 && !is_weight(id)) pass_destination_on(id);
    is_training_ |= program[id].as_composite<ops::Update>() != nullptr;
  }
}

void Builder::pass_destination_on(Id id) {
  const Instruction& instruction = program_[id];
  std::optional<Place>& destination = destinations_[id];
  const auto offer = [&](Id operand, const Layout& layout) {
    if (!destinations_[operand]) destinations_[operand] = destination->with(layout);
  };
  const auto needs_one = [&] {
    if (!destination) destination = temporary(instruction.type);
  };
  if (const auto* concat = instruction.as<prim::Concat>()) {
    if (!destination) destination = joined_destination(instruction);
    needs_one();
    for (int64_t begin = 0; const Id part : instruction.operands) {
      const int64_t extent = program_[part].type.shape[concat->axis];
      offer(part, destination->layout.sliced(concat->axis, begin, extent));
      begin += extent;
    }
  } else if (const auto* pad = instruction.as<prim::Pad>()) {
    needs_one();
    const Id x = instruction.operands[0];
    offer(x, padded_part(*pad, program_[x].type.shape, destination->layout));
  } else if (const auto* transpose = instruction.as<prim::Transpose>()) {
    // Attention writes its heads side by side as gladly as one after another.
    const Id x = instruction.operands[0];
    if (program_[x].as_composite<ops::Attention>() != nullptr) needs_one();
    if (destination)
      offer(x, destination->layout.transposed(inverse_permutation(transpose->order)));
  } else if (instruction.as<prim::Reshape>() != nullptr && destination) {
    const Id x = instruction.operands[0];
    if (const auto layout = destination->layout.reshaped(program_[x].type.shape)) offer(x, *layout);
  }
}

/// Where the parts of a concat already lie side by side, as in a dense block, if they do.
std::optional<Place> Builder::joined_destination(const Instruction& concat) const {
  const int axis = concat.as<prim::Concat>()->axis;
  std::optional<Place> whole = destinations_[concat.operands.front()];
  if (!whole) return {};
  whole->layout.shape = concat.type.shape;
  if (!whole->row_stride()) return {};
  for (int64_t begin = 0; const Id part : concat.operands) {
    const int64_t extent = program_[part].type.shape[axis];
    const Place expected = whole->with(whole->layout.sliced(axis, begin, extent));
    if (!destinations_[part] || !destinations_[part]->is_same_as(expected)) return {};
    begin += extent;
  }
  return whole;
}

Place Builder::new_place(Buffer buffer, const Type& type) {
  buffer.bytes = type.bytes();
  steps_.buffers.push_back(std::move(buffer));
  return {static_cast<int>(steps_.buffers.size()) - 1, type.dtype, Layout::dense(type.shape)};
}

Place Builder::temporary(const Type& type) { return new_place({Buffer::Kind::temporary}, type); }

Place Builder::literal_place(const Tensor& tensor) {
  const auto weight = std::make_shared<Weight>(Weight{0, tensor.bytes(), tensor.storage()});
  return new_place({.kind = Buffer::Kind::weight, .weight = weight}, tensor.type());
}

Place Builder::weight_place(Fingerprint key, const Type& type,
                            std::function<void(std::byte*)> fill) {
  const std::shared_ptr<Weight> weight = options_.weights->find_or_add(key, type.bytes());
  requests_.push_back({weight, std::move(fill)});
  return new_place({.kind = Buffer::Kind::weight, .weight = weight}, type);
}

Place Builder::constant_place(Id id) {
  const Instruction& instruction = program_[id];
  if (const auto* literal = instruction.as<prim::Constant>()) {
    if (literal->tensor.is_aligned() || !is_weight(id))
      return literal_place(literal->tensor.aligned());
  } else if (instruction.as<prim::Broadcast>() != nullptr ||
             instruction.as<prim::Reshape>() != nullptr) {
    const Place operand = any(instruction.operands[0]);
    if (const auto layout = view_layout(instruction, operand.layout)) return operand.with(*layout);
  }
  return weight_place(instruction.fingerprint, instruction.type,
                      [&program = program_, id, store = options_.weights](std::byte* data) {
                        fold_constant(program, id, *store, data);
                      });
}

Place Builder::any(Id id) {
  if (!places_[id]) places_[id] = constant_place(id);
  return *places_[id];
}

Place Builder::copied(const Place& place) {
  const Place result = temporary({place.dtype, place.shape()});
  copy(place, result);
  return result;
}

Place Builder::matrix(Id id) {
  if (!any(id).row_stride()) places_[id] = copied(any(id));
  return *places_[id];
}

Place Builder::dense(Id id) {
  if (!any(id).layout.is_dense()) places_[id] = copied(any(id));
  return *places_[id];
}

Place Builder::table(Id id) {
  const auto* literal = program_[id].as<prim::Constant>();
  return literal != nullptr ? literal_place(literal->tensor) : dense(id);
}

Place Builder::per_channel(Id id, int64_t channels) {
  if (const auto* literal = program_[id].as<prim::Constant>();
      literal != nullptr && literal->tensor.size() < channels) {
    const Tensor repeated(Type{literal->tensor.dtype(), {channels}});
    StridedCopy({{channels}, {0}}, Layout::dense({channels}), size_of(repeated.dtype()))
        .run(literal->tensor.data(), repeated.data());
    return literal_place(repeated);
  }
  const Place place = dense(id);
  if (place.shape().product() == channels)
    return place.with({{channels}, {1}, place.layout.offset});
  return copied(place.with({{channels}, {0}, place.layout.offset}));
}

Place Builder::packed(Id id, const Packing& packing) {
  const Type type{DType::f32, {packing.floats}};
  if (is_weight(id)) {
    const Place place =
        weight_place(fingerprint_of(program_[id].fingerprint, packing.format), type,
                     [&program = program_, id, packing, store = options_.weights](std::byte* data) {
                       pack_constant(program, id, packing, *store, data);
                     });
    if (packing.holds_offsets) return place;
    requests_.back().hash_sources = [&program = program_, id, store = options_.weights] {
      return hash_literals(program, id, *store);
    };
    return place;
  }
  const Place source = any(id);
  const Place result = temporary(type);
  add(make_pack_kernel(source.layout, packing), {source}, {result});
  // An input is there from the start, so packing it need not part two steps that run in bands.
  if (std::vector<Step>& steps = steps_.steps;
      steps_.buffers[source.buffer].kind == Buffer::Kind::input && steps.size() > 1 &&
      steps.end()[-2].kernel->traits().takes_bands) {
    std::iter_swap(steps.end() - 2, steps.end() - 1);
  }
  return result;
}

Place Builder::result(Id id, bool is_in_destination) {
  places_[id] = is_in_destination ? *destinations_[id] : temporary(program_[id].type);
  return *places_[id];
}

Place Builder::strided_result(Id id) {
  return result(id, destinations_[id] && destinations_[id]->has_contiguous_rows());
}

void Builder::add(std::unique_ptr<Kernel> kernel, std::vector<Place> inputs,
                  std::vector<Place> outputs) {
  steps_.steps.push_back(
      {std::move(kernel), std::move(inputs), std::move(outputs), origin_, root_});
}

void Builder::copy(const Place& from, const Place& to) {
  if (to.shape().product() == 0 || from.is_same_as(to)) return;
  add(make_copy_kernel(from.layout, to.layout, to.dtype), {from}, {to});
}

Steps Builder::finish() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Id id = program_.outputs()[i];
    begin_group(id, id);
    copy(any(id), outputs_[i]);
  }
  return std::move(steps_);
}

}  // namespace foveal::cpu
