#include "backends/cpu/constants.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/plan.h"
#include "backends/cpu/walk.h"
#include "core/memory.h"
#include "core/stop_signal.h"
#include "ir/evaluate.h"
#include "passes/patterns.h"
#include "passes/rewriter.h"

namespace foveal::cpu {
namespace {

struct Strided {
  Tensor base;
  Layout layout;

  const std::byte* data() const { return base.data() + layout.offset * size_of(base.dtype()); }
};

void compute(const Program& program, Id id, const WeightStore& store, std::byte* target) {
  // Below this the plain evaluator is done before a plan would be made.
  constexpr int64_t most_plain_elements = 4096;
  const std::vector<Id> needed = dependencies(program, {{id}});
  // The weights' lock is held, and an interrupter is users' code, which may run the model or fork.
  // So only a loop, which may never end, can be stopped.
  const bool has_loop =
      std::ranges::any_of(needed, [&](Id i) { return program[i].as<prim::Loop>() != nullptr; });
  const StopSignal::Scope scope(has_loop ? StopSignal::current() : nullptr);
  if (std::ranges::all_of(needed,
                          [&](Id i) { return program[i].type.size() <= most_plain_elements; })) {
    const Tensor value = evaluate_constant(program, id);
    std::memcpy(target, value.data(), value.bytes());
    return;
  }
  CpuPlan plan(extract(program, {}, {{id}}), {.threads = 1});
  plan.prepare();
  plan.run({}, std::array<void*, 1>{target}, allocate_pages(plan.workspace_bytes()).get(), nullptr);
  for (const Id i : needed) {
    if (const auto* literal = program[i].as<prim::Constant>()) store.release(literal->tensor);
  }
}

Strided computed(const Program& program, Id id, const WeightStore& store) {
  const Instruction& instruction = program[id];
  const Layout dense = Layout::dense(instruction.type.shape);
  if (const auto* literal = instruction.as<prim::Constant>()) return {literal->tensor, dense};
  const Tensor value(instruction.type);
  compute(program, id, store, value.data());
  return {value, dense};
}

Strided strided(const Program& program, Id id, const WeightStore& store) {
  const std::vector<Id> chain = view_chain(program, id);
  Strided value = computed(program, chain.front(), store);
  for (const Id view : std::span(chain).subspan(1)) {
    if (const auto layout = view_layout(program[view], value.layout)) {
      value.layout = *layout;
      continue;
    }
    const Tensor copy(program[view].type);
    StridedCopy(value.layout, Layout::dense(value.layout.shape), size_of(copy.dtype()))
        .run(value.data(), copy.data());
    store.release(value.base);
    value = {copy, Layout::dense(copy.shape())};
  }
  return value;
}

}  // namespace

std::vector<Id> view_chain(const Program& program, Id id) {
  std::vector<Id> chain{id};
  while (is_view(program[chain.back()])) chain.push_back(program[chain.back()].operands[0]);
  std::ranges::reverse(chain);
  return chain;
}

void fold_constant(const Program& program, Id id, const WeightStore& store, std::byte* target) {
  if (!is_view(program[id]) && program[id].as<prim::Constant>() == nullptr) {
    compute(program, id, store, target);
    return;
  }
  const Strided value = strided(program, id, store);
  StridedCopy(value.layout, Layout::dense(value.layout.shape), size_of(value.base.dtype()))
      .run(value.data(), target);
  store.release(value.base);
}

Fingerprint hash_literals(const Program& program, Id id, const WeightStore& store) {
  Hasher hash;
  for (const Id source : dependencies(program, {{id}})) {
    if (const auto* literal = program[source].as<prim::Constant>()) {
      hash(literal->tensor);
      store.release(literal->tensor);
    }
    if (const auto* loop = program[source].as<prim::Loop>()) {
      for (const Id output : loop->body->outputs()) hash(hash_literals(*loop->body, output, store));
    }
  }
  return hash.result();
}

void pack_constant(const Program& program, Id id, const Packing& packing, const WeightStore& store,
                   std::byte* target) {
  const Shape& shape = program[id].type.shape;
  Tensor scales;
  if (const std::vector<Id>& factors = program[id].operands;
      program[id].applies(ScalarFn::mul) && program[factors[0]].type.shape == shape &&
      program[factors[1]].type.size() == shape.back() &&
      is_per_channel(program[factors[1]].type.shape, shape)) {
    scales = Tensor(program[factors[1]].type);
    fold_constant(program, factors[1], store, scales.data());
    id = factors[0];
  }
  const Strided weights = strided(program, id, store);
  const Tensor scratch(Type{DType::f32, {packing.scratch_floats}});
  packing.fill({weights.data(), weights.layout, reinterpret_cast<const float*>(scales.data())},
               reinterpret_cast<float*>(target), scratch.elements<float>().data());
  store.release(weights.base);
}

}  // namespace foveal::cpu
