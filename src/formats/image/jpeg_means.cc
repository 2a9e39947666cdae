#include "formats/image/jpeg_means.h"

#include <cstdio>  // jpeglib.h needs it first.

#include <jpeglib.h>

#include <algorithm>
#include <map>

#include "core/arithmetic.h"
#include "formats/image/jpeg_huffman.h"
#include "ops/color.h"

namespace foveal::image {
namespace {

/// The means of one component's blocks.
struct MeanPlane {
  const JpegCode* mean_code;
  const JpegCode* rest_code;
  int32_t quantum;
  int across, down;  ///< Its blocks in each unit of the scan.
  int64_t width, height;
  int64_t stride;
  std::vector<uint8_t> pixels;
  int32_t mean = 0;  ///< Of the latest block.
};

class MeanDecoder {
 public:
  explicit MeanDecoder(const jpeg_decompress_struct& jpeg)
      : jpeg_(jpeg),
        rest_(jpeg.src->next_input_byte, jpeg.src->bytes_in_buffer),
        // The blocks of a lone component are not grouped.
        most_across_(jpeg.num_components > 1 ? jpeg.max_h_samp_factor : 1),
        most_down_(jpeg.num_components > 1 ? jpeg.max_v_samp_factor : 1),
        units_across_(ceil_div(jpeg.image_width, int64_t{DCTSIZE} * most_across_)),
        units_down_(ceil_div(jpeg.image_height, int64_t{DCTSIZE} * most_down_)) {}

  bool decode() {
    for (int i = 0; i < jpeg_.num_components; ++i) {
      if (jpeg_.cur_comp_info[i] != &jpeg_.comp_info[i] || !add_plane(jpeg_.comp_info[i])) {
        return false;
      }
    }
    const int64_t units = units_across_ * units_down_;
    const int64_t interval = jpeg_.restart_interval > 0 ? jpeg_.restart_interval : units;
    for (int64_t first = 0; first < units; first += interval) {
      if (first > 0 && !take_marker(JPEG_RST0 + (first / interval - 1) % 8)) return false;
      if (!decode_interval(first, std::min(first + interval, units))) return false;
    }
    return true;
  }

  void convert(const Tensor& rgb) const {
    constexpr ops::ColorMatrix exact = ops::ColorStandard{"JFIF", ops::bt601_luma, true}.to_rgb();
    const int64_t width = rgb.shape()[1];
    std::vector<float> rows(3 * width, 128);
    uint8_t* result = rgb.elements<uint8_t>().data();
    for (int64_t y = 0; y < rgb.shape()[0]; ++y) {
      for (size_t i = 0; i < planes_.size(); ++i)
        spread_row(planes_[i], y, &rows[i * width], width);
      for (int64_t x = 0; x < width; ++x) {
        for (const auto& m : exact) {
          const double level = m[0] * rows[x] + m[1] * rows[width + x] + m[2] * rows[2 * width + x];
          *result++ = static_cast<uint8_t>(std::clamp(level + m[3] + 0.5, 0.0, 255.0));
        }
      }
    }
  }

 private:
  const JpegCode* code_of(std::span<JHUFF_TBL* const> tables, size_t number, bool skips) {
    if (number >= tables.size() || tables[number] == nullptr) return nullptr;
    const JHUFF_TBL& table = *tables[number];
    const auto [entry, is_new] =
        codes_.try_emplace(&table, std::span(table.bits).subspan<1>(), std::span(table.huffval));
    if (!entry->second.is_valid()) return nullptr;
    if (is_new && skips) entry->second.prepare_skipping();
    return &entry->second;
  }

  bool add_plane(const jpeg_component_info& component) {
    const size_t quanta = component.quant_tbl_no;
    if (quanta >= NUM_QUANT_TBLS || jpeg_.quant_tbl_ptrs[quanta] == nullptr) return false;
    MeanPlane& plane = planes_.emplace_back(
        MeanPlane{.mean_code = code_of(jpeg_.dc_huff_tbl_ptrs, component.dc_tbl_no, false),
                  .rest_code = code_of(jpeg_.ac_huff_tbl_ptrs, component.ac_tbl_no, true),
                  .quantum = jpeg_.quant_tbl_ptrs[quanta]->quantval[0],
                  .across = std::min(component.h_samp_factor, most_across_),
                  .down = std::min(component.v_samp_factor, most_down_),
                  .width = component.width_in_blocks,
                  .height = component.height_in_blocks});
    plane.stride = units_across_ * plane.across;
    plane.pixels.resize(plane.stride * units_down_ * plane.down);
    return plane.mean_code != nullptr && plane.rest_code != nullptr;
  }

  bool take_marker(int64_t code) {
    if (rest_.size() < 2 || rest_[1] != code) return false;
    rest_ = rest_.subspan(2);
    return true;
  }

  /// Copies the bytes up to the next marker, without the zero that follows each 0xff.
  void take_interval() {
    interval_.clear();
    while (!rest_.empty()) {
      const auto* mark = static_cast<const uint8_t*>(std::memchr(rest_.data(), 0xff, rest_.size()));
      const size_t plain = mark != nullptr ? mark - rest_.data() : rest_.size();
      interval_.insert(interval_.end(), rest_.data(), rest_.data() + plain);
      rest_ = rest_.subspan(plain);
      if (!take_marker(0)) return;
      interval_.push_back(0xff);
    }
  }

  bool decode_interval(int64_t first, int64_t end) {
    // More than the longest block, whose bits are checked only once it is read.
    constexpr size_t slack = 512;
    interval_.reserve(rest_.size() + slack);
    take_interval();
    const int64_t length = 8 * std::ssize(interval_);
    interval_.resize(interval_.size() + slack);
    JpegBits bits(interval_.data());
    for (MeanPlane& plane : planes_) plane.mean = 0;
    for (int64_t unit = first; unit < end; ++unit) {
      const int64_t x = unit % units_across_;
      const int64_t y = unit / units_across_;
      for (MeanPlane& plane : planes_) {
        uint8_t* row = &plane.pixels[y * plane.down * plane.stride + x * plane.across];
        for (int down = 0; down < plane.down; ++down, row += plane.stride) {
          for (int across = 0; across < plane.across; ++across) {
            if (!plane.mean_code->read_mean(bits, plane.mean) ||
                !plane.rest_code->skip_rest_of_block(bits) || bits.taken() > length) {
              return false;
            }
            row[across] = std::clamp(((plane.mean * plane.quantum + 4) >> 3) + 128, 0, 255);
          }
        }
      }
    }
    return true;
  }

  /// A row of the picture from a plane that may be coarser, by linear interpolation.
  void spread_row(const MeanPlane& plane, int64_t y, float* row, int64_t width) const {
    struct Between {
      int64_t before, after;
      float share;
    };
    const auto between = [](int64_t index, float step, int64_t extent) {
      const float place = std::max((static_cast<float>(index) + 0.5F) * step - 0.5F, 0.0F);
      const int64_t before = std::min(static_cast<int64_t>(place), extent - 1);
      return Between{before, std::min(before + 1, extent - 1), place - static_cast<float>(before)};
    };
    if (plane.across == most_across_ && plane.down == most_down_) {
      std::copy_n(&plane.pixels[y * plane.stride], width, row);
      return;
    }
    const Between rows = between(y, 1.0F * plane.down / most_down_, plane.height);
    const uint8_t* upper = &plane.pixels[rows.before * plane.stride];
    const uint8_t* lower = &plane.pixels[rows.after * plane.stride];
    const auto column = [&](int64_t x) { return upper[x] + (lower[x] - upper[x]) * rows.share; };
    const float step = 1.0F * plane.across / most_across_;
    for (int64_t x = 0; x < width; ++x) {
      const Between columns = between(x, step, plane.width);
      const float left = column(columns.before);
      row[x] = left + (column(columns.after) - left) * columns.share;
    }
  }

  const jpeg_decompress_struct& jpeg_;
  std::span<const uint8_t> rest_;
  int most_across_, most_down_;
  int64_t units_across_, units_down_;
  std::map<const JHUFF_TBL*, JpegCode> codes_;
  std::vector<MeanPlane> planes_;
  std::vector<uint8_t> interval_;
};

}  // namespace

bool decode_block_means(const jpeg_decompress_struct& jpeg, const Tensor& rgb) {
  const bool is_plain =
      jpeg.progressive_mode == 0 && jpeg.arith_code == 0 && jpeg.data_precision == 8 &&
      jpeg.comps_in_scan == jpeg.num_components &&
      jpeg.jpeg_color_space == (jpeg.num_components == 1 ? JCS_GRAYSCALE : JCS_YCbCr);
  if (!is_plain) return false;
  MeanDecoder decoder(jpeg);
  if (!decoder.decode()) return false;
  decoder.convert(rgb);
  return true;
}

}  // namespace foveal::image
