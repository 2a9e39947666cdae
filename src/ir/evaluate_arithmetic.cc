#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstring>
#include <kissfft/kissfft.hh>
#include <numeric>

#include "core/convert.h"
#include "ir/evaluate_arrays.h"

namespace foveal::plain {
namespace {

/// Sums run in float64 or, for integers, in uint64, where they wrap.
DType accumulator_of(DType dtype) { return is_float(dtype) ? DType::f64 : DType::u64; }

void store(const Tensor& wide, const Tensor& y) {
  convert(wide.dtype(), wide.data(), y.dtype(), y.data(), y.size());
}

/// Runs `products(a, b, sums)` on pointers to widened copies of the operands and to zeroed sums.
template <class Products>
void accumulate(Operands operands, const Tensor& y, const Products& products) {
  const DType wide = accumulator_of(y.dtype());
  const Tensor a = operands[0].converted(wide);
  const Tensor b = operands[1].converted(wide);
  const Tensor sums = Tensor::zeros({wide, y.shape()});
  const auto run = [&]<class T>(T) {
    products(a.elements<T>().data(), b.elements<T>().data(), sums.elements<T>().data());
  };
  wide == DType::f64 ? run(double{}) : run(uint64_t{});
  store(sums, y);
}

template <class T>
void add_scaled(T scale, const T* row, T* sums, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sums[i] += scale * row[i];
}

/// Which input element a tap of a window reads, unless it falls on padding.
std::optional<int64_t> tap_source(const WindowAxis& axis, int64_t position, int64_t tap,
                                  int64_t extent) {
  const int64_t spread = position * axis.stride + tap * axis.dilation - axis.pad_low;
  if (spread < 0 || spread % axis.input_dilation != 0) return std::nullopt;
  const int64_t source = spread / axis.input_dilation;
  return source < extent ? std::optional(source) : std::nullopt;
}

}  // namespace

void compute(const prim::Pointwise& pointwise, Operands operands, const Tensor& y) {
  if (pointwise.fn == ScalarFn::cast) {
    store(operands[0], y);
    return;
  }
  std::array<Tensor, 3> full;
  std::array<const void*, 3> pointers{};
  for (size_t i = 0; i < operands.size(); ++i) {
    full[i] = read(operands[i], Layout::dense(operands[i].shape()).broadcast(y.shape()));
    pointers[i] = full[i].data();
  }
  scalar_loop(pointwise.fn, operands.back().dtype())(pointers.data(), y.data(), y.size());
}

void compute(const prim::Reduce& reduce, Operands operands, const Tensor& y) {
  const DType dtype = is_float(y.dtype()) ? DType::f64 : y.dtype();
  Dims order = reduce.axes;
  for (int axis = 0; axis < y.rank(); ++axis) {
    if (!reduce.axes.contains(axis)) order.push_back(axis);
  }
  const Tensor rows =
      read(operands[0], Layout::dense(operands[0].shape()).transposed(order)).converted(dtype);
  const Tensor total = Tensor::copy_of({dtype, y.shape()}, rows.data());
  const ScalarLoop combine = scalar_loop(reduce.fn, dtype);
  const int64_t size = total.size();
  for (int64_t row = total.bytes(), at = row, end = rows.bytes(); at < end; at += row) {
    combine(std::array<const void*, 2>{total.data(), rows.data() + at}.data(), total.data(), size);
  }
  store(total, y);
}

void compute(const prim::Cumulative& cumulative, Operands operands, const Tensor& y) {
  const AroundAxis x(y.shape(), cumulative.axis);
  const ScalarLoop combine = scalar_loop(cumulative.fn, y.dtype());
  const int64_t bytes = x.inner * size_of(y.dtype());
  std::memcpy(y.data(), operands[0].data(), y.bytes());
  for (int64_t outer = 0; outer < x.outer; ++outer) {
    for (int64_t i = 1; i < x.extent; ++i) {
      std::byte* row = y.data() + (outer * x.extent + i) * bytes;
      combine(std::array<const void*, 2>{row - bytes, row}.data(), row, x.inner);
    }
  }
}

void compute(const prim::TopK& top_k, Operands operands, const Tensor& y) {
  const AroundAxis x(operands[0].shape(), top_k.axis);
  const int64_t k = y.shape()[top_k.axis];
  std::vector<int64_t> order(x.extent);
  int64_t* indices = y.elements<int64_t>().data();
  visit_native(operands[0].dtype(), [&]<class T>(T) {
    const T* values = operands[0].elements<T>().data();
    const auto above = [](T a, T b) { return a > b || (std::isnan(a) && !std::isnan(b)); };
    for (int64_t outer = 0; outer < x.outer; ++outer) {
      for (int64_t inner = 0; inner < x.inner; ++inner) {
        const T* line = values + outer * x.extent * x.inner + inner;
        std::iota(order.begin(), order.end(), int64_t{0});
        std::partial_sort(order.begin(), order.begin() + k, order.end(), [&](int64_t i, int64_t j) {
          if (above(line[i * x.inner], line[j * x.inner])) return top_k.largest;
          return above(line[j * x.inner], line[i * x.inner]) ? !top_k.largest : i < j;
        });
        for (int64_t i = 0; i < k; ++i) indices[(outer * k + i) * x.inner + inner] = order[i];
      }
    }
  });
}

void compute(const prim::Dot& /*dot*/, Operands operands, const Tensor& y) {
  const int64_t depth = operands[0].shape().back();
  const int64_t columns = y.shape().back();
  const int64_t rows = y.size() / columns;
  const int64_t rows_per_matrix = operands[1].rank() == 2 ? rows : y.shape()[y.rank() - 2];
  accumulate(operands, y, [&](const auto* a, const auto* b, auto* sums) {
    for (int64_t row = 0; row < rows; ++row) {
      const auto* matrix = b + row / rows_per_matrix * depth * columns;
      for (int64_t k = 0; k < depth; ++k) {
        add_scaled(a[row * depth + k], matrix + k * columns, sums + row * columns, columns);
      }
    }
  });
}

void compute(const prim::Conv& conv, Operands operands, const Tensor& y) {
  const Shape& input = operands[0].shape();
  const int axes = static_cast<int>(conv.window.size());
  const Shape pixels = y.shape().slice(0, axes + 1);
  const Shape taps = operands[1].shape().slice(0, axes);
  const int64_t channels = input.back();
  const int64_t filters = y.shape().back();
  const int64_t group_channels = channels / conv.groups;
  const int64_t group_filters = filters / conv.groups;
  const auto source_pixel = [&](const Dims& pixel, const Dims& tap) -> std::optional<int64_t> {
    int64_t flat = pixel[0];
    for (int axis = 0; axis < axes; ++axis) {
      const auto at = tap_source(conv.window[axis], pixel[axis + 1], tap[axis], input[axis + 1]);
      if (!at) return std::nullopt;
      flat = flat * input[axis + 1] + *at;
    }
    return flat;
  };
  accumulate(operands, y, [&](const auto* x, const auto* weights, auto* sums) {
    Dims pixel = Dims::filled(axes + 1, 0);
    Dims tap = Dims::filled(axes, 0);
    do {
      const auto* tap_weights = weights;
      do {
        const std::optional<int64_t> source = source_pixel(pixel, tap);
        for (int64_t c = 0; source && c < channels; ++c) {
          const int64_t first = c / group_channels * group_filters;
          add_scaled(x[*source * channels + c], tap_weights + c % group_channels * filters + first,
                     sums + first, group_filters);
        }
        tap_weights += group_channels * filters;
      } while (advance(tap, taps));
      sums += filters;
    } while (advance(pixel, pixels));
  });
}

void compute(const prim::Fft& fft, Operands operands, const Tensor& y) {
  const int64_t length = y.shape()[y.rank() - 2];
  const Tensor signal = operands[0].converted(DType::f64);
  const Tensor spectrum(signal.type());
  const auto* source = reinterpret_cast<const std::complex<double>*>(signal.data());
  auto* target = reinterpret_cast<std::complex<double>*>(spectrum.data());
  const kissfft<double> transform(length, fft.inverse);
  for (int64_t at = 0; at < y.size() / 2; at += length)
    transform.transform(source + at, target + at);
  store(spectrum, y);
}

}  // namespace foveal::plain
