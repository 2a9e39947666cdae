#include "backends/cpu/steps/preprocess.h"

#include "backends/cpu/steps/pixel_taps.h"
#include "backends/cpu/target.h"

namespace foveal::cpu {
namespace {

using FrameSettings = ops::SampleFrame::Settings;

class TapTablesKernel final : public Kernel {
 public:
  TapTablesKernel(const FrameSettings& settings, int64_t images)
      : tables_(settings), images_(images) {
    traits_ = {.name = "filter taps",
               .cycles = static_cast<double>(images * tables_.bytes()) * 2,
               .splits = images > 1};
  }

  void run(const Work& work) const override {
    const Range images = work.part(images_);
    for (int64_t image = images.begin; image < images.end; ++image) {
      tables_.fill(work.operand<ops::ImageRecipe>(0)[image],
                   work.operand<std::byte>(1) + image * tables_.bytes());
    }
  }

 private:
  TapTables tables_;
  int64_t images_;
};

/// Which of the picture's `count` pixels is shown `index` past its first. None for the fill.
std::optional<int64_t> shown_pixel(int64_t index, int64_t count, ops::PaddingKind padding) {
  if (index >= 0 && index < count) return index;
  if (padding == ops::PaddingKind::constant) return {};
  const int64_t last = count - 1;
  if (padding == ops::PaddingKind::edge || last == 0) return std::clamp<int64_t>(index, 0, last);
  return last - std::abs(std::abs(index) % (2 * last) - last);
}

/// Makes the rows of one image in scratch memory, as three rows of floats each.
class PictureRows {
 public:
  /// A turned picture is made this many rows at a time, since they lie side by side in the source.
  static constexpr int64_t turned_rows = pixel_slack;

  PictureRows(FrameSampling& frame, const TapTables::Header& tables, int64_t width, int64_t stride,
              float* memory)
      : frame_(frame),
        tables_(tables),
        rows_((tables.is_turned ? tables.across : tables.down).shown),
        columns_((tables.is_turned ? tables.down : tables.across).shown),
        width_(width),
        stride_(stride),
        memory_(memory) {
    if (!tables.is_turned) aim_sampling(frame, {0, columns_.size()});
  }

  /// For a picture that is picked and not turned: makes the next row there instead.
  void redirect(float* row, int64_t channel_stride) {
    memory_ = row;
    stride_ = channel_stride;
    held_ = nothing;
  }

  const float* row(int64_t index) {
    const std::optional<int64_t> shown =
        shown_pixel(index - rows_.begin, rows_.size(), tables_.padding);
    if (!shown) {
      if (held_ != blank) fill(memory_, {0, width_});
      held_ = blank;
      return memory_;
    }
    const int64_t together = tables_.is_turned ? turned_rows : 1;
    if (const int64_t first = *shown / together * together; first != held_) {
      held_ = first;
      if (tables_.is_turned) {
        sample_turned({first, std::min(first + together, rows_.size())});
      } else {
        sample_line(frame_, first, memory_ + columns_.begin, stride_);
      }
    }
    float* made = memory_ + (*shown - held_) * 3 * stride_;
    pad(made, {0, columns_.begin});
    pad(made, {columns_.end, width_});
    return made;
  }

 private:
  static constexpr int64_t nothing = -2;
  static constexpr int64_t blank = -1;

  void sample_turned(Range rows) {
    std::array<float, 3 * turned_rows> column{};
    aim_sampling(frame_, rows);
    for (int64_t line = 0; line < columns_.size(); ++line) {
      sample_line(frame_, line, column.data(), turned_rows);
      float* target = memory_ + columns_.begin + line;
      for (int64_t row = 0; row < rows.size(); ++row) {
        for (int channel = 0; channel < 3; ++channel, target += stride_) {
          *target = column[channel * turned_rows + row];
        }
      }
    }
  }

  void fill(float* row, Range columns) const {
    for (int channel = 0; channel < 3; ++channel, row += stride_) {
      fill_pixels(frame_.recipe->fill[channel], columns.size(), row + columns.begin);
    }
  }

  void pad(float* row, Range columns) const {
    if (tables_.padding == ops::PaddingKind::constant) return fill(row, columns);
    for (int64_t x = columns.begin; x < columns.end; ++x) {
      const int64_t from =
          columns_.begin +
          shown_pixel(x - columns_.begin, columns_.size(), tables_.padding).value_or(0);
      for (int channel = 0; channel < 3; ++channel) {
        row[channel * stride_ + x] = row[channel * stride_ + from];
      }
    }
  }

  FrameSampling& frame_;
  const TapTables::Header& tables_;
  Range rows_, columns_;
  int64_t width_, stride_;
  float* memory_;
  int64_t held_ = nothing;  // The first of the picture's rows that the memory holds.
};

/// Reads the tables, the recipes and the planes.
class PreprocessKernel final : public Kernel {
 public:
  PreprocessKernel(const FrameSettings& settings, const std::array<int64_t, 3>& plane_strides,
                   const Layout& output)
      : settings_(settings),
        plane_strides_(plane_strides),
        output_strides_(output.strides),
        lines_(output.shape[0] * output.shape[1]),
        table_bytes_(TapTables(settings).bytes()),
        interleaves_(settings.channels > 1 && output.strides[3] == 1),
        // An odd number of cache lines, or a column of them would share a few sets.
        row_stride_(round_up(settings.result[1], 2 * pixel_slack) + pixel_slack) {
    const bool may_turn = settings.turning != ops::SampleFrame::Turning::none;
    const auto [down, across] = settings.taps;
    const bool may_blend = std::max(down, across) > most_picked_taps;
    blended_stride_ =
        may_blend ? round_up(settings.source[1] + across, pixel_slack) + pixel_slack : 0;
    picker_floats_ =
        picker_pixel_bytes / size_of(DType::f32) * std::min(across, most_picked_taps) * row_stride_;
    source_floats_ = 3 * std::max(blended_stride_, (most_picked_taps + 2) * row_stride_);
    const int64_t result_floats = 3 * (1 + (may_turn ? PictureRows::turned_rows : 1)) * row_stride_;
    const int64_t read = may_blend ? settings.source[1] : settings.result[1] * across;
    traits_ = {
        .name = "preprocess",
        .cycles = static_cast<double>(
            lines_ * (ceil_div(read * down + 2 * settings.result[1], target().lanes) * 8 + 100)),
        .scratch_bytes = (picker_floats_ + source_floats_ + result_floats) * size_of(DType::f32),
        .takes_bands = true};
  }

  void run(const Work& work) const override {
    const int64_t height = settings_.result[0];
    const Range lines = work.band.of(lines_);
    // Padding costs little, so whole results are dealt out in strips, not in halves.
    constexpr int64_t strip = 4 * PictureRows::turned_rows;
    const int64_t strips = work.share.count == 1 || lines.size() < 4 * strip * work.share.count
                               ? work.share.count
                               : round_up(lines.size() / strip, work.share.count);
    for (int64_t index = work.share.index; index < strips; index += work.share.count) {
      const int64_t end = lines.begin + lines.size() * (index + 1) / strips;
      for (int64_t line = lines.begin + lines.size() * index / strips; line < end;) {
        const int64_t image = line / height;
        const Range rows{line % height, std::min(end - image * height, height)};
        make_rows(work, image, rows);
        line += rows.size();
      }
    }
  }

 private:
  void make_rows(const Work& work, int64_t image, Range rows) const {
    const auto& tables = *reinterpret_cast<const TapTables::Header*>(work.operand<std::byte>(0) +
                                                                     image * table_bytes_);
    const ops::ImageRecipe& recipe = work.operand<ops::ImageRecipe>(1)[image];
    constexpr ops::ImageRecipe::Matrix identity{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    float* source_rows = work.scratch_as<float>() + picker_floats_;
    float* interleaved = source_rows + source_floats_;
    FrameSampling frame{.layout = settings_.pixels,
                        .strides = plane_strides_,
                        .width = settings_.source[1],
                        .recipe = &recipe,
                        .converts = recipe.color != identity,
                        .picks = tables.is_picked,
                        .down = tables.down.taps,
                        .across = tables.across.taps,
                        .pickers = work.scratch,
                        .rows = source_rows,
                        .row_stride = blended_stride_};
    const int planes = settings_.pixels->plane_count;
    for (int i = 0; i < planes; ++i) frame.planes[i] = work.operand<uint8_t>(2 + i);

    const int64_t width = settings_.result[1];
    const int64_t size = size_of(settings_.dtype);
    const bool is_direct = tables.is_picked && !tables.is_turned && !interleaves_ &&
                           settings_.channels == 3 && settings_.dtype == DType::f32;
    PictureRows maker(frame, tables, width, row_stride_, interleaved + 3 * row_stride_);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      std::byte* output = work.operand<std::byte>(2 + planes) +
                          (image * output_strides_[0] + y * output_strides_[1]) * size;
      if (is_direct) maker.redirect(reinterpret_cast<float*>(output), output_strides_[3]);
      const float* row = maker.row(y);
      if (is_direct) continue;
      if (interleaves_) {
        interleave_channels(row, row_stride_, width, interleaved);
        store_pixels(interleaved, 3 * width, settings_.dtype, output);
        continue;
      }
      for (int channel = 0; channel < settings_.channels; ++channel) {
        store_pixels(row + channel * row_stride_, width, settings_.dtype,
                     output + channel * output_strides_[3] * size);
      }
    }
  }

  FrameSettings settings_;
  std::array<int64_t, 3> plane_strides_;
  Dims output_strides_;
  int64_t lines_;
  int64_t table_bytes_;
  bool interleaves_;
  int64_t row_stride_;
  int64_t blended_stride_;
  // The parts of scratch memory before the results.
  int64_t picker_floats_;
  int64_t source_floats_;
};

/// Whether the rows of [N, H, W, C] are whole, with the channels in planes or side by side.
bool has_whole_rows(const Layout& layout) {
  const bool interleaves = layout.shape[3] > 1 && layout.strides[3] == 1;
  return layout.shape[2] == 1 || layout.strides[2] == (interleaves ? layout.shape[3] : 1);
}

}  // namespace

void add_preprocess(Builder& builder, Id id) {
  const Instruction& instruction = builder.program()[id];
  const FrameSettings& settings = instruction.as_composite<ops::SampleFrame>()->given;
  const int64_t images = instruction.type.shape[0];
  const Place recipes = builder.dense(instruction.operands[0]);
  const Place tables = builder.temporary({DType::u8, {images, TapTables(settings).bytes()}});
  builder.add(std::make_unique<TapTablesKernel>(settings, images), {recipes}, {tables});

  std::vector<Place> inputs{tables, recipes};
  std::array<int64_t, 3> strides{};
  for (int i = 0; i < settings.pixels->plane_count; ++i) {
    inputs.push_back(builder.matrix(instruction.operands[1 + i]));
    strides[i] = inputs.back().row_stride().value_or(0);
  }
  Place result = builder.any_result(id);
  if (!has_whole_rows(result.layout)) result = builder.dense_result(id);
  builder.add(std::make_unique<PreprocessKernel>(settings, strides, result.layout),
              std::move(inputs), {result});
}

}  // namespace foveal::cpu
