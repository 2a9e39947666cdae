#include "backends/cpu/steps/pointwise_chain.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/kernels/pointwise.h"
#include "core/convert.h"
#include "core/memory.h"

namespace foveal::cpu {
namespace {

constexpr size_t most_inputs = 2 * most_pointwise_members + 1;
constexpr size_t most_values = most_inputs + most_pointwise_members;

bool is_dense(const Box& extents, const Box& strides) {
  return (extents.columns == 1 || strides.columns == 1) &&
         (extents.rows == 1 || strides.rows == extents.columns) &&
         (extents.planes == 1 || strides.planes == extents.rows * extents.columns);
}

DType operand_type(const Program& program, Id id) {
  return program[program[id].operands.back()].type.dtype;
}

/// The size of the lanes in which to compute an instruction, after one in lanes of size `before`;
/// 0 if it needs a loop of its own.
int64_t lane_bytes_for(const Program& program, Id id, int64_t before) {
  constexpr int64_t least_elements = 128;
  if (program[id].type.size() < least_elements) return 0;
  const bool joins_comparisons = before == 4 && operand_type(program, id) == DType::boolean;
  if (!joins_comparisons && Routine::takes(program, id, 1)) return 1;
  return Routine::takes(program, id, 4) ? 4 : 0;
}

}  // namespace

std::vector<PointwiseChain::Stage> PointwiseChain::stages_of(const Program& program,
                                                             std::span<const Id> members,
                                                             Routine::Traffic traffic) {
  std::vector<Stage> stages;
  int64_t lane_bytes = 0;
  while (!members.empty()) {
    const Id first = members.front();
    lane_bytes = lane_bytes_for(program, first, lane_bytes);
    size_t count = 1;
    while (lane_bytes > 0 && count < members.size() &&
           lane_bytes_for(program, members[count], lane_bytes) == lane_bytes)
      ++count;
    const std::span<const Id> own = members.first(count);
    members = members.subspan(count);

    Stage& stage = stages.emplace_back();
    stage.from = operand_type(program, first);
    stage.to = program[first].type.dtype;
    // Several stages prefetch by the block.
    if (!members.empty()) traffic = Routine::Traffic::cached;
    // A loop on floats ends its rows more cheaply.
    const bool suits_loop = count == 1 && stage.from == DType::f32 && stage.to == DType::f32 &&
                            traffic != Routine::Traffic::streamed;
    if (lane_bytes == 0 || suits_loop) {
      const ScalarFn fn = program[first].as<prim::Pointwise>()->fn;
      stage.loop =
          fn == ScalarFn::cast ? tuned_cast(stage.from, stage.to) : tuned_loop(fn, stage.from);
      stage.values = program[first].operands;
      stage.values.push_back(first);
      continue;
    }
    std::vector<Id> results;
    std::ranges::copy_if(own, std::back_inserter(results), [&](Id id) {
      return members.empty() ? id == own.back() : std::ranges::any_of(members, [&](Id later) {
        return std::ranges::count(program[later].operands, id) > 0;
      });
    });
    stage.values = stage.routine.emplace(program, own, results, lane_bytes, traffic).arrays();
  }
  return stages;
}

PointwiseChain::PointwiseChain(Builder& builder, std::span<const Id> members, const Layout& output,
                               Routine::Traffic traffic)
    : stages_(stages_of(builder.program(), members, traffic)), walk_(std::array{output}) {
  const auto lanes = static_cast<double>(target().lanes);
  double per_element = 0;
  for (const Stage& stage : stages_) {
    if (stage.routine) {
      per_element += stage.routine->cycles();
      continue;
    }
    const ScalarFn fn = builder.program()[stage.values.back()].as<prim::Pointwise>()->fn;
    per_element +=
        (info(fn).domain == ScalarDomain::floats || stage.from != DType::f32 ? 8 : 1.5) / lanes;
  }
  const std::vector<Layout> layouts = number_values(builder, members, output);
  for (const Place& input : inputs_)
    per_element += static_cast<double>(size_of(input.dtype)) / 4 / lanes;
  cycles_ = per_element * static_cast<double>(output.shape.product());
  walk_ = Walk(layouts);
  choose_block(layouts);
  assign_slots();
}

/// Turns the stages' ids into numbers. Gives the layouts of the inputs and of the output.
std::vector<Layout> PointwiseChain::number_values(Builder& builder, std::span<const Id> members,
                                                  const Layout& output) {
  std::vector<Id> values;
  for (const Stage& stage : stages_) {
    for (const Id id : stage.values) {
      if (id != members.back() && std::ranges::count(values, id) == 0) values.push_back(id);
    }
  }
  const auto computed = std::ranges::stable_partition(
      values, [&](Id id) { return !std::ranges::binary_search(members, id); });
  std::vector<Layout> layouts;
  for (const Id id : std::span(values.begin(), computed.begin())) {
    Place place = builder.any(id);
    // Blocks run along rows, so a transposed operand is better turned round whole.
    if (!place.shape().empty() && place.shape().back() > 1 && place.layout.strides.back() > 4)
      place = builder.dense(id);
    inputs_.push_back(place.with(place.layout.broadcast(output.shape)));
    layouts.push_back(inputs_.back().layout);
  }
  layouts.push_back(output);
  values.push_back(members.back());
  for (const Id id : values) element_bytes_.push_back(size_of(builder.program()[id].type.dtype));
  for (Stage& stage : stages_) {
    for (Id& id : stage.values)
      id = static_cast<Id>(std::ranges::find(values, id) - values.begin());
  }
  return layouts;
}

void PointwiseChain::choose_block(std::span<const Layout> layouts) {
  // With rows this long, going row by row beats copying any operand.
  int64_t long_row = 192;
  for (const Stage& stage : stages_) {
    if (stage.routine) long_row = std::max(long_row, 2 * stage.routine->chunk());
  }
  // Whole chunks, and whole pixels of three channels.
  const int64_t widest = std::ranges::max(element_bytes_);
  const int64_t most_block = widest == 1 ? 3072 : stages_.size() == 1 ? 1536 : 768;
  const int64_t size = walk_.shape().product();
  const int64_t columns = walk_.shape().back();
  const bool has_long_rows = columns >= long_row;
  block_ = std::min(size, has_long_rows ? std::min(columns, most_block) : most_block);
  needs_no_slots_ = has_long_rows && stages_.size() == 1;
  Stage& first = stages_.front();
  for (size_t i = 0; i < layouts.size(); ++i) {
    const int64_t step = walk_.strides(i).back();
    needs_no_slots_ &= step == 1 || (step == 0 && first.routine);
  }
  for (size_t i = 0; needs_no_slots_ && i < first.values.size(); ++i) {
    const auto value = static_cast<size_t>(first.values[i]);
    if (value < inputs_.size() && walk_.strides(value).back() == 0) first.routine->set_uniform(i);
  }
  is_one_dense_block_ = size == columns && (size == block_ || needs_no_slots_) &&
                        std::ranges::all_of(layouts, &Layout::is_dense);

  // A lone routine prefetches for itself, and a lone loop needs none.
  if (stages_.size() == 1 || size * widest <= 2 * target().l2_bytes) return;
  for (size_t i = 0; i < layouts.size(); ++i) {
    if (!layouts[i].is_dense()) continue;
    const size_t value = i == inputs_.size() ? element_bytes_.size() - 1 : i;
    const int64_t bytes = block_ * element_bytes_[value];
    const int64_t part = round_up(ceil_div(bytes, std::ssize(stages_)), cache_line_bytes);
    streamed_.push_back({value, static_cast<size_t>(2 * bytes), static_cast<size_t>(part)});
  }
}

/// A slot is used again once the last stage that reads it has run. Routines' scratch comes first.
void PointwiseChain::assign_slots() {
  const int64_t slot_bytes = round_up(block_ * std::ranges::max(element_bytes_), cache_line_bytes);
  std::vector<const Stage*> last_user(element_bytes_.size());
  for (const Stage& stage : stages_) {
    if (stage.routine) scratch_bytes_ = std::max(scratch_bytes_, stage.routine->scratch_bytes());
    for (const Id value : stage.values) last_user[value] = &stage;
  }
  const auto fresh = [&] { return std::exchange(scratch_bytes_, scratch_bytes_ + slot_bytes); };
  slots_.assign(element_bytes_.size(), -1);
  std::generate_n(slots_.begin(), inputs_.size(), fresh);
  std::vector<int64_t> spare;
  for (const Stage& stage : stages_) {
    for (const Id value : stage.values) {
      if (slots_[value] >= 0) continue;
      if (spare.empty()) spare.push_back(fresh());
      slots_[value] = spare.back();
      spare.pop_back();
    }
    for (size_t value = inputs_.size(); value < slots_.size(); ++value) {
      if (last_user[value] == &stage) spare.push_back(slots_[value]);
    }
  }
}

/// A loop may go over its last elements twice, so it must not write where it reads.
bool PointwiseChain::is_read_last(std::byte* const* values, const std::byte* output) const {
  return !stages_.back().routine && std::ranges::any_of(stages_.back().values, [&](Id value) {
    return std::cmp_less(value, inputs_.size()) && values[value] == output;
  });
}

void PointwiseChain::run(const Work& work, Range elements, std::byte* output) const {
  const size_t inputs = inputs_.size();
  const size_t last = slots_.size() - 1;
  std::array<std::byte*, most_values> values;
  for (size_t i = 0; i < inputs; ++i)
    values[i] = work.operand<std::byte>(static_cast<int>(i)) + elements.begin * element_bytes_[i];
  for (size_t i = inputs; i < last; ++i) values[i] = work.scratch + slots_[i];
  values[last] = output + elements.begin * element_bytes_[last];
  const bool is_in_place = is_read_last(values.data(), values[last]);
  if (is_one_dense_block_ && !is_in_place)
    return apply_stages(values.data(), work.scratch, elements.size());

  // What each input's slot holds, so that a broadcast is copied once.
  std::array<std::pair<const std::byte*, int64_t>, most_inputs> loaded;
  const int64_t most = needs_no_slots_ && !is_in_place ? walk_.shape().back() : block_;
  walk_.for_each_box(elements, most, [&](const Dims& index, const Box& extents) {
    const int64_t count = extents.planes * extents.rows * extents.columns;
    const Box packed{extents.rows * extents.columns, extents.columns, 1};
    for (size_t i = 0; i < inputs; ++i) {
      std::byte* source = work.operand<std::byte>(static_cast<int>(i)) +
                          offset_of(index, walk_.strides(i)) * element_bytes_[i];
      values[i] = source;
      const bool is_uniform = needs_no_slots_ && walk_.strides(i).back() == 0;
      if (!is_uniform && is_dense(extents, walk_.box_strides(i))) continue;
      values[i] = work.scratch + slots_[i];
      if (loaded[i] == std::pair<const std::byte*, int64_t>(source, count)) continue;
      copy_box(is_uniform ? Box{1, 1, stages_.front().routine->chunk()} : extents,
               element_bytes_[i], source, walk_.box_strides(i), values[i], packed);
      loaded[i] = {source, count};
    }
    std::byte* target = output + offset_of(index, walk_.strides(inputs)) * element_bytes_[last];
    const bool is_direct = !is_in_place && is_dense(extents, walk_.box_strides(inputs));
    values[last] = is_direct ? target : work.scratch + slots_[last];
    apply_stages(values.data(), work.scratch, count);
    if (!is_direct) {
      copy_box(extents, element_bytes_[last], values[last], packed, target,
               walk_.box_strides(inputs));
    }
  });
}

void PointwiseChain::apply_stages(std::byte** values, std::byte* scratch, int64_t count) const {
  std::array<std::byte*, most_values> arrays;
  for (size_t number = 0; const Stage& stage : stages_) {
    std::byte* result = nullptr;
    for (size_t i = 0; const Id value : stage.values) result = arrays[i++] = values[value];
    if (stage.routine) {
      stage.routine->run(arrays.data(), scratch, count);
    } else if (stage.loop != nullptr) {
      const std::array<const void*, 3> operands{arrays[0], arrays[1],
                                                stage.values.size() > 2 ? arrays[2] : nullptr};
      stage.loop(operands.data(), result, count);
    } else {
      convert(stage.from, arrays[0], stage.to, result, count);
    }
    // Memory would stand idle during the stages that stay in L1, so each asks for its part of the
    // block after next.
    for (const Streamed& operand : streamed_) {
      const uintptr_t begin = reinterpret_cast<uintptr_t>(values[operand.value]) +
                              operand.distance + number * operand.part_bytes;
      for (uintptr_t at = begin; at < begin + operand.part_bytes; at += cache_line_bytes) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end of the array.
        __builtin_prefetch(reinterpret_cast<const void*>(at));
      }
    }
    ++number;
  }
}

}  // namespace foveal::cpu
