#include "backends/cpu/integer_packing.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "backends/cpu/kernels/integer_winograd.h"
#include "backends/cpu/walk.h"

namespace foveal::cpu {
namespace {

/// Reads the weights of one filter after another, in the order of their axes.
class FilterReader {
 public:
  FilterReader(const WeightView& weights, const WeightBytes& bytes)
      : bytes_(bytes),
        data_(weights.data),
        filter_stride_(weights.layout.strides.back()),
        copy_(weights.layout.sliced(weights.layout.rank() - 1, 0, 1),
              Layout::dense(weights.layout.shape.with(-1, 1)), 1),
        stored_(weights.layout.shape.with(-1, 1).product()),
        centred_(stored_.size()) {}

  /// Less their zero point.
  std::span<const int16_t> read(int64_t filter) {
    copy_.run(data_ + filter * filter_stride_, stored_.data());
    const int flip = bytes_.dtype == DType::i8 ? 128 : 0;
    const int zero = static_cast<int>(bytes_.zeros[bytes_.zeros.size() > 1 ? filter : 0]) + flip;
    std::ranges::transform(stored_, centred_.begin(),
                           [=](uint8_t byte) { return (byte ^ flip) - zero; });
    return centred_;
  }

 private:
  const WeightBytes& bytes_;
  const std::byte* data_;
  int64_t filter_stride_;
  StridedCopy copy_;
  std::vector<uint8_t> stored_;
  std::vector<int16_t> centred_;
};

int32_t sum_of_weights(std::span<const int16_t> weights) {
  return static_cast<int32_t>(std::accumulate(weights.begin(), weights.end(), uint32_t{0}));
}

void write_units(std::span<const int16_t> weights, int64_t unit_bytes, void* units) {
  if (unit_bytes == 1) {
    std::ranges::copy(weights, static_cast<int8_t*>(units));
  } else {
    std::memcpy(units, weights.data(), weights.size_bytes());
  }
}

/// See `IntegerFormat::splits_words`.
void split_words(std::span<float> words) {
  for (size_t at = 0; at < words.size(); at += 4) {
    std::array<int16_t, 8> x{};
    std::memcpy(x.data(), &words[at], sizeof x);
    x = {x[0], x[2], x[4], x[6], x[1], x[3], x[5], x[7]};
    std::memcpy(&words[at], x.data(), sizeof x);
  }
}

/// Column by column in the scratch memory, and then transposed.
template <class FilterAt>
void pack_matrix(const IntegerFormat& format, int64_t runs, const FilterAt& filter_at,
                 float* packed, float* scratch) {
  const int64_t run_words = format.words / runs;
  std::fill_n(packed, format.padded_columns(), 0);
  for (int64_t panel = 0; panel < format.panels(); ++panel) {
    const int64_t width = format.panel_width(panel);
    const int64_t first = panel * format.panel_columns();
    std::fill_n(scratch, width * format.words, 0);
    for (int64_t j = 0; j < std::min(width, format.columns - first); ++j) {
      const std::span<const int16_t> filter = filter_at(first + j);
      packed[first + j] = std::bit_cast<float>(sum_of_weights(filter));
      const int64_t length = std::ssize(filter) / runs;
      for (int64_t run = 0; run < runs; ++run) {
        write_units(filter.subspan(run * length, length), format.unit_bytes,
                    scratch + j * format.words + run * run_words);
      }
    }
    copy_box({1, format.words, width}, sizeof(float), reinterpret_cast<std::byte*>(scratch),
             {0, 1, format.words}, reinterpret_cast<std::byte*>(packed + format.panel(panel)),
             {0, width, 1});
  }
  if (format.splits_words()) split_words({packed + format.panel(0), packed + format.size()});
}

/// Winograd's transform of three runs of `count` weights into four, doubled.
void spread_taps(const int16_t* taps, int64_t count, int16_t* points, int64_t point_stride) {
  for (int64_t i = 0; i < count; ++i) {
    const int ends = taps[i] + taps[2 * count + i];
    points[i] = static_cast<int16_t>(2 * taps[i]);
    points[point_stride + i] = static_cast<int16_t>(ends + taps[count + i]);
    points[2 * point_stride + i] = static_cast<int16_t>(ends - taps[count + i]);
    points[3 * point_stride + i] = static_cast<int16_t>(2 * taps[2 * count + i]);
  }
}

}  // namespace

bool WeightBytes::has_byte_zeros() const {
  return std::ranges::min(zeros) >= lowest_value(dtype) &&
         std::ranges::max(zeros) <= highest_value(dtype);
}

int64_t WeightBytes::unit_bytes() const {
  const int64_t middle = dtype == DType::i8 ? 0 : 128;
  return target().has_byte_dots && std::ranges::count(zeros, middle) == std::ssize(zeros) ? 1 : 2;
}

Packing integer_matrix_packing(const IntegerFormat& format, int64_t groups, int64_t runs,
                               const WeightBytes& bytes) {
  const auto fill = [=](const WeightView& weights, float* packed, float* scratch) {
    FilterReader reader(weights, bytes);
    for (int64_t group = 0; group < groups; ++group, packed += format.size()) {
      const auto filter_at = [&](int64_t j) { return reader.read(group * format.columns + j); };
      pack_matrix(format, runs, filter_at, packed, scratch);
    }
  };
  return {fingerprint_of("integers", format.words, format.unit_bytes, format.lanes, groups, runs,
                         bytes.zeros),
          groups * format.size(), format.words * format.panel_columns(), fill};
}

Packing integer_winograd_packing(const IntegerFormat& format, const WeightBytes& bytes) {
  const auto fill = [=](const WeightView& weights, float* packed, float* scratch) {
    FilterReader reader(weights, bytes);
    const int64_t channels = weights.layout.shape[2];
    const int64_t matrix = format.columns * channels;
    std::vector<int16_t> rows(4 * 3 * channels);
    std::vector<int16_t> points(integer_winograd_points * matrix);
    for (int64_t j = 0; j < format.columns; ++j) {
      spread_taps(reader.read(j).data(), 3 * channels, rows.data(), 3 * channels);
      for (int y = 0; y < 4; ++y)
        spread_taps(&rows[y * 3 * channels], channels, &points[4 * y * matrix + j * channels],
                    matrix);
    }
    for (int point = 0; point < integer_winograd_points; ++point, packed += format.size()) {
      const auto filter_at = [&](int64_t j) {
        return std::span(points).subspan(point * matrix + j * channels, channels);
      };
      pack_matrix(format, 1, filter_at, packed, scratch);
    }
  };
  return {fingerprint_of("integer winograd", format.lanes, bytes.zeros),
          integer_winograd_points * format.size(), format.words * format.panel_columns(), fill};
}

Packing depthwise_packing(const DepthwiseFormat& format, const WeightBytes& bytes) {
  const auto fill = [=](const WeightView& weights, float* packed, float* /*scratch*/) {
    FilterReader reader(weights, bytes);
    const int64_t together = 4 / format.unit_bytes;
    const int64_t words = format.row_groups() * format.columns;
    std::fill_n(packed, format.size(), 0);
    for (int64_t channel = 0; channel < format.channels; ++channel) {
      const auto filter = reader.read(channel);
      packed[channel] = std::bit_cast<float>(sum_of_weights(filter));
      const int64_t lane = channel % format.lanes;
      float* first = packed + format.padded_channels() + (channel - lane) * words + lane;
      for (int64_t row = 0; row < format.rows; ++row) {
        for (int64_t column = 0; column < format.columns; ++column) {
          float* word = first + (row / together * format.columns + column) * format.lanes;
          write_units(filter.subspan(row * format.columns + column, 1), format.unit_bytes,
                      reinterpret_cast<std::byte*>(word) + row % together * format.unit_bytes);
        }
      }
    }
  };
  return {fingerprint_of("depthwise integers", format.unit_bytes, format.lanes, bytes.zeros),
          format.size(), 0, fill};
}

}  // namespace foveal::cpu
