#include "backends/cpu/kernels/compressed.h"

#include <array>
#include <bit>

#include "ops/pruned.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/compressed.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/tiles-inl.h"

#ifndef FOVEAL_COMPRESSED_ONCE
#define FOVEAL_COMPRESSED_ONCE
namespace foveal::cpu {
namespace {

constexpr int64_t strip_columns = ops::PrunedTiles::side;

/// For each 8 bits of a mask: which of the next values each lane takes, or -1 for none.
alignas(32) constexpr auto lane_sources = [] {
  std::array<std::array<int32_t, 8>, 256> table{};
  for (int mask = 0; mask < 256; ++mask) {
    for (int lane = 0, taken = 0; lane < 8; ++lane)
      table[mask][lane] = (mask >> lane & 1) != 0 ? taken++ : -1;
  }
  return table;
}();

const float* row_of(const Rows& left, int64_t row) {
  return left.data + left.run_offsets.front() + row / left.line_rows * left.line_stride +
         row % left.line_rows * left.stride;
}

}  // namespace
}  // namespace foveal::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

/// Takes a panel's sums for one row through the epilogue.
HWY_NOINLINE void finish_row(const Product& product, int64_t row, int64_t column, Vec first,
                             Vec second) {
  float* output = product.output + row * product.output_stride + column;
  const int64_t columns = std::min(2 * lanes, product.format.columns - column);
  for (int64_t at = 0; at < columns; at += lanes) {
    const Panel panel{.columns = columns - at, .epilogue = product.epilogue.from(row, column + at)};
    Writer<1> writer(panel, output + at, panel.epilogue.residual);
    Sums<1, 1> sums{{(at == 0 ? first : second) + writer.bias(0)}};
    writer.write(sums);
  }
  if (product.epilogue.has_activation())
    cpu::activate(product.epilogue.from(row, column), output, 1, 0, columns);
}

/// Reads down a panel, block by block.
template <int bits>
class CodeReader {
 public:
  static constexpr int per_word = 32 / bits;

  HWY_INLINE CodeReader(const CodedMatrix& matrix, int64_t depth, int64_t panel)
      : matrix_(matrix),
        next_(reinterpret_cast<const int32_t*>(matrix.words) +
              panel * ceil_div(depth, per_word) * 2 * lanes),
        parameter_((panel * ceil_div(depth, matrix.block) - 1) * 2 * lanes) {
    set_to_zero(words_);
    set_to_zero(zeros_);
  }

  HWY_INLINE void next_block() {
    parameter_ += 2 * lanes;
    prefetch(matrix_.scales + parameter_, 1024);
    prefetch_to_l2(reinterpret_cast<uintptr_t>(matrix_.zeros) + parameter_ + 256);
    FOVEAL_UNROLL
    for (int j = 0; j < 2; ++j) {
      const hn::Rebind<uint8_t, Ints> bytes;
      zeros_[j] = with_exponent(
          matrix_.zeros != nullptr
              ? hn::PromoteTo(ints, hn::LoadU(bytes, matrix_.zeros + parameter_ + j * lanes))
              : hn::Set(ints, matrix_.common_zero));
    }
  }
  HWY_INLINE Vec scales(int j) const { return load(matrix_.scales + parameter_ + j * lanes); }

  HWY_INLINE void next_word() {
    prefetch(next_, 4096);
    words_[0] = hn::LoadU(ints, next_);
    words_[1] = hn::LoadU(ints, next_ + lanes);
    next_ += 2 * lanes;
  }
  /// Code - zero, for vector j of the word's next row.
  HWY_INLINE Vec next_steps(int j) {
    const Vec steps = with_exponent(words_[j], (1 << bits) - 1) - zeros_[j];
    words_[j] = hn::ShiftRight<bits>(words_[j]);
    return steps;
  }

 private:
  /// Two vectors. Decoding keeps so few loads in flight that the CPU would not ask early enough.
  static HWY_INLINE void prefetch(const void* present, uintptr_t bytes_ahead) {
    FOVEAL_UNROLL
    for (int line = 0; line < (lanes + 7) / 8; ++line)
      prefetch_to_l2(reinterpret_cast<uintptr_t>(present) + bytes_ahead + line * 64);
  }

  /// 2^23 plus the masked bits, which takes no conversion.
  static HWY_INLINE Vec with_exponent(IntVec x, int32_t mask = UINT8_MAX) {
    return hn::BitCast(floats,
                       hn::OrAnd(hn::BitCast(ints, splat(0x1p23F)), x, hn::Set(ints, mask)));
  }

  const CodedMatrix& matrix_;
  const int32_t* next_;
  int64_t parameter_;
  IntVec words_[2];
  Vec zeros_[2];
};

/// Adds the products of `count` words of a block, and of the rows from element `k` on.
template <int bits, int height>
HWY_INLINE void add_words(CodeReader<bits>& reader, const float* const (&rows)[height], int64_t k,
                          int64_t count, Sums<height, 2>& totals) {
  constexpr int per_word = CodeReader<bits>::per_word;
  constexpr int chains = height == 1 ? 2 : 1;  // To hide the latency of the sums.
  Sums<height * chains, 2> sums;
  fill_columns(sums, 0, zero());
  fill_columns(sums, 1, zero());
  for (; count > 0; --count, k += per_word) {
    reader.next_word();
    FOVEAL_UNROLL
    for (int i = 0; i < per_word; ++i) {
      FOVEAL_UNROLL
      for (int j = 0; j < 2; ++j) {
        const Vec steps = reader.next_steps(j);
        FOVEAL_UNROLL
        for (int r = 0; r < height; ++r) {
          Vec& sum = sums[r + i % chains][j];
          sum = hn::MulAdd(splat(rows[r][k + i]), steps, sum);
        }
      }
    }
  }
  FOVEAL_UNROLL
  for (int r = 0; r < height; ++r) {
    FOVEAL_UNROLL
    for (int j = 0; j < 2; ++j) {
      const Vec sum = chains == 1 ? sums[r][j] : sums[0][j] + sums[chains - 1][j];
      totals[r][j] = hn::MulAdd(sum, reader.scales(j), totals[r][j]);
    }
  }
}

template <int bits, int height>
void multiply_coded_rows(const Product& product, const CodedMatrix& matrix) {
  constexpr int per_word = CodeReader<bits>::per_word;
  const int64_t depth = product.format.depth, whole = depth / per_word * per_word;
  // A last word that is only partly used meets a copy of the rows' ends, padded with zeros.
  float padded[height][per_word] = {};
  const float *rows[height], *ends[height];
  for (int r = 0; r < height; ++r) {
    rows[r] = row_of(product.left, std::min<int64_t>(r, product.left.count - 1));
    ends[r] = padded[r];
    std::copy(rows[r] + whole, rows[r] + depth, padded[r]);
  }
  for (int64_t panel = product.panels.begin; panel < product.panels.end; ++panel) {
    CodeReader<bits> reader(matrix, depth, panel);
    Sums<height, 2> totals;
    fill_columns(totals, 0, zero());
    fill_columns(totals, 1, zero());
    for (int64_t k = 0; k < depth; k += matrix.block) {
      reader.next_block();
      add_words(reader, rows, k, std::min(matrix.block, whole - k) / per_word, totals);
    }
    if (whole < depth) add_words(reader, ends, 0, 1, totals);
    FOVEAL_UNROLL
    for (int r = 0; r < height; ++r) {
      if (r < product.left.count)
        finish_row(product, r, panel * 2 * lanes, totals[r][0], totals[r][1]);
    }
  }
}

/// Writes the matrix `some`, which is the columns from `first` on.
template <int bits>
void expand_codes(const CodedMatrix& matrix, int64_t first, const MatrixFormat& some,
                  float* target) {
  constexpr int per_word = CodeReader<bits>::per_word;
  for (int64_t panel = 0; panel < some.panels(); ++panel) {
    CodeReader<bits> reader(matrix, some.depth, first / (2 * lanes) + panel);
    const int64_t width = some.panel_width(panel);
    float* rows = target + some.panel(panel);
    for (int64_t k = 0; k < some.depth;) {
      reader.next_block();
      const Vec scales[] = {reader.scales(0), reader.scales(1)};
      for (const int64_t end = std::min(k + matrix.block, some.depth); k < end; ++k) {
        if (k % per_word == 0) reader.next_word();
        store(reader.next_steps(0) * scales[0], rows + k * width);
        if (width > lanes) store(reader.next_steps(1) * scales[1], rows + k * width + lanes);
      }
    }
  }
}

using Eight = hn::CappedTag<float, 8>;
constexpr Eight eight;
constexpr int strip_vectors = strip_columns / hn::MaxLanes(eight);

/// Calls `body(k, j, weights)` for vector j of each row k of a strip, but for tiles of zeros.
template <class Body>
HWY_INLINE void read_strip(const PrunedMatrix& matrix, int64_t strip, int64_t depth,
                           const Body& body) {
  constexpr int count = hn::MaxLanes(eight);
  const hn::RebindToSigned<Eight> indices;
  const uint32_t* tiles = matrix.tiles + matrix.strips[strip].tiles;
  const float* values = matrix.values + matrix.strips[strip].values;
  for (int64_t top = 0; top < depth; top += strip_columns) {
    const auto kind = static_cast<ops::TileKind>(*tiles++);
    if (kind == ops::TileKind::zeros) continue;
    for (int64_t k = top; k < std::min(top + strip_columns, depth); ++k) {
      const uint32_t mask = kind == ops::TileKind::dense ? UINT32_MAX : *tiles++;
      prefetch_to_l2(reinterpret_cast<uintptr_t>(values) + 2048);
      FOVEAL_UNROLL
      for (int j = 0; j < strip_vectors; ++j) {
        const uint32_t some = mask >> (j * count) & ((1U << count) - 1);
        const auto sources = hn::Load(indices, lane_sources[some].data());
        const auto taken = hn::TableLookupLanes(
            hn::LoadU(eight, values),
            hn::IndicesFromVec(eight, hn::And(sources, hn::Set(indices, count - 1))));
        body(k, j, hn::AndNot(hn::BitCast(eight, hn::BroadcastSignBit(sources)), taken));
        values += std::popcount(some);
      }
    }
  }
}

void multiply_pruned_row(const Product& product, const PrunedMatrix& matrix) {
  const float* row = row_of(product.left, 0);
  const int64_t end = std::min(product.panels.end * 2 * lanes, product.format.columns);
  for (int64_t first = product.panels.begin * 2 * lanes; first < end; first += strip_columns) {
    hn::Vec<Eight> sums[strip_vectors];
    set_to_zero(sums);
    read_strip(matrix, first / strip_columns, product.format.depth,
               [&](int64_t k, int j, auto weights)
                   HWY_ATTR { sums[j] = hn::MulAdd(hn::Set(eight, row[k]), weights, sums[j]); });
    float totals[strip_columns];
    FOVEAL_UNROLL
    for (int j = 0; j < strip_vectors; ++j)
      hn::StoreU(sums[j], eight, totals + j * hn::MaxLanes(eight));
    for (int64_t at = 0; at < std::min(strip_columns, end - first); at += 2 * lanes)
      finish_row(product, 0, first + at, load(totals + at), load(totals + at + lanes));
  }
}

void expand_pruned(const PrunedMatrix& matrix, int64_t first, const MatrixFormat& some,
                   float* target) {
  std::fill_n(target, some.size(), 0);
  for (int64_t left = 0; left < some.columns; left += strip_columns) {
    // Vectors past the last panel all go to one spare place.
    float spare[8];
    float* starts[strip_vectors];
    int64_t strides[strip_vectors];
    for (int j = 0; j < strip_vectors; ++j) {
      const int64_t column = left + j * static_cast<int64_t>(hn::MaxLanes(eight));
      const int64_t panel = column / (2 * lanes);
      const bool is_inside = column < some.padded_columns();
      starts[j] = is_inside ? target + some.panel(panel) + column % (2 * lanes) : spare;
      strides[j] = is_inside ? some.panel_width(panel) : 0;
    }
    read_strip(matrix, (first + left) / strip_columns, some.depth,
               [&](int64_t k, int j, auto weights)
                   HWY_ATTR { hn::StoreU(weights, eight, starts[j] + k * strides[j]); });
  }
}

/// False if there are too many rows to decode the weights for each few of them.
bool multiply_few_rows(const Product& product, const CompressedMatrix& right) {
  const int64_t rows = product.left.count;
  const auto* coded = std::get_if<CodedMatrix>(&right);
  if (product.left.run_offsets.size() > 1 || rows > (coded != nullptr ? 4 : 1)) return false;
  if (coded == nullptr) {
    multiply_pruned_row(product, std::get<PrunedMatrix>(right));
    return true;
  }
  static constexpr void (*kernels[2][3])(const Product&, const CodedMatrix&) = {
      {multiply_coded_rows<4, 1>, multiply_coded_rows<4, 2>, multiply_coded_rows<4, 4>},
      {multiply_coded_rows<8, 1>, multiply_coded_rows<8, 2>, multiply_coded_rows<8, 4>}};
  kernels[coded->bits == 4 ? 0 : 1][std::min<int64_t>(rows - 1, 2)](product, *coded);
  return true;
}

void multiply_compressed(const Product& product, const CompressedMatrix& right, float* scratch) {
  if (product.left.count <= 0 || multiply_few_rows(product, right)) return;
  const int64_t end = std::min(product.panels.end * 2 * lanes, product.format.columns);
  const int64_t step = expanded_columns(product.format);
  for (int64_t first = product.panels.begin * 2 * lanes; first < end; first += step) {
    const MatrixFormat some{product.format.depth, std::min(step, end - first)};
    if (const auto* coded = std::get_if<CodedMatrix>(&right)) {
      (coded->bits == 4 ? expand_codes<4> : expand_codes<8>)(*coded, first, some, scratch);
    } else {
      expand_pruned(std::get<PrunedMatrix>(right), first, some, scratch);
    }
    cpu::multiply({.left = product.left,
                   .format = some,
                   .right = scratch,
                   .panels = {0, some.panels()},
                   .output = product.output + first,
                   .output_stride = product.output_stride,
                   .epilogue = product.epilogue.from(0, first)},
                  nullptr);
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void multiply_compressed(const Product& product, const CompressedMatrix& right, float* scratch) {
  FOVEAL_DISPATCH(multiply_compressed)(product, right, scratch);
}

int64_t expanded_columns(const MatrixFormat& format) {
  const int64_t fitting = target().l2_bytes / 4 / size_of(DType::f32) / format.depth;
  return std::clamp(fitting / strip_columns * strip_columns, strip_columns,
                    round_up(format.columns, strip_columns));
}

}  // namespace foveal::cpu
#endif
