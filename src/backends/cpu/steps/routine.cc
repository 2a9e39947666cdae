#include "backends/cpu/steps/routine.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <ranges>
#include <utility>

#include "backends/cpu/fusion.h"
#include "backends/cpu/steps/routine_nodes.h"
#include "backends/cpu/target.h"
#include "core/memory.h"

namespace foveal::cpu {

/// Keeps each value in the registers for the next node if it can, and else in a temporary chunk.
class Routine::Compiler {
 public:
  Compiler(Routine& routine, const Program& program, std::span<const Id> members,
           std::span<const Id> results)
      : routine_(routine), program_(program), members_(members), results_(results) {}

  void compile() {
    // From the end, which leaves out what patterns have made needless.
    for (const Id id : std::views::reverse(members_)) {
      if (uses_[id] == 0 && !is_result(id)) continue;
      const RoutineNode& node = pending_[id] = best_node(id);
      for (const Quantity& operand : node.operands) ++uses_[operand];
    }
    for (const Id id : results_) compute_with_operands(id);
    emit({Opcode::end});
  }

 private:
  using Kind = Source::Kind;

  bool is_result(Id id) const { return std::ranges::count(results_, id) > 0; }
  bool is_member(Id id) const { return std::ranges::count(members_, id) > 0; }
  DType dtype_of(Id id) const { return program_[id].type.dtype; }
  void emit(const Code& code) { routine_.codes_.push_back(code); }

  RoutineNode best_node(Id id) {
    const std::vector<Id> steps = rounding_to_bytes(program_, id);
    const auto is_here = [this](Id step) { return is_member(step); };
    if (!steps.empty() && uses_[id] == 0 && std::ranges::all_of(steps, is_here))
      return {id, {program_[steps.front()].operands[0]}, {Opcode::store_rounded_u8}};
    const auto fused = fused_node_for(program_, id, members_, routine_.lane_bytes_);
    return fused ? *fused : *node_for(program_, id, routine_.lane_bytes_);
  }

  uint8_t add_source(const Source& source) {
    routine_.sources_.push_back(source);
    return static_cast<uint8_t>(routine_.sources_.size() - 1);
  }

  uint8_t array_stream(Id id, Kind kind) {
    if (!arrays_.contains(id)) {
      arrays_[id] = add_source({kind, std::ssize(routine_.arrays_), size_of(dtype_of(id))});
      routine_.arrays_.push_back(id);
      if (routine_.traffic_ == Traffic::prefetched ||
          (routine_.traffic_ == Traffic::streamed && kind == Kind::operand)) {
        const int64_t lines = ceil_div(routine_.chunk_ * size_of(dtype_of(id)), cache_line_bytes);
        emit({Opcode::prefetch, arrays_[id], static_cast<uint8_t>(lines)});
      }
    }
    return arrays_[id];
  }

  /// Its stream, if it lies in memory as lanes hold it.
  std::optional<uint8_t> lanes_of(const Quantity& quantity) {
    if (lanes_.contains(quantity)) return lanes_[quantity];
    if (const auto* bits = std::get_if<uint32_t>(&quantity)) {
      const Tensor words = Tensor::of({routine_.chunk_}, std::vector(routine_.chunk_, *bits));
      routine_.constants_.push_back(routine_.lane_bytes_ == 1 ? words.converted(DType::u8) : words);
      return lanes_[quantity] = add_source({Kind::constant, std::ssize(routine_.constants_) - 1});
    }
    const Id id = std::get<Id>(quantity);
    if (is_member(id) || size_of(dtype_of(id)) != routine_.lane_bytes_) return {};
    return array_stream(id, Kind::operand);
  }

  void spill() {
    if (!lanes_of(*held_)) emit({Opcode::store, lanes_[*held_] = add_source({Kind::temporary})});
  }

  /// Before the running value is overwritten. An operand can be read again instead.
  void release() {
    const Id* id = held_ ? std::get_if<Id>(&*held_) : nullptr;
    if (id != nullptr && is_member(*id) && uses_[*id] > 0) spill();
  }

  void bring(const Quantity& quantity) {
    if (held_ == quantity) return;
    release();
    held_ = quantity;
    if (const auto stream = lanes_of(quantity)) return emit({Opcode::load, *stream});
    const Id id = std::get<Id>(quantity);
    const DType dtype = dtype_of(id);
    Opcode opcode = is_signed_int(dtype) ? Opcode::load_i8 : Opcode::load_u8;
    if (size_of(dtype) == 2) opcode = is_signed_int(dtype) ? Opcode::load_i16 : Opcode::load_u16;
    emit({is_float(dtype) ? Opcode::load_f16 : opcode, array_stream(id, Kind::operand)});
  }

  /// The operand that does best as the running value.
  size_t running_operand(const RoutineNode& node) {
    const auto merit = [&](size_t i) {
      if (node.opcodes[i] == Opcode::end) return -1;
      if (held_ == node.operands[i]) return 3;
      if (std::holds_alternative<uint32_t>(node.operands[i])) return 0;
      return lanes_of(node.operands[i]) ? 1 : 2;
    };
    size_t best = 0;
    for (size_t i = 1; i < node.operands.size(); ++i) best = merit(i) > merit(best) ? i : best;
    return best;
  }

  /// Depth first, so that most values are used while they are in the registers.
  void compute_with_operands(const Quantity& quantity) {
    const auto found = pending_.extract(quantity);
    if (found.empty()) return;
    const std::vector<Quantity>& operands = found.mapped().operands;
    std::for_each(operands.rbegin(), operands.rend(),
                  [this](const Quantity& operand) { compute_with_operands(operand); });
    compute(found.mapped());
  }

  void compute(const RoutineNode& node) {
    const size_t running = running_operand(node);
    std::vector<uint8_t> others;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (i == running) continue;
      if (node.opcodes[0] == Opcode::add_scaled_u8 && i == 1) {
        others.push_back(array_stream(std::get<Id>(node.operands[i]), Kind::operand));
        continue;
      }
      if (!lanes_of(node.operands[i])) {
        bring(node.operands[i]);
        spill();
      }
      others.push_back(*lanes_of(node.operands[i]));
    }
    others.resize(3, node.shift);
    bring(node.operands[running]);
    for (const Quantity& operand : node.operands) --uses_[operand];

    const Opcode opcode = node.opcodes[running];
    if (opcode == Opcode::store_rounded_u8)
      return emit({opcode, array_stream(node.id, Kind::result)});
    release();
    if (opcode == Opcode::to_float && routine_.codes_.back().opcode == Opcode::load_u8) {
      routine_.codes_.back().opcode = Opcode::load_u8_as_float;
    } else if (opcode != Opcode::end) {
      emit({opcode, node.operands.size() > 1 ? others[0] : uint8_t{0}, others[1], others[2]});
    }
    if (node.negates) emit({Opcode::bit_xor, *lanes_of(uint32_t{1})});
    held_ = node.id;
    if (is_result(node.id)) store(node.id);
    if (uses_[node.id] > 0) narrow(dtype_of(node.id));
  }

  void store(Id id) {
    const int64_t bytes = size_of(dtype_of(id));
    const uint8_t stream = array_stream(id, Kind::result);
    if (bytes == routine_.lane_bytes_) return emit({Opcode::store, lanes_[id] = stream});
    if (bytes == 1) return emit({Opcode::store_8, stream});
    emit({is_float(dtype_of(id)) ? Opcode::store_f16 : Opcode::store_16, stream});
  }

  /// Wraps or rounds the lanes to what a narrower type holds.
  void narrow(DType dtype) {
    if (size_of(dtype) == routine_.lane_bytes_ || dtype == DType::boolean) return;
    if (is_float(dtype)) return emit({Opcode::round_to_f16});
    const auto spare = static_cast<uint8_t>(32 - info(dtype).bits);
    if (!is_signed_int(dtype)) return emit({Opcode::bit_and, *lanes_of(UINT32_MAX >> spare)});
    emit({.opcode = Opcode::shift_left, .b = spare});
    emit({.opcode = Opcode::shift_right, .b = spare});
  }

  Routine& routine_;
  const Program& program_;
  std::span<const Id> members_, results_;
  std::map<Quantity, int> uses_;  // By the nodes that are still to come.
  std::map<Quantity, RoutineNode> pending_;
  std::map<Quantity, uint8_t> lanes_;
  std::map<Id, uint8_t> arrays_;
  std::optional<Quantity> held_;
};

bool Routine::takes(const Program& program, Id id, int64_t lane_bytes) {
  return node_for(program, id, lane_bytes).has_value();
}

Routine::Routine(const Program& program, std::span<const Id> members, std::span<const Id> results,
                 int64_t lane_bytes, Traffic traffic)
    : lane_bytes_(lane_bytes),
      traffic_(traffic),
      chunk_(chunk_vectors_for(target().lanes) * target().lanes * 4 / lane_bytes),
      machine_(machine_for(lane_bytes)) {
  Compiler(*this, program, members, results).compile();
}

void Routine::set_uniform(size_t array) {
  for (Source& source : sources_) {
    if (source.kind == Source::Kind::operand && std::cmp_equal(source.index, array))
      source.element_bytes = 0;
  }
}

void Routine::run(std::byte* const* arrays, std::byte* scratch, int64_t count) const {
  using enum Source::Kind;
  // An instruction brings three operands, each with a temporary, and two streams of its own.
  static_assert(8 * most_pointwise_members + 8 <= UINT8_MAX);
  std::array<Stream, UINT8_MAX> streams;
  const auto own_chunk = [&](size_t i) { return scratch + i * chunk_ * lane_bytes_; };
  for (size_t i = 0; const Source& source : sources_) {
    streams[i] = {own_chunk(i), source.element_bytes, false};
    if (source.kind == constant) streams[i].data = constants_[source.index].data();
    if (source.kind == operand || source.kind == result) streams[i].data = arrays[source.index];
    streams[i].bypasses_cache =
        traffic_ == Traffic::streamed && source.kind == result &&
        reinterpret_cast<uintptr_t>(streams[i].data) % cache_line_bytes == 0;
    ++i;
  }
  const int64_t rest = count & (chunk_ - 1);
  const int64_t whole = count - rest;
  if (whole > 0) machine_(codes_.data(), streams.data(), whole);
  if (traffic_ == Traffic::streamed) finish_bypassing_stores();
  if (rest == 0) return;

  // The last elements go through scratch memory, where there is room for a chunk.
  for (size_t i = 0; const Source& source : sources_) {
    const int64_t bytes = source.element_bytes;
    if (source.kind == operand)
      std::memcpy(own_chunk(i), arrays[source.index] + whole * bytes, rest * bytes);
    if (bytes > 0) streams[i] = {own_chunk(i), bytes, false};
    ++i;
  }
  machine_(codes_.data(), streams.data(), chunk_);
  for (size_t i = 0; const Source& source : sources_) {
    const int64_t bytes = source.element_bytes;
    if (source.kind == result)
      std::memcpy(arrays[source.index] + whole * bytes, own_chunk(i), rest * bytes);
    ++i;
  }
}

}  // namespace foveal::cpu
