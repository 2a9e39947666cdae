#include "backends/cpu/steps/resize.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <unordered_map>

#include "backends/cpu/kernels/filters.h"
#include "backends/cpu/kernels/rows.h"
#include "core/memory.h"

namespace foveal::cpu {
namespace {

/// Which input elements each output element along one axis is made of.
struct Taps {
  int axis = 0;
  int64_t from = 1;
  int64_t to = 1;
  int64_t count = 1;
  std::vector<int64_t> indices{0};
  std::vector<float> weights;  ///< None for a gather.

  std::span<const int64_t> sources(int64_t index) const {
    return std::span(indices).subspan(index * count, count);
  }
  /// Whether it is a copy of the one before.
  bool repeats(int64_t index) const {
    return count == 1 && indices[index] == indices[index - 1] &&
           (weights.empty() || weights[index] == weights[index - 1]);
  }
  const float* weights_at(int64_t index) const {
    return weights.empty() ? nullptr : &weights[index * count];
  }
};

Taps taps_of(const Program& program, const Instruction& instruction) {
  const auto table = [&](int operand) {
    return program[instruction.operands[operand]].as<prim::Constant>()->tensor;
  };
  Taps taps{.axis = *resized_axis(program, instruction), .indices = table(1).to_ints()};
  taps.from = program[instruction.operands[0]].type.shape[taps.axis];
  taps.to = instruction.type.shape[taps.axis];
  taps.count = std::ssize(taps.indices) / taps.to;
  for (int64_t& index : taps.indices) index = checked_index(index, taps.from);
  if (instruction.operands.size() > 2) {
    const std::vector<double> weights = table(2).to_doubles();
    taps.weights.assign(weights.begin(), weights.end());
  }
  return taps;
}

/// For [images, rows, pixels, channels]: blends rows into scratch memory, then pixels from there.
class ResizeKernel : public Kernel {
 public:
  Range rows_read(Range rows) const override {
    const auto bounds = [&](int64_t line) {
      const auto [low, high] = std::ranges::minmax(down_.sources(line % down_.to));
      return Range{line / down_.to * down_.from + low, line / down_.to * down_.from + high + 1};
    };
    return {bounds(rows.begin).begin, bounds(rows.end - 1).end};
  }

 protected:
  ResizeKernel(Taps down, int64_t images, bool takes_bands)
      : down_(std::move(down)), lines_(images * down_.to) {
    traits_ = {.name = "resize", .takes_bands = takes_bands && rises(), .reads_around = true};
  }

  Taps down_;
  int64_t lines_;

 private:
  /// Whether later output rows never read earlier input rows.
  bool rises() const {
    for (int64_t y = 1; y < down_.to; ++y) {
      const Range above = ResizeKernel::rows_read({y - 1, y});
      const Range here = ResizeKernel::rows_read({y, y + 1});
      if (here.begin < above.begin || here.end < above.end) return false;
    }
    return true;
  }
};

/// Float32 with vectors of channels.
class MapResizeKernel final : public ResizeKernel {
 public:
  MapResizeKernel(Taps down, Taps across, int64_t images, int64_t channels, int64_t output_stride,
                  bool takes_bands)
      : ResizeKernel(std::move(down), images, takes_bands),
        across_(std::move(across)),
        channels_(channels),
        output_stride_(output_stride) {
    const int64_t vectors = ceil_div(channels, target().lanes);
    traits_.cycles =
        static_cast<double>(lines_ * across_.to * (2 + vectors * (across_.count + down_.count)));
    traits_.scratch_bytes = across_.from * channels * size_of(DType::f32);
  }

  void run(const Work& work) const override {
    const int64_t row_floats = across_.from * channels_;
    const Range lines = work.part(lines_);
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const int64_t y = line % down_.to;
      const float* image = work.operand<float>(0) + line / down_.to * down_.from * row_floats;
      const float* row = image + down_.indices[y * down_.count] * row_floats;
      if (!down_.weights.empty()) {
        blend_rows({image, row_floats, work.scratch_as<float>(), 0, 1, row_floats},
                   &down_.indices[y * down_.count], down_.weights_at(y), down_.count);
        row = work.scratch_as<float>();
      }
      blend_rows({row, channels_, work.operand<float>(1) + line * across_.to * output_stride_,
                  output_stride_, across_.to, channels_},
                 across_.indices.data(), across_.weights_at(0), across_.count);
    }
  }

 private:
  Taps across_;
  int64_t channels_;
  int64_t output_stride_;
};

/// Taps along a row, for pixels of any size. They may reach into a margin of zeros on either side.
class RowSampler {
 public:
  RowSampler(const Taps& across, int64_t channels)
      : picks_{.count = across.to * channels, .tap_distance = channels} {
    const bool weighs = !across.weights.empty();
    picks_.taps = weighs ? 2 : 1;
    std::vector<int64_t> firsts;
    for (int64_t x = 0; x < across.to; ++x) {
      const auto [low, high] = std::ranges::minmax(across.sources(x));
      picks_.taps = std::max(picks_.taps, high - low + 1);
      firsts.push_back(low);
    }
    // Spare taps go beyond the edge, where they cannot meet an infinity.
    std::vector<float> weights(weighs ? across.to * picks_.taps : 0);
    for (int64_t x = 0; weighs && x < across.to; ++x) {
      if (firsts[x] == 0) firsts[x] = std::ranges::max(across.sources(x)) + 1 - picks_.taps;
      for (const float* weight = across.weights_at(x); const int64_t source : across.sources(x))
        weights[x * picks_.taps + source - firsts[x]] += *weight++;
    }
    std::vector<int64_t> sources;
    for (const int64_t first : firsts) {
      for (int64_t c = 0; c < channels; ++c) sources.push_back(first * channels + c);
    }
    make_runs(sources, weights);
  }

  /// In floats.
  int64_t margin() const { return round_up(picks_.taps * picks_.tap_distance, 16) + 32; }
  int64_t runs() const { return std::ssize(picks_.runs); }
  double cycles() const { return static_cast<double>(runs() * (1 + 3 * picks_.taps)); }
  const Picks& picks() const { return picks_; }

 private:
  void make_runs(std::span<const int64_t> sources, std::span<const float> weights) {
    const int64_t lanes = target().lanes;
    const int64_t vectors = weights.empty() ? 1 : 1 + picks_.taps;
    std::vector<float> tables;
    // At most ratios the runs soon repeat, and their tables then stay in L1.
    std::unordered_map<Fingerprint, int64_t> known;
    for (int64_t begin = 0, end = 0; begin < picks_.count; begin = end) {
      Range window{sources[begin], sources[begin] + 1};
      for (; end < std::min(begin + lanes, picks_.count); ++end) {
        const Range wider = window.hull({sources[end], sources[end] + 1});
        if (wider.size() > 2 * lanes) break;
        window = wider;
      }
      picks_.fits_one_vector &= window.size() <= lanes;
      const int64_t start = std::ssize(tables);
      tables.resize(start + vectors * lanes);
      float* lane = &tables[start];
      for (int64_t i = begin; i < end; ++i, ++lane) {
        *lane = std::bit_cast<float>(static_cast<int32_t>(sources[i] - window.begin));
        for (int64_t tap = 0; tap < vectors - 1; ++tap)
          lane[(1 + tap) * lanes] = weights[i / picks_.tap_distance * picks_.taps + tap];
      }
      const auto [table, is_new] = known.try_emplace(
          Hasher().bytes(&tables[start], vectors * lanes * sizeof(float)).result(), start);
      if (!is_new) tables.resize(start);
      picks_.runs.push_back({window.begin, begin, table->second});
    }
    tables_ = Tensor::of({std::ssize(tables)}, tables);
    picks_.tables = tables_.elements<float>().data();
  }

  Picks picks_;
  Tensor tables_;
};

/// Between any of uint8, float16 and float32. `x` is [images, rows, the elements of a row].
class ImageResizeKernel final : public ResizeKernel {
 public:
  ImageResizeKernel(Taps down, std::optional<RowSampler> across, const Place& x, const Type& result,
                    bool takes_bands)
      : ResizeKernel(std::move(down), x.shape()[0], takes_bands),
        across_(std::move(across)),
        width_(x.shape()[2]),
        row_bytes_(width_ * size_of(x.dtype)),
        image_stride_(x.layout.strides[0] * size_of(x.dtype)),
        row_stride_(x.layout.strides[1] * size_of(x.dtype)),
        result_width_(result.size() / lines_),
        result_bytes_(result.bytes() / lines_),
        blend_(rows_weigher(x.dtype, across_ ? DType::f32 : result.dtype)),
        pick_(across_ ? picker_for(across_->picks(), result.dtype) : nullptr),
        narrow_(result.dtype == DType::f16 ? rows_weigher(DType::f32, result.dtype) : nullptr),
        margin_(across_ ? across_->margin() : 0),
        line_floats_(across_ ? round_up(width_, 16) + 2 * margin_ : 0),
        list_at_(line_floats_ + (across_ ? round_up(result_width_, 16) : 0)) {
    if (down_.weights.empty()) down_.weights.assign(down_.to, 1);
    const int64_t vectors = (width_ * (down_.count + 1) + result_width_) / target().lanes;
    traits_.cycles = static_cast<double>(lines_) *
                     (static_cast<double>(vectors) + (across_ ? across_->cycles() : 0));
    traits_.scratch_bytes = list_at_ * size_of(DType::f32) + down_.count * int64_t{sizeof(void*)};
  }

  void run(const Work& work) const override {
    float* blended = work.scratch_as<float>() + margin_;
    std::byte* sampled = work.scratch + line_floats_ * size_of(DType::f32);
    const std::span rows(reinterpret_cast<const std::byte**>(work.scratch_as<float>() + list_at_),
                         down_.count);
    std::fill_n(blended - margin_, margin_, 0);
    if (across_) std::fill_n(blended + width_, margin_, 0);
    const Range lines = work.part(lines_);
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const int64_t y = line % down_.to;
      std::byte* result = work.operand<std::byte>(1) + line * result_bytes_;
      if (line > lines.begin && y > 0 && down_.repeats(y)) {
        std::memcpy(result, result - result_bytes_, result_bytes_);
        continue;
      }
      const std::byte* image = work.operand<std::byte>(0) + line / down_.to * image_stride_;
      std::ranges::transform(down_.sources(y), rows.begin(),
                             [&](int64_t row) { return image + row * row_stride_; });
      const Later next = y + 1 < down_.to ? new_rows(image, y + 1) : Later();
      if (!across_) {
        blend_(rows, down_.weights_at(y), result, width_, next);
        continue;
      }
      blend_(rows, down_.weights_at(y), reinterpret_cast<std::byte*>(blended), width_,
             {result, result_bytes_});
      pick_(across_->picks(), blended, narrow_ != nullptr ? sampled : result, next);
      if (narrow_ == nullptr) continue;
      constexpr float whole = 1;
      narrow_({&sampled, 1}, &whole, result, result_width_, {});
    }
  }

 private:
  /// Those that result row `y` is the first to read, if they lie close together.
  Later new_rows(const std::byte* image, int64_t y) const {
    const int64_t first = std::max(down_.sources(y).front(), down_.sources(y - 1).back() + 1);
    const int64_t count = down_.sources(y).back() + 1 - first;
    if (count <= 0 || count > down_.count || row_stride_ < 0 || row_stride_ > 2 * row_bytes_)
      return {};
    return {image + first * row_stride_, (count - 1) * row_stride_ + row_bytes_};
  }

  std::optional<RowSampler> across_;
  int64_t width_, row_bytes_, image_stride_, row_stride_;
  int64_t result_width_, result_bytes_;
  RowsWeigher blend_;
  Picker pick_;
  RowsWeigher narrow_;
  int64_t margin_, line_floats_, list_at_;  // Of scratch memory, in floats.
};

void add_image_resize(Builder& builder, const Group& group, Taps down,
                      std::optional<RowSampler> across, int64_t images) {
  const Id operand = builder.program()[group.head()].operands[0];
  const Type& type = builder.program()[group.root()].type;
  Place x = builder.any(operand);
  const Shape shape{images, down.from, x.shape().product() / images / down.from};
  const auto rows = x.layout.reshaped(shape);
  if (!rows || rows->strides[2] != 1) x = builder.dense(operand);
  const Place result = builder.dense_result(group.root());
  const int rank = x.layout.rank();
  const bool takes_bands = across && down.from > 1 && down.axis == (rank < 4 ? 0 : 1);
  builder.add(
      std::make_unique<ImageResizeKernel>(std::move(down), std::move(across),
                                          x.with(*x.layout.reshaped(shape)), type, takes_bands),
      {x.as_images()}, {result.as_images()});
}

}  // namespace

void add_resize(Builder& builder, const Group& group) {
  const Program& program = builder.program();
  std::vector<Taps> axes;
  for (const Id id : group.members) {
    if (resized_axis(program, program[id])) axes.push_back(taps_of(program, program[id]));
  }
  std::ranges::sort(axes, {}, &Taps::axis);
  Taps across = std::move(axes.back());
  Taps down = axes.size() == 2 ? std::move(axes.front()) : Taps{.axis = across.axis};

  const auto& [dtype, shape] = program[group.root()].type;
  const Id operand = program[group.head()].operands[0];
  const int64_t channels = shape.slice(across.axis + 1, shape.size()).product();
  const int64_t images = shape.slice(0, down.axis).product();
  const bool has_floats = dtype == DType::f32 && program[operand].type.dtype == DType::f32;
  if (!has_floats && axes.size() == 1 && channels > target().lanes)
    return add_image_resize(builder, group, std::move(across), {}, images);
  if (!has_floats || 2 * channels <= target().lanes) {
    RowSampler sampler(across, channels);
    // Scattered elements are better taken one by one.
    if (!has_floats || sampler.runs() < across.to)
      return add_image_resize(builder, group, std::move(down), std::move(sampler), images);
  }

  const bool has_pixels = across.axis == shape.size() - 2;
  const bool takes_bands = down.axis == 1 && across.axis == 2;
  const Place x = builder.dense(operand);
  const Place result =
      has_pixels ? builder.matrix_result(group.root()) : builder.dense_result(group.root());
  builder.add(
      std::make_unique<MapResizeKernel>(std::move(down), std::move(across), images, channels,
                                        has_pixels ? *result.row_stride() : channels, takes_bands),
      {x}, {result});
}

}  // namespace foveal::cpu
