#include "backends/cpu/steps/pointwise.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/kernels/pointwise.h"
#include "backends/cpu/walk.h"
#include "core/convert.h"
#include "core/memory.h"

namespace foveal::cpu {
namespace {

constexpr size_t most_inputs = 2 * most_pointwise_members + 1;
constexpr size_t most_values = most_inputs + most_pointwise_members;

/// One loop over a block. Values are numbered with the inputs first, then the operations.
struct Operation {
  ScalarLoop loop;  ///< Null for a cast that `convert` does.
  DType from;
  DType to;
  std::array<int, 3> operands;  ///< Those that it lacks are 0.
  double cycles_per_vector;
};

/// An operand that is worth prefetching.
struct Streamed {
  size_t layout;
  size_t distance;    ///< In bytes, to the block after next.
  size_t part_bytes;  ///< Of a block, for each operation.
};

bool is_dense(const Box& extents, const Box& strides) {
  return (extents.columns == 1 || strides.columns == 1) &&
         (extents.rows == 1 || strides.rows == extents.columns) &&
         (extents.planes == 1 || strides.planes == extents.rows * extents.columns);
}

/// Runs the operations on one block at a time, small enough to stay in L1. An operand that is not
/// dense within the block is copied to a slot of scratch memory first.
class PointwiseKernel final : public Kernel {
 public:
  PointwiseKernel(std::span<const Layout> layouts, std::vector<int64_t> element_bytes,
                  std::vector<Operation> operations)
      : walk_(layouts),
        size_(walk_.shape().product()),
        inputs_(layouts.size() - 1),
        element_bytes_(std::move(element_bytes)),
        operations_(std::move(operations)) {
    // With rows this long, going row by row beats copying any operand.
    constexpr int64_t long_row = 192;
    constexpr int64_t most_block = 768;
    const int64_t columns = walk_.shape().back();
    block_ = std::min(size_, columns >= long_row ? std::min(columns, most_block) : most_block);
    is_one_dense_block_ =
        size_ == block_ && size_ == columns && std::ranges::all_of(layouts, &Layout::is_dense);
    // Shorter chains keep the processor's own prefetcher busy.
    constexpr size_t long_chain = 3;
    if (operations_.size() >= long_chain && size_ * element_bytes_.back() > 2 * target().l2_bytes) {
      for (size_t i = 0; i < layouts.size(); ++i) {
        if (!layouts[i].is_dense()) continue;
        const int64_t bytes = block_ * (i == inputs_ ? element_bytes_.back() : element_bytes_[i]);
        const int64_t part = round_up(ceil_div(bytes, std::ssize(operations_)), cache_line_bytes);
        streamed_.push_back({i, static_cast<size_t>(2 * bytes), static_cast<size_t>(part)});
      }
    }
    double per_vector = static_cast<double>(inputs_);
    for (const Operation& operation : operations_) per_vector += operation.cycles_per_vector;
    traits_ = {
        .name = pointwise_kernel_name,
        .cycles = per_vector * static_cast<double>(size_) / static_cast<double>(target().lanes),
        .scratch_bytes = assign_slots(),
        .takes_bands = true};
  }

  void run(const Work& work) const override {
    std::array<const void*, most_values> values;
    if (is_one_dense_block_ && work.share.count == 1 && work.band.count == 1) {
      for (size_t i = 0; i < inputs_; ++i) values[i] = work.operand<std::byte>(static_cast<int>(i));
      auto* output = work.operand<std::byte>(static_cast<int>(inputs_));
      if (!is_read_last(values.data(), output)) {
        return apply_all(values.data(), work.scratch, output, size_);
      }
    }
    // What each input's slot holds, so that a broadcast is copied once.
    std::array<std::pair<const std::byte*, int64_t>, most_inputs> loaded;
    walk_.for_each_box(work.part(size_), block_, [&](const Dims& index, const Box& extents) {
      const int64_t count = extents.planes * extents.rows * extents.columns;
      const Box packed{extents.rows * extents.columns, extents.columns, 1};
      const auto start_of = [&](size_t layout, int64_t bytes) {
        return work.operand<std::byte>(static_cast<int>(layout)) +
               offset_of(index, walk_.strides(layout)) * bytes;
      };
      for (size_t i = 0; i < inputs_; ++i) {
        const std::byte* source = start_of(i, element_bytes_[i]);
        values[i] = source;
        if (is_dense(extents, walk_.box_strides(i))) continue;
        values[i] = work.scratch + slots_[i];
        if (loaded[i] == std::pair(source, count)) continue;
        copy_box(extents, element_bytes_[i], source, walk_.box_strides(i), work.scratch + slots_[i],
                 packed);
        loaded[i] = {source, count};
      }
      std::byte* output = start_of(inputs_, element_bytes_.back());
      const bool is_direct =
          is_dense(extents, walk_.box_strides(inputs_)) && !is_read_last(values.data(), output);
      apply_all(values.data(), work.scratch, is_direct ? output : work.scratch + slots_.back(),
                count);
      if (!is_direct) {
        copy_box(extents, element_bytes_.back(), work.scratch + slots_.back(), packed, output,
                 walk_.box_strides(inputs_));
      }
    });
  }

 private:
  /// A loop may go over its last elements twice, so it must not write where it reads.
  bool is_read_last(const void* const* values, const void* output) const {
    return std::ranges::any_of(operations_.back().operands, [&](int value) {
      return std::cmp_less(value, inputs_) && values[value] == output;
    });
  }

  void apply_all(const void** values, std::byte* scratch, std::byte* output, int64_t count) const {
    for (size_t value = inputs_; const Operation& operation : operations_) {
      const std::array operands{values[operation.operands[0]], values[operation.operands[1]],
                                values[operation.operands[2]]};
      std::byte* result = &operation == &operations_.back() ? output : scratch + slots_[value];
      if (operation.loop != nullptr) {
        operation.loop(operands.data(), result, count);
      } else {
        convert(operation.from, operands[0], operation.to, result, count);
      }
      values[value++] = result;
      if (!streamed_.empty()) prefetch_part(values, output, value - inputs_ - 1);
    }
  }

  /// Memory would stand idle during the operations that stay in L1, so each asks for its part of
  /// the block after next. GCC would drop a call to a function that only prefetches.
  [[gnu::always_inline]] void prefetch_part(const void* const* values, const void* output,
                                            size_t operation) const {
    for (const Streamed& operand : streamed_) {
      const void* block = operand.layout == inputs_ ? output : values[operand.layout];
      const uintptr_t begin =
          reinterpret_cast<uintptr_t>(block) + operand.distance + operation * operand.part_bytes;
      for (uintptr_t at = begin; at < begin + operand.part_bytes; at += cache_line_bytes) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end of the array.
        __builtin_prefetch(reinterpret_cast<const void*>(at));
      }
    }
  }

  /// An operation's slot is used again once its last reader has run. Gives the total size.
  int64_t assign_slots() {
    const int64_t slot_bytes =
        round_up(block_ * std::ranges::max(element_bytes_), cache_line_bytes);
    std::vector<size_t> last_reader(element_bytes_.size());
    for (size_t value = inputs_; const Operation& operation : operations_) {
      for (const int operand : operation.operands) last_reader[operand] = value;
      ++value;
    }
    std::vector<int64_t> spare;
    int64_t bytes = 0;
    for (size_t value = 0; value < element_bytes_.size(); ++value) {
      if (spare.empty()) spare.push_back(std::exchange(bytes, bytes + slot_bytes));
      slots_.push_back(spare.back());
      spare.pop_back();
      for (size_t earlier = inputs_; earlier < value; ++earlier) {
        if (last_reader[earlier] == value) spare.push_back(slots_[earlier]);
      }
    }
    return bytes;
  }

  Walk walk_;  // Over the inputs, then the output.
  int64_t size_;
  size_t inputs_;
  int64_t block_;
  bool is_one_dense_block_;
  std::vector<int64_t> element_bytes_;  // By value, like `slots_`.
  std::vector<int64_t> slots_;
  std::vector<Operation> operations_;
  std::vector<Streamed> streamed_;
};

Operation operation_for(const Program& program, const Instruction& instruction) {
  const ScalarFn fn = instruction.as<prim::Pointwise>()->fn;
  const DType from = program[instruction.operands.back()].type.dtype;
  const DType to = instruction.type.dtype;
  const bool is_costly = info(fn).domain == ScalarDomain::floats || from != DType::f32;
  return {fn == ScalarFn::cast ? tuned_cast(from, to) : tuned_loop(fn, from),
          from,
          to,
          {},
          is_costly ? 8 : 1.5};
}

}  // namespace

void add_pointwise(Builder& builder, const Group& group) {
  const Program& program = builder.program();
  const Shape& shape = program[group.root()].type.shape;
  std::vector<Id> values;
  std::vector<Place> inputs;
  std::vector<Layout> layouts;
  for (const Id member : group.members) {
    for (const Id operand : program[member].operands) {
      if (std::ranges::count(values, operand) > 0 ||
          std::ranges::binary_search(group.members, operand))
        continue;
      Place place = builder.any(operand);
      // Blocks run along rows, so a transposed operand is better turned round whole.
      if (!place.shape().empty() && place.shape().back() > 1 && place.layout.strides.back() > 2)
        place = builder.dense(operand);
      values.push_back(operand);
      inputs.push_back(place.with(place.layout.broadcast(shape)));
      layouts.push_back(inputs.back().layout);
    }
  }
  std::vector<Operation> operations;
  for (const Id member : group.members) {
    Operation& operation = operations.emplace_back(operation_for(program, program[member]));
    for (int i = 0; const Id operand : program[member].operands) {
      operation.operands[i++] =
          static_cast<int>(std::ranges::find(values, operand) - values.begin());
    }
    values.push_back(member);
  }
  std::vector<int64_t> element_bytes;
  for (const Id value : values) element_bytes.push_back(size_of(program[value].type.dtype));
  const Place result = builder.strided_result(group.root());
  layouts.push_back(result.layout);
  builder.add(
      std::make_unique<PointwiseKernel>(layouts, std::move(element_bytes), std::move(operations)),
      std::move(inputs), {result});
}

}  // namespace foveal::cpu
