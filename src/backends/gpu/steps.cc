#include "backends/gpu/steps.h"

#include <algorithm>

#include "backends/gpu/kernels/kernels.h"
#include "ir/layout.h"
#include "ir/primitives.h"

namespace foveal::gpu {

using Role = loops::Fusion::Role;

/// One pass over a unit, in which its values get places.
class StepList::Instance {
 public:
  Instance(StepList& list, const Unit& unit, std::span<const Place> inputs)
      : list_(list), unit_(unit), program_(*unit.program), places_(program_.size()) {
    for (size_t i = 0; i < inputs.size(); ++i) places_[program_.inputs()[i]] = inputs[i];
  }

  std::vector<Place> run() {
    std::map<Id, std::vector<Place>> results;
    for (Id id = 0; id < program_.size(); ++id) {
      const Instruction& instruction = program_[id];
      const Role role = unit_.fusion.roles[id];
      if (const auto* result = instruction.as<prim::Result>();
          result != nullptr && role == Role::given)
        places_[id] = results.at(instruction.operands[0])[result->index];
      if (role != Role::stored) continue;
      if (const std::optional<Part> alias = unit_.alias_of(id)) {
        places_[id] = within(*alias, id);
      } else if (instruction.as<prim::Loop>() != nullptr) {
        places_[id] =
            (results[id] = list_.add_loop(instruction, places_of(instruction.operands))).front();
      } else if (const auto* operation = instruction.as_composite<Operation>()) {
        list_.steps.push_back({nullptr,
                               {instruction.as<prim::Call>()->composite, operation},
                               places_of(instruction.operands),
                               {place_of(id)},
                               instruction.origin,
                               instruction.type,
                               &program_,
                               id});
      } else {
        add_kernels(id);
      }
    }
    return places_of(program_.outputs());
  }

 private:
  Place within(const Part& part, Id id) {
    const Place whole = place_of(part.whole);
    return {program_[id].type, whole.block, whole.offset + part.offset};
  }

  Place place_of(Id id) {
    std::optional<Place>& place = places_[id];
    if (place) return *place;
    if (const auto home = unit_.homes.find(id); home != unit_.homes.end())
      return *(place = within(home->second, id));
    return *(place = program_[id].is_constant ? list_.weight(unit_.program, id)
                                              : list_.new_place(program_[id].type));
  }

  std::vector<Place> places_of(std::span<const Id> ids) {
    std::vector<Place> places;
    for (const Id id : ids) places.push_back(place_of(id));
    return places;
  }

  void add_kernels(Id root) {
    const std::shared_ptr<const KernelStep>& step = unit_.steps.at(root);
    std::vector<Place> scratch;
    for (const Type& type : step->scratch) scratch.push_back(list_.new_place(type));
    const auto whole_of = [&](const Argument& argument) {
      if (argument.kind == Argument::Kind::value) return place_of(argument.index);
      if (argument.kind == Argument::Kind::scratch) return scratch[argument.index];
      if (argument.kind == Argument::Kind::bad_index)
        return list_.check_place(step->checks[argument.index]);
      const std::shared_ptr<const Program>& table = step->tables[argument.index];
      return list_.weight(table, table->outputs().front());
    };
    const auto placed = [&](const std::vector<Argument>& arguments) {
      std::vector<Place> places;
      for (const Argument& argument : arguments)
        places.emplace_back(whole_of(argument)).offset += argument.offset;
      return places;
    };
    const auto product = unit_.fusion.products.find(root);
    const std::string* origin =
        program_[product != unit_.fusion.products.end() ? product->second : root].origin;
    for (const Kernel& kernel : step->kernels) {
      list_.steps.push_back({{step, &kernel},
                             nullptr,
                             placed(kernel.inputs),
                             placed(kernel.outputs),
                             origin,
                             program_[root].type,
                             &program_,
                             root});
    }
  }

  StepList& list_;
  const Unit& unit_;
  const Program& program_;
  std::vector<std::optional<Place>> places_;
};

std::optional<StepList::Part> StepList::Unit::alias_of(Id id) const {
  std::vector<Id> views;
  for (; is_view((*program)[id]) && (views.empty() || fusion.roles[id] == Role::inlined);
       id = (*program)[id].operands[0]) {
    views.push_back(id);
  }
  if (views.empty() || fusion.roles[id] == Role::inlined) return {};
  std::optional<Layout> layout = Layout::dense((*program)[id].type.shape);
  for (; layout && !views.empty(); views.pop_back())
    layout = view_layout((*program)[views.back()], *layout);
  if (!layout || !layout->is_dense()) return {};
  const int64_t offset = layout->offset * size_of((*program)[id].type.dtype);
  return offset % vector_bytes == 0 ? std::optional(Part{id, offset}) : std::nullopt;
}

void StepList::Unit::find_homes(Id concat) {
  const Instruction& whole = (*program)[concat];
  if (whole.type.shape.slice(0, whole.as<prim::Concat>()->axis).product() > 1) return;
  std::map<Id, Part> found;
  for (int64_t offset = 0; const Id part : whole.operands) {
    if (offset % vector_bytes == 0 && fusion.roles[part] == Role::stored && !alias_of(part) &&
        (*program)[part].as<prim::Loop>() == nullptr && !homes.contains(part)) {
      found.try_emplace(part, Part{concat, offset});
    }
    offset += (*program)[part].type.bytes();
  }
  // Otherwise one kernel for the whole is better than one for each of the other parts.
  if (loops::has_many_parts(whole) || found.size() + 1 >= whole.operands.size()) homes.merge(found);
}

Place StepList::new_place(const Type& type) {
  blocks.push_back({round_up(type.bytes(), vector_bytes)});
  return {type, static_cast<int>(blocks.size()) - 1};
}

std::vector<Place> StepList::add(const std::shared_ptr<const Program>& program,
                                 std::span<const Place> inputs) {
  return Instance(*this, unit_of(program), inputs).run();
}

std::vector<const std::string*> StepList::origins_of(const DeviceStep& step) const {
  const Program& program = *step.program;
  const std::vector<Role>& roles = units_.at(&program).fusion.roles;
  const auto is_read = [&](Id id) { return id != step.root && roles[id] != Role::inlined; };
  std::vector<const std::string*> origins{step.origin};
  for (const Id id : dependencies(program, {{step.root}}, is_read)) {
    if (!is_read(id) && !is_view(program[id])) origins.push_back(program[id].origin);
  }
  return origins;
}

std::vector<const std::string*> StepList::origins_in_place() const {
  std::vector<const std::string*> origins;
  for (const auto& [program, unit] : units_) {
    for (const auto& [root, step] : unit.steps) {
      if (step->kernels.empty()) origins.push_back((*program)[root].origin);
    }
  }
  return origins;
}

const StepList::Unit& StepList::unit_of(const std::shared_ptr<const Program>& program) {
  // OpenCL promises a kernel 1024 bytes of arguments, which is 64 arrays.
  constexpr size_t most_arrays = 28;
  const auto [entry, is_new] = units_.try_emplace(program.get());
  Unit& unit = entry->second;
  if (!is_new) return unit;
  const auto reading = [&](const Instruction& instruction) {
    return reading_of(*program, instruction);
  };
  unit = {program, loops::fuse(*program, {.reading = reading, .most_arrays = most_arrays})};
  for (Id id = 0; id < program->size(); ++id) {
    const Instruction& instruction = (*program)[id];
    if (unit.fusion.roles[id] != Role::stored || unit.alias_of(id) ||
        instruction.as<prim::Loop>() != nullptr ||
        instruction.as_composite<Operation>() != nullptr) {
      continue;
    }
    if (instruction.as<prim::Concat>() != nullptr) unit.find_homes(id);
    unit.steps[id] = std::make_shared<KernelStep>(write_step(unit, id));
  }
  return unit;
}

KernelStep StepList::write_step(const Unit& unit, Id root) {
  const auto product = unit.fusion.products.find(root);
  StepContext context{
      *unit.program, unit.fusion, target_,
      spelling,      root,        product != unit.fusion.products.end() ? product->second : root};
  const Instruction& whole = context[root];
  const auto home_of = [&](Id part) {
    const auto home = unit.homes.find(part);
    return home != unit.homes.end() && home->second.whole == root ? home->second.offset : -1;
  };
  if (!loops::has_many_parts(whole) &&
      std::ranges::none_of(whole.operands, [&](Id part) { return home_of(part) >= 0; })) {
    write_kernels(context);
    return std::move(context.step);
  }
  const int axis = whole.as<prim::Concat>()->axis;
  for (int64_t begin = 0, offset = 0; const Id part : whole.operands) {
    if (home_of(part) != offset) write_part(context, part, axis, begin);
    begin += context[part].type.shape[axis];
    offset += context[part].type.bytes();
  }
  return std::move(context.step);
}

Place StepList::weight(const std::shared_ptr<const Program>& program, Id id) {
  const Instruction& constant = (*program)[id];
  const auto [entry, is_new] =
      weight_blocks_.try_emplace(constant.fingerprint, static_cast<int>(blocks.size()));
  if (is_new) {
    weights.push_back({program, id, store_.find_or_add(constant.fingerprint)});
    blocks.push_back({constant.type.bytes(), weights.size()});
  }
  return {constant.type, entry->second};
}

Place StepList::check_place(const IndexCheck& check) {
  const int64_t index = std::ranges::find(checks, check) - checks.begin();
  if (index == std::ssize(checks)) checks.push_back(check);
  blocks[check_block].bytes = std::ssize(checks) * size_of(DType::i64);
  return {{DType::i64, {}}, check_block, index * size_of(DType::i64)};
}

std::vector<Place> StepList::add_loop(const Instruction& instruction, std::vector<Place> operands) {
  const prim::Loop& loop = *instruction.as<prim::Loop>();
  const auto counting = std::make_shared<Program>();
  const Place counts = weight(counting, iota(*counting, loop.max_trips + 1).id());
  const auto count = [&](int64_t trips) {
    return Place{{DType::i64, {}}, counts.block, trips * size_of(DType::i64)};
  };
  operands.insert(operands.begin(), Place{});
  std::vector<std::vector<Place>> trips;
  for (int64_t trip = 0; trip < loop.max_trips; ++trip) {
    operands[0] = count(trip);
    trips.push_back(add(loop.body, operands));
    std::copy_n(trips.back().begin() + 1, loop.carried, operands.begin() + 1);
  }
  operands[0] = count(loop.max_trips);
  operands.resize(1 + loop.carried);
  for (size_t emitted = operands.size(); emitted < instruction.result_types().size(); ++emitted) {
    const auto stacking = std::make_shared<Program>();
    stacking->set_origin(instruction.origin);
    std::vector<Value> parts;
    std::vector<Place> places;
    for (const std::vector<Place>& outputs : trips) {
      places.push_back(outputs[emitted]);
      parts.push_back(stacking->input({places.back().type.dtype, {places.back().type.size()}}));
    }
    stacking->set_outputs({{reshape(concat(parts, 0), instruction.results[emitted].shape)}});
    operands.push_back(add(stacking, places).front());
  }
  return operands;
}

}  // namespace foveal::gpu
