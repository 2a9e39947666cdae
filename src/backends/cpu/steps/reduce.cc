#include "backends/cpu/steps/reduce.h"

#include <array>
#include <cstring>
#include <utility>

#include "backends/cpu/kernels/byte_rows.h"
#include "backends/cpu/kernels/integers.h"
#include "backends/cpu/kernels/pointwise.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/steps/pointwise_chain.h"
#include "backends/cpu/steps/rows.h"
#include "core/convert.h"
#include "core/memory.h"

namespace foveal::cpu {
namespace {

/// Reduces [outer, extent, inner] to [outer, pieces, inner]. The terms lie dense in the first
/// operand, or a chain computes a block of them at a time. Rows of floats may be squared first.
class ReductionKernel final : public Kernel {
 public:
  ReductionKernel(ScalarFn fn, DType dtype, const Shape& shape, int64_t piece_rows,
                  std::optional<PointwiseChain> chain, bool squares)
      : fn_(fn),
        squares_(squares),
        dtype_(dtype),
        combine_(tuned_loop(fn, dtype)),
        reducer_(integer_reducer(fn, dtype)),
        bytes_(size_of(dtype)),
        block_(block_bytes / bytes_),
        outer_(shape[0]),
        extent_(shape[1]),
        inner_(shape[2]),
        piece_rows_(piece_rows),
        pieces_(ceil_div(extent_, piece_rows)),
        chain_(std::move(chain)),
        own_scratch_(chain_ ? round_up(chain_->scratch_bytes(), cache_line_bytes) : 0) {
    traits_ = {.name = "reduce",
               .cycles = static_cast<double>(shape.product() * bytes_) / 32 +
                         (chain_ ? chain_->cycles() : 0),
               .scratch_bytes = own_scratch_ + 2 * block_bytes};
  }

  void run(const Work& work) const override {
    auto* output = work.operand<std::byte>(chain_ ? static_cast<int>(chain_->inputs().size()) : 1);
    if (inner_ == 1 && extent_ <= block_ && has_reducer()) {
      const Range rows = work.part(outer_);
      for (int64_t row = rows.begin; row < rows.end; row += block_ / extent_) {
        const int64_t count = std::min(block_ / extent_, rows.end - row);
        reduce(terms(work, row * extent_, count * extent_), output + row * bytes_, count, extent_);
      }
      return;
    }
    const int64_t strips = ceil_div(inner_, block_);
    const Range units = work.part(outer_ * pieces_ * strips);
    for (int64_t unit = units.begin; unit < units.end; ++unit) {
      const int64_t piece = unit / strips;
      const int64_t column = unit % strips * block_;
      const int64_t row = piece % pieces_ * piece_rows_;
      reduce_strip(work, (piece / pieces_ * extent_ + row) * inner_ + column,
                   std::min(piece_rows_, extent_ - row), std::min(block_, inner_ - column),
                   output + (piece * inner_ + column) * bytes_);
    }
  }

 private:
  static constexpr int64_t block_bytes = 12 << 10;

  bool has_reducer() const { return reducer_ != nullptr || dtype_ == DType::f32; }

  void reduce(const std::byte* input, std::byte* output, int64_t rows, int64_t columns) const {
    if (reducer_ != nullptr) return reducer_(input, output, rows, columns);
    const RowsJob job{reinterpret_cast<const float*>(input),
                      columns,
                      reinterpret_cast<float*>(output),
                      1,
                      rows,
                      columns};
    return squares_ ? sum_squares_of_rows(job) : reduce_rows(fn_, job);
  }

  void combine(std::byte* totals, const std::byte* more, int64_t count) const {
    combine_(std::array<const void*, 2>{totals, more}.data(), totals, count);
  }

  const std::byte* terms(const Work& work, int64_t first, int64_t count) const {
    if (!chain_) return work.operand<std::byte>(0) + first * bytes_;
    std::byte* block = work.scratch + own_scratch_;
    chain_->run(work, {first, first + count}, block - first * bytes_);
    return block;
  }

  /// Down `rows` rows of `columns` terms.
  void reduce_strip(const Work& work, int64_t first, int64_t rows, int64_t columns,
                    std::byte* result) const {
    std::byte* totals = work.scratch + own_scratch_ + block_bytes;
    if (inner_ == 1 && has_reducer()) {
      if (!chain_) return reduce(terms(work, first, rows), result, 1, rows);
      int64_t blocks = 0;
      for (int64_t row = 0; row < rows; row += block_) {
        const int64_t count = std::min(block_, rows - row);
        reduce(terms(work, first + row, count), totals + bytes_ * blocks++, 1, count);
      }
      return reduce(totals, result, 1, blocks);
    }
    // Narrow rows are taken many at a time, as one long one, which is then folded in halves.
    int64_t held = columns == inner_ ? std::min(block_ / inner_, rows) : 1;
    std::memcpy(totals, terms(work, first, held * columns), held * columns * bytes_);
    for (int64_t row = held; row < rows; row += held) {
      const int64_t count = std::min(held, rows - row) * columns;
      combine(totals, terms(work, first + row * inner_, count), count);
    }
    for (; held > 1; held -= held / 2)
      combine(totals, totals + (held - held / 2) * columns * bytes_, held / 2 * columns);
    std::memcpy(result, totals, columns * bytes_);
  }

  ScalarFn fn_;
  bool squares_;
  DType dtype_;
  ScalarLoop combine_;
  RowsReducer reducer_;
  int64_t bytes_, block_;
  int64_t outer_, extent_, inner_;
  int64_t piece_rows_, pieces_;
  std::optional<PointwiseChain> chain_;
  int64_t own_scratch_;  // Where the block of terms starts, which the totals follow.
};

/// As ReductionKernel, for the sums of an image's bytes in a wider integer.
class ByteSumKernel final : public Kernel {
 public:
  ByteSumKernel(DType dtype, const Shape& shape, int64_t piece_rows)
      : dtype_(dtype),
        shape_(shape),
        piece_rows_(piece_rows),
        pieces_(ceil_div(shape[1], piece_rows)) {
    traits_ = {.name = "sum bytes", .cycles = static_cast<double>(shape.product()) / 32};
  }

  void run(const Work& work) const override {
    const int64_t inner = shape_[2];
    const Range units = work.part(shape_[0] * pieces_);
    for (int64_t piece = units.begin; piece < units.end; ++piece) {
      const int64_t row = piece % pieces_ * piece_rows_;
      std::array<uint64_t, byte_sum_period> sums{};
      sum_bytes(work.operand<uint8_t>(0) + (piece / pieces_ * shape_[1] + row) * inner,
                std::min(piece_rows_, shape_[1] - row) * inner, sums.data());
      for (int64_t i = byte_sum_period - 1; i >= inner; --i) sums[i - inner] += sums[i];
      convert(DType::u64, sums.data(), dtype_,
              work.operand<std::byte>(1) + piece * inner * size_of(dtype_), inner);
    }
  }

 private:
  DType dtype_;
  Shape shape_;
  int64_t piece_rows_, pieces_;
};

/// Long reductions go in pieces, which threads can share and which keep rounding errors low.
constexpr int64_t piece_terms = 96 << 10;
constexpr int64_t least_piece_rows = 256;

}  // namespace

void add_reduction(Builder& builder, const Group& group) {
  const Program& program = builder.program();
  const Instruction& root = program[group.root()];
  const auto& [fn, axes] = *root.as<prim::Reduce>();
  const auto& [dtype, terms] = program[root.operands[0]].type;
  const int64_t outer = terms.slice(0, static_cast<int>(axes[0])).product();
  const int64_t inner = root.type.size() / outer;
  Shape shape{outer, terms.product() / outer / inner, inner};
  const int64_t piece_rows = std::max(piece_terms / inner, least_piece_rows);
  const bool is_fused = group.members.size() > 1;
  if (dtype == DType::f32 && !is_fused && (inner > 1 || shape[1] <= piece_rows))
    return add_reduce(builder, group.root());

  constexpr int64_t least_byte_terms = 4096;
  const Id source = program[group.head()].operands[0];
  bool sums_bytes = group.members.size() == 2 && program[group.head()].applies(ScalarFn::cast) &&
                    program[source].type.dtype == DType::u8 && is_integer(dtype) &&
                    fn == ScalarFn::add && byte_sum_period % inner == 0 &&
                    shape[1] * inner >= least_byte_terms;
  const Instruction& head = program[group.head()];
  bool sums_squares = group.members.size() == 2 && head.applies(ScalarFn::mul) &&
                      head.operands[1] == source && dtype == DType::f32 && fn == ScalarFn::add &&
                      inner == 1;
  std::optional<PointwiseChain> chain;
  if (is_fused && !sums_bytes && !sums_squares) {
    chain.emplace(builder, std::span(group.members).first(group.members.size() - 1),
                  Layout::dense(terms), Routine::Traffic::cached);
  }
  std::vector<Place> inputs = chain ? chain->inputs() : std::vector{builder.dense(source)};
  while (shape[1] > 1) {
    const Shape pieces = shape.with(1, ceil_div(shape[1], piece_rows));
    const Place result =
        pieces[1] > 1 ? builder.temporary({dtype, pieces}) : builder.dense_result(group.root());
    std::unique_ptr<Kernel> kernel;
    if (std::exchange(sums_bytes, false)) {
      kernel = std::make_unique<ByteSumKernel>(dtype, shape, piece_rows);
    } else {
      kernel =
          std::make_unique<ReductionKernel>(fn, dtype, shape, piece_rows, std::exchange(chain, {}),
                                            std::exchange(sums_squares, false));
    }
    builder.add(std::move(kernel), std::exchange(inputs, {result}), {result});
    shape = pieces;
  }
}

}  // namespace foveal::cpu
