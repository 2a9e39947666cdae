#include "backends/cpu/steps/filters.h"

#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/filters.h"
#include "backends/cpu/steps/images.h"
#include "core/memory.h"
#include "ops/movement.h"

namespace foveal::cpu {
namespace {

/// Combines the rows around each row into a *line* of scratch memory, which has margins for the
/// pixels beyond the edge, and then combines along that line.
class FilterKernel : public Kernel {
 public:
  Range rows_read(Range rows) const override {
    // A mirrored tap may reach as far on the other side.
    const int64_t reach = std::max(down_.before, down_.after);
    return {std::max<int64_t>(rows.begin - reach, 0), std::min(rows.end + reach, height_)};
  }

 protected:
  FilterKernel(std::string_view name, const Place& x, ops::Reach down, ops::Reach across,
               int64_t line_element_bytes, int64_t lines)
      : down_(down),
        across_(across),
        height_(x.shape()[1]),
        width_(x.shape()[2]),
        channels_(x.shape()[3]),
        row_bytes_(width_ * channels_ * size_of(x.dtype)),
        stride_(x.layout.strides[1] * size_of(x.dtype)),
        pixel_bytes_(channels_ * line_element_bytes),
        margin_(round_up(across.before * pixel_bytes_, cache_line_bytes)),
        line_bytes_(margin_ + round_up((width_ + across.after) * pixel_bytes_, cache_line_bytes)),
        lists_(lines * line_bytes_),
        is_large_(height_ * row_bytes_ > target().l2_bytes / 2) {
    const int64_t taps = down.size() + across.size();
    const int64_t vectors = height_ * ceil_div(width_ * pixel_bytes_, 4 * target().lanes);
    traits_ = {.name = name,
               .cycles = static_cast<double>(vectors * (taps + 2)),
               .scratch_bytes = lists_ + (taps + 1) * int64_t{sizeof(void*)},
               .takes_bands = true,
               .reads_around = true};
  }

  /// Its first pixel within the image.
  std::byte* line(const Work& work, int64_t index) const {
    return work.scratch + index * line_bytes_ + margin_;
  }
  const std::byte** list(const Work& work) const {
    return reinterpret_cast<const std::byte**>(work.scratch + lists_);
  }
  std::byte* result_row(const Work& work, int64_t y) const {
    return work.operand<std::byte>(1) + y * row_bytes_;
  }

  /// The row that comes into the window at row `y`, unless the rows are likely to be in cache.
  Later newest_row(const Work& work, int64_t y) const {
    if (!is_large_ || y + down_.after >= height_) return {};
    return {work.operand<std::byte>(0) + (y + down_.after) * stride_, row_bytes_};
  }
  Later result_rows(const Work& work, int64_t y, int64_t count) const {
    return {result_row(work, y), is_large_ ? count * row_bytes_ : 0};
  }

  /// `count` rows, from the first that row `y` needs.
  RowList rows_around(const Work& work, int64_t y, int64_t count, ops::PadMode mode) const {
    const std::byte** rows = list(work);
    for (int64_t i = 0, row = y - down_.before; i < count; ++i, ++row) {
      const int64_t source = row >= 0 && row < height_ ? row : padding_source(row, height_, mode);
      rows[i] = work.operand<std::byte>(0) + source * stride_;
    }
    return {rows, static_cast<size_t>(count)};
  }

  ops::Reach down_, across_;
  int64_t height_, width_, channels_;
  int64_t row_bytes_, stride_;
  int64_t pixel_bytes_, margin_, line_bytes_;  // Of a line.
  int64_t lists_;
  bool is_large_;
};

/// Two rows at a time, which share all but one of their rows.
class MorphologyKernel final : public FilterKernel {
 public:
  MorphologyKernel(const Place& x, const ops::Morphology& p)
      : FilterKernel(p.name(), x, p.down, p.across, size_of(x.dtype), 4),
        fold_(rows_folder(p.fn, x.dtype)),
        fold_neighbours_(x.dtype == DType::u8
                             ? neighbour_folder(p.fn, p.across.size(), channels_, row_bytes_)
                             : nullptr),
        identity_(Tensor::scalar(identity_of(p.fn, x.dtype), x.dtype)) {}

  void run(const Work& work) const override {
    for (const int index : {0, 1}) {
      fill(line(work, index) - across_.before * pixel_bytes_, across_.before);
      fill(line(work, index) + row_bytes_, across_.after);
    }
    const Range rows = work.part(height_);
    for (int64_t y = rows.begin; y < rows.end;) {
      const int64_t count = y + 1 < rows.end && down_.size() > 1 ? 2 : 1;
      fold(rows_around(work, y, down_.size() + count - 1, ops::PadMode::edge), line(work, 0),
           count == 2 ? line(work, 1) : nullptr, row_bytes_, result_rows(work, y, count));
      for (int64_t i = 0; i < count; ++i, ++y)
        fold_along(work, line(work, i), result_row(work, y), newest_row(work, y + 2));
    }
  }

 private:
  void fill(std::byte* margin, int64_t pixels) const {
    copy_box({1, 1, pixels * channels_}, identity_.bytes(), identity_.data(), {0, 0, 0}, margin,
             {0, 0, 1});
  }

  void fold(RowList rows, std::byte* result, std::byte* second, int64_t bytes, Later later) const {
    if (rows.size() > 1) return fold_(rows, result, second, bytes, later);
    std::memcpy(result, rows.front(), bytes);
  }

  /// A round joins a few shifted copies of the round before, so a long window takes few loads.
  void fold_along(const Work& work, const std::byte* first, std::byte* result, Later later) const {
    constexpr int64_t most_in_last_round = 7;
    const int64_t before = across_.before * pixel_bytes_;
    const int64_t size = across_.size();
    const std::byte* source = first - before;
    if (fold_neighbours_ != nullptr) return fold_neighbours_(source, result, row_bytes_, later);
    const std::byte** copies = list(work);
    for (int64_t covered = 1, spare = 2;; spare ^= 1) {
      const int64_t reached = size <= covered * most_in_last_round ? size : 3 * covered;
      size_t count = 0;
      for (int64_t shift = 0; shift < reached; shift += covered)
        copies[count++] = source + std::min(shift, reached - covered) * pixel_bytes_;
      std::byte* target = reached == size ? result : line(work, spare) - margin_;
      fold({copies, count}, target, nullptr, (width_ + size - reached) * pixel_bytes_,
           std::exchange(later, {}));
      if (reached == size) return;
      source = target;
      covered = reached;
    }
  }

  RowsFolder fold_;
  NeighbourFolder fold_neighbours_;
  Tensor identity_;
};

/// Bytes are weighed in fixed point, with lines of 16 bits.
class BlurKernel final : public FilterKernel {
 public:
  BlurKernel(const Place& x, const ops::Blur& p)
      : FilterKernel(p.name(), x, ops::Reach::around(std::ssize(p.down)),
                     ops::Reach::around(std::ssize(p.across)), x.dtype == DType::u8 ? 2 : 4, 1),
        weigh_(x.dtype == DType::f32 ? rows_weigher(x.dtype, x.dtype) : nullptr),
        down_weights_(p.down.begin(), p.down.end()),
        across_weights_(p.across.begin(), p.across.end()) {
    // They are all alike or all multiples of 1/256, so the next pass can make up for rounding.
    for (const double weight : p.down) fixed_down_.push_back(static_cast<uint16_t>(weight * 256));
    const double unit = 0x1p24 / std::reduce(fixed_down_.begin(), fixed_down_.end(), 0);
    for (const double weight : p.across)
      fixed_across_.push_back(static_cast<uint16_t>(std::min(weight * unit + 0.5, 65535.0)));
    for (int64_t pixel = -across_.before; pixel < width_ + across_.after; ++pixel) {
      if (pixel == 0) pixel = width_;
      if (pixel == width_ + across_.after) break;
      mirrored_.emplace_back(pixel, padding_source(pixel, width_, ops::PadMode::reflect));
    }
  }

  void run(const Work& work) const override {
    const int64_t count = width_ * channels_;
    std::byte* sums = line(work, 0);
    const std::span along(list(work) + down_.size(), across_.size());
    for (int64_t x = -across_.before; const std::byte*& tap : along)
      tap = sums + x++ * pixel_bytes_;
    const Range rows = work.part(height_);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      const RowList around = rows_around(work, y, down_.size(), ops::PadMode::reflect);
      if (weigh_ != nullptr) {
        weigh_(around, down_weights_.data(), sums, count, result_rows(work, y, 1));
      } else {
        weigh_bytes(around, fixed_down_.data(), reinterpret_cast<uint16_t*>(sums), count,
                    result_rows(work, y, 1));
      }
      for (const auto& [outside, inside] : mirrored_)
        std::memcpy(sums + outside * pixel_bytes_, sums + inside * pixel_bytes_, pixel_bytes_);
      std::byte* result = result_row(work, y);
      if (weigh_ != nullptr) {
        weigh_(along, across_weights_.data(), result, count, newest_row(work, y + 1));
      } else {
        weigh_to_bytes(along, fixed_across_.data(), reinterpret_cast<uint8_t*>(result), count,
                       newest_row(work, y + 1));
      }
    }
  }

 private:
  RowsWeigher weigh_;  // Null for bytes.
  std::vector<float> down_weights_, across_weights_;
  std::vector<uint16_t> fixed_down_, fixed_across_;
  std::vector<std::pair<int64_t, int64_t>> mirrored_;
};

template <class Filter, class Settings>
void add_filter(Builder& builder, Id id, const Settings& settings) {
  const Place x = image_rows(builder, builder.program()[id].operands[0]);
  builder.add(std::make_unique<Filter>(x, settings), {x}, {builder.dense_result(id).as_images()});
}

}  // namespace

void add_morphology(Builder& builder, Id id, const ops::Morphology& morphology) {
  add_filter<MorphologyKernel>(builder, id, morphology);
}

bool has_blur_kernel(const ops::Blur& blur, const Type& image) {
  // Beyond this, fixed point would be off by a good part of a level.
  constexpr size_t most_taps = 64;
  if (image.dtype == DType::f32) return true;
  const bool has_room = blur.across.size() > 1 || blur.down.size() == 1;
  return has_room && std::max(blur.down.size(), blur.across.size()) <= most_taps;
}

void add_blur(Builder& builder, Id id, const ops::Blur& blur) {
  add_filter<BlurKernel>(builder, id, blur);
}

}  // namespace foveal::cpu
