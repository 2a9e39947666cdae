#include "backends/cpu/kernels/copy.h"

#include <array>
#include <optional>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/copy.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/interleaved-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

struct Job {
  Box extents;
  const std::byte* source;
  Box from;
  std::byte* target;
  Box to;
};

/// Calls `body(source, target)` for each plane, with pointers to `T`.
template <class T, class Body>
HWY_INLINE void for_each_plane(const Job& job, const Body& body) {
  for (int64_t plane = 0; plane < job.extents.planes; ++plane) {
    body(reinterpret_cast<const T*>(job.source) + plane * job.from.planes,
         reinterpret_cast<T*>(job.target) + plane * job.to.planes);
  }
}

template <class T, class Body>
HWY_INLINE void for_each_row(const Job& job, const Body& body) {
  for_each_plane<T>(job, [&](const T* source, T* target) HWY_ATTR {
    for (int64_t row = 0; row < job.extents.rows; ++row) {
      body(source + row * job.from.rows, target + row * job.to.rows);
    }
  });
}

template <class Element>
HWY_INLINE void fill_elements(Element element, Element* target, int64_t count) {
  constexpr int64_t group = byte_lanes / sizeof(Element);
  std::array<Element, group> copies;
  std::fill_n(copies.data(), std::min(count, group), element);
  int64_t at = 0;
  for (; at + group <= count; at += group) std::memcpy(target + at, copies.data(), byte_lanes);
  std::copy_n(copies.data(), count - at, target + at);
}

template <int bytes>
void copy_elements(Job job) {
  using Element = std::array<std::byte, bytes>;
  // Short rows are all overhead, so a longer axis takes their place.
  constexpr int64_t short_row = 8;
  for (int64_t Box::* axis : {&Box::rows, &Box::planes}) {
    if (job.extents.columns >= short_row || job.extents.*axis <= job.extents.columns) continue;
    for (Box* box : {&job.extents, &job.from, &job.to}) std::swap(box->columns, box->*axis);
  }
  const int64_t count = job.extents.columns;
  for_each_row<Element>(job, [&](const Element* source, Element* target) HWY_ATTR {
    if (job.from.columns == 1 && job.to.columns == 1) {
      std::copy_n(source, count, target);
    } else if (job.from.columns == 0 && job.to.columns == 1) {
      fill_elements(*source, target, count);
    } else {
      for (int64_t i = 0; i < count; ++i) target[i * job.to.columns] = source[i * job.from.columns];
    }
  });
}

/// Columns that are 0, 1 or 2 apart in the source.
template <int step>
void copy_runs(const Job job) {
  const int64_t count = job.extents.columns;
  for_each_row<float>(job, [&](const float* source, float* target) HWY_ATTR {
    for_each_vector(count, [&](int64_t at, auto part) HWY_ATTR {
      if constexpr (step == 0) part.store(splat(*source), target + at);
      if constexpr (step == 1) part.store(part.load(source + at), target + at);
      if constexpr (step == 2) {
        const int64_t left = 2 * (count - at) - 1;
        const Vec low = Part(left).load(source + 2 * at);
        const Vec high = left > lanes ? Part(left - lanes).load(source + 2 * at + lanes) : low;
        part.store(hn::ConcatEven(floats, high, low), target + at);
      }
    });
  });
}

/// Columns that run backwards in the source, and fill at least a vector.
void reverse_runs(const Job job) {
  const int64_t count = job.extents.columns;
  for_each_row<float>(job, [&](const float* source, float* target) HWY_ATTR {
    for (int64_t next = 0; next < count; next += lanes) {
      const int64_t at = std::min(next, count - lanes);
      store(hn::Reverse(floats, load(source - at - (lanes - 1))), target + at);
    }
  });
}

/// Weaves 2 or 3 runs of the source into one.
template <int ways>
void interleave(const Job job) {
  const int64_t count = job.extents.rows;
  const int64_t apart = job.from.columns;
  for_each_plane<float>(job, [&](const float* source, float* target) HWY_ATTR {
    // The last vector overlaps the one before, so that nothing is partial.
    for (int64_t next = 0; next < count; next += lanes) {
      const int64_t at = std::min(next, count - lanes);
      const Vec a = load(source + at);
      const Vec b = load(source + apart + at);
      if constexpr (ways == 2) {
        hn::StoreInterleaved2(a, b, floats, target + 2 * at);
      } else {
        hn::StoreInterleaved3(a, b, load(source + 2 * apart + at), floats, target + 3 * at);
      }
    }
  });
}

HWY_INLINE void transpose(Vec (&square)[lanes]) {
  // Each round rotates the bits of (vector, lane) by one place.
  FOVEAL_UNROLL
  for (int round = 1; round < lanes; round *= 2) {
    Vec next[lanes];
    FOVEAL_UNROLL
    for (int i = 0; i < lanes / 2; ++i) {
      next[i] = hn::ConcatEven(floats, square[2 * i + 1], square[2 * i]);
      next[i + lanes / 2] = hn::ConcatOdd(floats, square[2 * i + 1], square[2 * i]);
    }
    FOVEAL_UNROLL
    for (int i = 0; i < lanes; ++i) square[i] = next[i];
  }
}

void transpose_planes(const Job job) {
  const auto [planes, rows, columns] = job.extents;
  for_each_plane<float>(
      job, [&job, rows = rows, columns = columns](const float* source, float* target) HWY_ATTR {
        // In strips, so that both sides move through few cache lines at a time.
        constexpr int64_t strip = 64;
        for (int64_t left = 0; left < columns; left += strip) {
          for (int64_t row = 0; row < rows; row += lanes) {
            const Part down(rows - row);
            for (int64_t column = left; column < std::min(left + strip, columns); column += lanes) {
              const Part across(columns - column);
              Vec square[lanes];
              FOVEAL_UNROLL
              for (int i = 0; i < lanes; ++i) {
                square[i] =
                    down.load(source + std::min(column + i, columns - 1) * job.from.columns + row);
              }
              transpose(square);
              FOVEAL_UNROLL
              for (int i = 0; i < lanes; ++i) {
                if (row + i < rows)
                  across.store(square[i], target + (row + i) * job.to.rows + column);
              }
            }
          }
        }
      });
}

/// Each element of a run, `columns` times.
void repeat_words(const Job job) {
  const auto [planes, count, times] = job.extents;
  IntVec sources[4];
  for (int i = 0; i < times; ++i) {
    const Vec places = hn::ConvertTo(floats, hn::Iota(ints, i * int{lanes})) + splat(0.5F);
    sources[i] = nearest_ints(hn::Floor(places / splat(static_cast<float>(times))));
  }
  for_each_plane<float>(
      job, [&, count = count, times = times](const float* source, float* target) HWY_ATTR {
        for (int64_t next = 0; next < count; next += lanes) {
          const int64_t at = std::min(next, count - lanes);
          const Vec x = load(source + at);
          for (int i = 0; i < times; ++i) {
            store(hn::TableLookupLanes(x, hn::IndicesFromVec(floats, sources[i])),
                  target + at * times + i * lanes);
          }
        }
      });
}

/// A job on lines of pixels of up to four bytes, which lie side by side in the target. All is in
/// bytes.
struct PixelJob {
  const uint8_t* source;  ///< The lowest byte of the first pixel.
  uint8_t* target;
  int64_t lines, pixels, pixel_bytes;
  int64_t from_line, to_line, pitch;
  uint32_t choice;  ///< As a `PixelReader` takes it.
  int64_t span;     ///< Of a pixel in the source.
};

/// Its rows are the pixels.
std::optional<PixelJob> as_pixels(const Job& job, int64_t bytes) {
  const auto [planes, rows, columns] = job.extents;
  const int64_t reach = (columns - 1) * job.from.columns * bytes;
  if (columns * bytes > 4 || (columns > 1 && job.to.columns != 1) || job.to.rows != columns ||
      std::abs(reach) + bytes > 4 || rows < lanes)
    return {};
  const int64_t lowest = std::min<int64_t>(reach, 0);
  uint32_t choice = 0;
  for (int64_t i = 0; i < columns * bytes; ++i)
    choice |= (i / bytes * job.from.columns * bytes + i % bytes - lowest) << (8 * i);
  return PixelJob{reinterpret_cast<const uint8_t*>(job.source) + lowest,
                  reinterpret_cast<uint8_t*>(job.target),
                  planes,
                  rows,
                  columns * bytes,
                  job.from.planes * bytes,
                  job.to.planes * bytes,
                  job.from.rows * bytes,
                  choice,
                  std::abs(reach) + bytes};
}

/// For pixels that are at most four bytes apart in the source.
void shuffle_pixels(const PixelJob job) {
  const PixelReader reader(job.pitch, job.choice);
  const PixelWriter writer(job.pixel_bytes);
  const int64_t end = std::max<int64_t>((job.pixels - 1) * job.pitch, 0) + job.span;
  for (int64_t line = 0; line < job.lines; ++line) {
    const uint8_t* source = job.source + line * job.from_line;
    uint8_t* target = job.target + line * job.to_line;
    const auto pixels_at = [&](int64_t at) FOVEAL_INLINE {
      const int64_t lowest = (job.pitch < 0 ? at + lanes - 1 : at) * job.pitch;
      prefetch_to_l2(reinterpret_cast<uintptr_t>(source + lowest) + job.from_line);
      return reader.read(source + lowest, end - lowest);
    };
    const int64_t rest = job.pixels % lanes;
    writer.write_row(target, job.pixels - rest, job.pixel_bytes,
                     [&](int64_t at) FOVEAL_INLINE { return writer.blocks(pixels_at(at)); });
    const int64_t last = job.pixels - lanes;
    if (rest > 0)
      writer.write(pixels_at(last), target + last * job.pixel_bytes, lanes * job.pixel_bytes);
  }
}

/// For lines that are at most four bytes apart in the source, and that fill a vector.
void transpose_pixels(const PixelJob job) {
  const PixelReader reader(job.from_line, job.choice);
  const PixelWriter writer(job.pixel_bytes);
  const int64_t end = std::max<int64_t>((job.lines - 1) * job.from_line, 0) + job.span;
  constexpr int64_t strip = 128;
  for (int64_t left = 0; left < job.pixels; left += strip) {
    for (int64_t next_line = 0; next_line < job.lines; next_line += lanes) {
      const int64_t line = std::min(next_line, job.lines - lanes);
      const int64_t lowest = (job.from_line < 0 ? line + lanes - 1 : line) * job.from_line;
      for (int64_t next = left; next < std::min(left + strip, job.pixels); next += lanes) {
        const int64_t at = std::min(next, job.pixels - lanes);
        const uint8_t* source = job.source + lowest + at * job.pitch;
        Vec square[lanes];
        FOVEAL_UNROLL
        for (int i = 0; i < lanes; ++i)
          square[i] = hn::BitCast(floats, reader.read(source + i * job.pitch, end - lowest));
        transpose(square);
        uint8_t* target = job.target + line * job.to_line + at * job.pixel_bytes;
        FOVEAL_UNROLL
        for (int i = 0; i < lanes; ++i) {
          writer.write(hn::BitCast(ints, square[i]), target + i * job.to_line,
                       (job.pixels - at) * job.pixel_bytes);
        }
      }
    }
  }
}

/// Block i of the vector is the 16 bytes at `source + i * step`.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const uint8_t* source, int64_t step) {
  if constexpr (hn::MaxLanes(Tag()) == 16) {
    return hn::LoadU(tag, source);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, source + hn::MaxLanes(half) / 16 * step, step),
                       load_blocks(half, source, step));
  }
}

/// For pixels of one byte, and at least 16 lines that are neighbours in the source. Each block of
/// 128 bits turns a square of its own.
void transpose_bytes(PixelJob job) {
  constexpr int side = 16;
  if (job.from_line < 0) {
    job.source -= job.lines - 1;
    job.target += (job.lines - 1) * job.to_line;
    job.to_line = -job.to_line;
  }
  constexpr int64_t strip = 256;
  for (int64_t left = 0; left < job.pixels; left += strip) {
    for (int64_t next_line = 0; next_line < job.lines; next_line += side) {
      const int64_t line = std::min(next_line, job.lines - side);
      for (int64_t next = left; next < std::min(left + strip, job.pixels); next += byte_lanes) {
        const int64_t at = std::min(next, job.pixels - byte_lanes);
        ByteVec square[side];
        FOVEAL_UNROLL
        for (int i = 0; i < side; ++i)
          square[i] =
              load_blocks(octets, job.source + line + (at + i) * job.pitch, side * job.pitch);
        FOVEAL_UNROLL
        for (int round = 1; round < side; round *= 2) {
          ByteVec woven[side];
          FOVEAL_UNROLL
          for (int i = 0; i < side / 2; ++i) {
            woven[2 * i] = hn::InterleaveLower(octets, square[i], square[i + side / 2]);
            woven[2 * i + 1] = hn::InterleaveUpper(octets, square[i], square[i + side / 2]);
          }
          FOVEAL_UNROLL
          for (int i = 0; i < side; ++i) square[i] = woven[i];
        }
        FOVEAL_UNROLL
        for (int i = 0; i < side; ++i)
          hn::StoreU(square[i], octets, job.target + (line + i) * job.to_line + at);
      }
    }
  }
}

bool copy_pixels(const Job& job, int64_t bytes) {
  const std::optional<PixelJob> pixels = as_pixels(job, bytes);
  if (pixels && std::abs(pixels->pitch) <= 4) {
    shuffle_pixels(*pixels);
  } else if (pixels && pixels->pixel_bytes == 1 && std::abs(pixels->from_line) == 1 &&
             pixels->lines >= 16 && pixels->pixels >= byte_lanes) {
    transpose_bytes(*pixels);
  } else if (pixels && std::abs(pixels->from_line) <= 4 && pixels->lines >= lanes) {
    transpose_pixels(*pixels);
  } else {
    return false;
  }
  return true;
}

template <int bytes>
void copy_narrow(const Job& job) {
  if (copy_pixels(job, bytes)) return;
  const auto [planes, rows, columns] = job.extents;
  if (job.to.columns != 1 || job.from.columns == 1 || columns < lanes)
    return copy_elements<bytes>(job);
  // The pixels are single elements, which go several at a time where they are neighbours.
  const int64_t group =
      std::abs(job.from.columns) <= 1 && columns >= 4 * lanes && columns % 4 == 0 ? 4 / bytes : 1;
  for (int64_t plane = 0; plane < planes; ++plane) {
    const Job one{{rows, columns / group, group},
                  job.source + plane * job.from.planes * bytes,
                  {job.from.rows, job.from.columns * group, job.from.columns},
                  job.target + plane * job.to.planes * bytes,
                  {job.to.rows, group, 1}};
    if (!copy_pixels(one, bytes)) copy_elements<bytes>(one);
  }
}

/// The same copy, with the rows taken in the opposite order.
Job upside_down(Job job, int64_t bytes) {
  job.source += (job.extents.rows - 1) * job.from.rows * bytes;
  job.target += (job.extents.rows - 1) * job.to.rows * bytes;
  job.from.rows = -job.from.rows;
  job.to.rows = -job.to.rows;
  return job;
}

void copy_words(const Job& job) {
  const auto [planes, rows, columns] = job.extents;
  if (job.to.columns == 1) {
    const bool is_aligned = reinterpret_cast<uintptr_t>(job.source) % sizeof(float) == 0;
    // Only whole and masked vectors can be read from any address.
    if (!is_aligned && (lanes < 8 || job.from.columns == 0)) return copy_elements<4>(job);
    if (job.from.columns == 1) return copy_runs<1>(job);
    const bool weaves = job.from.rows == 1 && job.to.rows == columns && rows >= lanes;
    if (job.from.columns == 0 && weaves && columns <= 4) return repeat_words(job);
    if (job.from.columns == 0) return copy_runs<0>(job);
    if (job.from.columns == -1 && columns >= lanes) return reverse_runs(job);
    if (weaves) {
      if (columns == 2) return interleave<2>(job);
      if (columns == 3) return interleave<3>(job);
    }
    if (job.from.columns == 2) return copy_runs<2>(job);
    if (std::abs(job.from.rows) == 1 &&
        std::min(rows, lanes) * std::min(columns, lanes) > 3 * lanes) {
      return transpose_planes(job.from.rows == 1 ? job : upside_down(job, sizeof(float)));
    }
  }
  copy_elements<4>(job);
}

/// Whether each row is a pair of neighbours that can move as one element of twice the size.
bool moves_pairs(const Job& job, int64_t element_bytes) {
  const auto is_paired = [](const Box& strides) {
    return strides.columns == 1 && strides.rows % 2 == 0 && strides.planes % 2 == 0;
  };
  return job.extents.columns == 2 && element_bytes <= 8 && is_paired(job.from) && is_paired(job.to);
}

void copy_job(Job job, int64_t element_bytes) {
  if (moves_pairs(job, element_bytes)) {
    job.extents = {1, job.extents.planes, job.extents.rows};
    for (Box* strides : {&job.from, &job.to})
      *strides = {0, strides->planes / 2, strides->rows / 2};
    element_bytes *= 2;
    if (element_bytes == 4) return copy_elements<4>(job);
  }
  switch (element_bytes) {
    case 1: return copy_narrow<1>(job);
    case 2: return copy_narrow<2>(job);
    case 4: return copy_words(job);
    case 8: return copy_elements<8>(job);
    default: return copy_elements<16>(job);
  }
}

void copy_box(const Box& extents, int64_t element_bytes, const std::byte* source, const Box& from,
              std::byte* target, const Box& to) {
  copy_job({extents, source, from, target, to}, element_bytes);
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void copy_box(const Box& extents, int64_t element_bytes, const std::byte* source, const Box& from,
              std::byte* target, const Box& to) {
  FOVEAL_DISPATCH(copy_box)(extents, element_bytes, source, from, target, to);
}

}  // namespace foveal::cpu
#endif
