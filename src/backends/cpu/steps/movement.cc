#include "backends/cpu/steps/movement.h"

#include <array>
#include <cstring>

#include "backends/cpu/kernels/byte_rows.h"
#include "backends/cpu/kernels/pointwise.h"
#include "backends/cpu/walk.h"

namespace foveal::cpu {
namespace {

constexpr double bytes_copied_per_cycle = 24;

class CopyKernel final : public Kernel {
 public:
  CopyKernel(const Layout& from, const Layout& to, DType dtype)
      : copy_(from, to, size_of(dtype)), size_(to.shape.product()) {
    const bool is_transpose = copy_.grain() > 1;
    traits_ = {.name = is_transpose ? "transpose" : "copy",
               .cycles = static_cast<double>(size_ * size_of(dtype)) / bytes_copied_per_cycle,
               .takes_bands = copy_.keeps_order()};
  }

  void run(const Work& work) const override {
    const int64_t grain = work.share.count == 1 ? 1 : copy_.grain();
    const Range part = work.part(size_ / grain);
    copy_.run(work.operand<std::byte>(0), work.operand<std::byte>(1),
              {part.begin * grain, part.end * grain});
  }

 private:
  StridedCopy copy_;
  int64_t size_;
};

class PackKernel final : public Kernel {
 public:
  PackKernel(const Layout& weights, const Packing& packing)
      : weights_(weights), fill_(packing.fill) {
    traits_ = {.name = "pack",
               .cycles = static_cast<double>(packing.floats * size_of(DType::f32)) /
                         bytes_copied_per_cycle,
               .scratch_bytes = packing.scratch_floats * size_of(DType::f32),
               .splits = packing.splits};
  }

  void run(const Work& work) const override {
    fill_({work.operand<std::byte>(0), weights_, nullptr, work.share}, work.operand<float>(1),
          work.scratch_as<float>());
  }

 private:
  Layout weights_;
  decltype(Packing::fill) fill_;
};

/// As `checked_index`, with one comparison for the usual case.
[[gnu::always_inline]] inline int64_t row_at(int64_t index, int64_t extent) {
  if (static_cast<uint64_t>(index) < static_cast<uint64_t>(extent)) [[likely]]
    return index;
  return checked_index(index, extent);
}

class GatherKernel final : public Kernel {
 public:
  GatherKernel(const Type& x, int axis, int64_t count)
      : outer_(x.shape.slice(0, axis).product()),
        extent_(x.shape[axis]),
        count_(count),
        row_bytes_(x.shape.slice(axis + 1, x.shape.size()).product() * size_of(x.dtype)) {
    const double per_row = 2 + static_cast<double>(row_bytes_) / bytes_copied_per_cycle;
    traits_ = {.name = "gather", .cycles = static_cast<double>(outer_ * count_) * per_row};
  }

  void run(const Work& work) const override {
    // A size that the compiler knows turns the copy into one instruction.
    switch (row_bytes_) {
      case 1: return gather(work, 1);
      case 2: return gather(work, 2);
      case 3: return gather(work, 3);
      case 4: return gather(work, 4);
      case 8: return gather(work, 8);
      default: return gather(work, row_bytes_);
    }
  }

 private:
  [[gnu::always_inline]] void gather(const Work& work, int64_t row_bytes) const {
    // Copies, since a store of bytes could change the members for all that the compiler knows.
    const int64_t extent = extent_;
    const Range rows = work.part(outer_ * count_);
    const auto* indices = work.operand<const int64_t>(1);
    const std::byte* source = work.operand<std::byte>(0) + rows.begin / count_ * extent * row_bytes;
    std::byte* target = work.operand<std::byte>(2) + rows.begin * row_bytes;
    for (int64_t left = rows.size(), at = rows.begin % count_; left > 0; at = 0) {
      const std::span run(indices + at, std::min(left, count_ - at));
#pragma GCC unroll 4
      for (const int64_t index : run) {
        std::memcpy(target, source + row_at(index, extent) * row_bytes, row_bytes);
        target += row_bytes;
      }
      left -= std::ssize(run);
      source += extent * row_bytes;
    }
  }

  int64_t outer_, extent_, count_, row_bytes_;
};

class ByteLookupKernel final : public Kernel {
 public:
  explicit ByteLookupKernel(int64_t size) : size_(size) {
    traits_ = {.name = "lookup",
               .cycles = 3 * static_cast<double>(ceil_div(size, target().lanes)),
               .takes_bands = true};
  }

  void run(const Work& work) const override {
    const Range part = work.part(size_);
    look_up_bytes(work.operand<uint8_t>(1), work.operand<uint8_t>(0) + part.begin,
                  work.operand<uint8_t>(2) + part.begin, part.size());
  }

 private:
  int64_t size_;
};

/// Applies updates to an array that holds the operand already. Each thread goes through all the
/// indices and takes those in its own rows, so repeated ones keep their order.
class ScatterKernel final : public Kernel {
 public:
  ScatterKernel(const Type& x, int64_t count, std::optional<ScalarFn> combiner)
      : extent_(x.shape[0]),
        count_(count),
        row_size_(x.size() / extent_),
        row_bytes_(x.bytes() / extent_),
        adds_floats_(combiner == ScalarFn::add && x.dtype == DType::f32),
        combine_(combiner ? tuned_loop(*combiner, x.dtype) : nullptr) {
    traits_ = {.name = "scatter",
               .cycles = static_cast<double>(count * row_bytes_) / bytes_copied_per_cycle,
               .splits = row_bytes_ >= 64};
  }

  void run(const Work& work) const override {
    if (row_bytes_ == sizeof(float) && combine_ == nullptr)
      return scatter_elements<uint32_t>(work, [](uint32_t, uint32_t update) { return update; });
    if (row_size_ == 1 && adds_floats_) return scatter_elements<float>(work, std::plus());
    const Range rows = work.part(extent_);
    const auto* indices = work.operand<const int64_t>(0);
    const std::byte* update = work.operand<std::byte>(1);
    std::byte* result = work.operand<std::byte>(2);
    for (int64_t i = 0; i < count_; ++i, update += row_bytes_) {
      const int64_t row = checked_index(indices[i], extent_);
      if (row < rows.begin || row >= rows.end) continue;
      std::byte* target = result + row * row_bytes_;
      if (combine_ != nullptr) {
        combine_(std::array<const void*, 2>{target, update}.data(), target, row_size_);
      } else {
        std::memcpy(target, update, row_bytes_);
      }
    }
  }

 private:
  /// Rows this short are never split.
  template <class T, class Combine>
  void scatter_elements(const Work& work, Combine combine) const {
    const int64_t extent = extent_;
    const std::byte* updates = work.operand<std::byte>(1);
    std::byte* result = work.operand<std::byte>(2);
    for (const int64_t index : std::span(work.operand<const int64_t>(0), count_)) {
      std::byte* target = result + row_at(index, extent) * sizeof(T);
      T earlier, update;
      std::memcpy(&earlier, target, sizeof(T));
      std::memcpy(&update, updates, sizeof(T));
      update = combine(earlier, update);
      std::memcpy(target, &update, sizeof(T));
      updates += sizeof(T);
    }
  }

  int64_t extent_, count_, row_size_, row_bytes_;
  bool adds_floats_;
  ScalarLoop combine_;
};

}  // namespace

std::unique_ptr<Kernel> make_copy_kernel(const Layout& from, const Layout& to, DType dtype) {
  return std::make_unique<CopyKernel>(from, to, dtype);
}

std::unique_ptr<Kernel> make_pack_kernel(const Layout& weights, const Packing& packing) {
  return std::make_unique<PackKernel>(weights, packing);
}

void add_view(Builder& builder, Id id) {
  const Instruction& view = builder.program()[id];
  const Place operand = builder.any(view.operands[0]);
  if (const auto layout = view_layout(view, operand.layout)) {
    builder.define(id, {operand.buffer, view.type.dtype, *layout});
    return;
  }
  Place result = builder.any_result(id);
  if (!result.layout.reshaped(operand.shape())) {
    result = builder.temporary(view.type);
    builder.define(id, result);
  }
  builder.copy(operand, result.with(*result.layout.reshaped(operand.shape())));
}

void add_concat(Builder& builder, Id id) {
  const Instruction& concat = builder.program()[id];
  const int axis = concat.as<prim::Concat>()->axis;
  const Place result = builder.any_result(id);
  for (int64_t begin = 0; const Id operand : concat.operands) {
    const Place part = builder.any(operand);
    builder.copy(part, result.with(result.layout.sliced(axis, begin, part.shape()[axis])));
    begin += part.shape()[axis];
  }
}

void add_pad(Builder& builder, Id id) {
  const Instruction& instruction = builder.program()[id];
  const prim::Pad& pad = *instruction.as<prim::Pad>();
  const Place x = builder.any(instruction.operands[0]);
  const Place fill = builder.any(instruction.operands[1]);
  const Place result = builder.any_result(id);
  const auto fill_in = [&](const Layout& part) {
    builder.copy(fill.with(fill.layout.broadcast(part.shape)), result.with(part));
  };
  // Only around the operand, which may be in place already.
  Layout inside = result.layout;
  for (int axis = 0; axis < inside.rank(); ++axis) {
    const int64_t low = pad.low[axis];
    const int64_t extent = x.shape()[axis];
    const int64_t step = pad.steps[axis];
    const int64_t end = low + (extent - 1) * step + 1;
    fill_in(inside.sliced(axis, 0, low));
    fill_in(inside.sliced(axis, end, inside.shape[axis] - end));
    if (step > 1) {
      Layout gaps = inside.sliced(axis, low + 1, extent - 1, step);
      gaps.shape.insert(axis + 1, step - 1);
      gaps.strides.insert(axis + 1, inside.strides[axis]);
      fill_in(gaps);
    }
    inside = inside.sliced(axis, low, extent, step);
  }
  builder.copy(x, result.with(inside));
}

void add_scatter(Builder& builder, Id id) {
  const Instruction& scatter = builder.program()[id];
  const Place indices = builder.dense(scatter.operands[1]);
  const Place updates = builder.dense(scatter.operands[2]);
  const Place result = builder.dense_result(id);
  builder.copy(builder.any(scatter.operands[0]), result);
  builder.add(std::make_unique<ScatterKernel>(scatter.type, indices.shape()[0],
                                              scatter.as<prim::Scatter>()->combiner),
              {indices, updates}, {result});
}

void add_byte_lookup(Builder& builder, const Group& group) {
  const Place indices = builder.dense(builder.program()[group.head()].operands[0]);
  const Place table = builder.table(builder.program()[group.root()].operands[0]);
  builder.add(std::make_unique<ByteLookupKernel>(indices.shape().product()), {indices, table},
              {builder.dense_result(group.root())});
}

void add_gather(Builder& builder, Id id) {
  const Instruction& gather = builder.program()[id];
  const Place x = builder.table(gather.operands[0]);
  const Place indices = builder.dense(gather.operands[1]);
  builder.add(
      std::make_unique<GatherKernel>(Type{x.dtype, x.shape()}, gather.as<prim::Gather>()->axis,
                                     indices.shape().product()),
      {x, indices}, {builder.dense_result(id)});
}

}  // namespace foveal::cpu
