#include "backends/c/products.h"

#include <algorithm>

#include "backends/c/kernels.h"
#include "backends/c/sweep.h"
#include "ir/evaluate.h"
#include "ir/layout.h"
#include "ir/primitives.h"
#include "passes/centred.h"

namespace foveal::c {
namespace {

/// Bounds the sums and the lists of taps on the stack, and the columns in the arena.
constexpr int64_t widest_block = 32;
constexpr int64_t most_listed_taps = 49;
constexpr int64_t deepest_column = 1 << 14;

Indices followed_by(Indices indices, const Index& last) {
  indices.push_back(last);
  return indices;
}

/// [depth, filters] as [blocks, depth, width], where `width` filters make a block, and in `dtype`.
Tensor in_blocks(const Tensor& weights, int64_t depth, int64_t filters, int64_t width,
                 DType dtype) {
  Program program;
  Value matrix = cast(program.input(weights.type()), dtype);
  const int64_t given = weights.shape().back();
  matrix = reshape(matrix, {matrix.size() / given, given});
  matrix = pad(matrix, scalar_like(matrix, 0), {0, 0}, {depth - matrix.dim(0), filters - given});
  program.set_outputs({{transpose(reshape(matrix, {depth, filters / width, width}), {1, 0, 2})}});
  return evaluate(program, {{weights}}).front();
}

class ProductWriter {
 public:
  ProductWriter(StepWriter& writer, Id product)
      : writer_(writer),
        code_(writer.code),
        product_(product),
        x_(writer[product].operands.front()),
        weights_(writer[product].operands.back()),
        dtype_(writer[product].type.dtype),
        sweep_(writer.unit.program, product) {
    Step& step = writer.step;
    step.multiply_adds = sweep_.pools_by ? 0 : writer[product].type.size() * sweep_.depth();
    if (!sweep_.window.empty() && sweep_.input[0] == 1 && sweep_.window[0].input_dilation == 1) {
      step.rows = sweep_.pixel_shape[1];
      step.row_window = sweep_.window[0];
      step.window_rows = sweep_.input[1];
    }
    if (dtype_ == DType::i32 && has_one_constant_matrix()) find_narrow_operands();
  }

  Step write() && {
    const bool is_tiled =
        sweep_.groups == 1 && sweep_.pixels() > 1 && sweep_.depth() <= deepest_column;
    int64_t tile = 0;
    if (is_tiled && narrow_weights_) {
      tile = kernels::integer_tile;
      write_integer_tiles();
    } else if (is_tiled && dtype_ == DType::f32 && has_one_constant_matrix() &&
               sweep_.filters > kernels::block / 4) {
      tile = kernels::float_tile;
      write_float_tiles();
    } else if (bytes_ && sweep_.is_per_channel() && sweep_.taps.product() <= most_listed_taps) {
      write_integer_depthwise();
    } else if (bytes_ && sweep_.groups == 1 && sweep_.input.product() == sweep_.depth() &&
               sweep_.pixels() == 1 && !sweep_.has_gaps()) {
      write_integer_row();
    } else {
      write_plain_loops();
    }
    const int64_t result_bytes = size_of(writer_[writer_.root].type.dtype);
    const char* kind = sweep_.pools_by ? "pool" : sweep_.window.empty() ? "product" : "convolution";
    return std::move(writer_).finish(kind, [&](int64_t input_bytes) {
      return sweep_.overlap(input_bytes, result_bytes, std::max<int64_t>(tile, 1), tile > 0);
    });
  }

 private:
  /// The input as stored bytes less one zero point, for weights that are signed bytes.
  struct Bytes {
    Id id;
    int64_t zero;
  };

  bool has_one_constant_matrix() const {
    return !sweep_.pools_by && writer_[weights_].is_constant &&
           writer_[weights_].type.size() == sweep_.depth() * sweep_.filters;
  }

  bool is_inlined(Id id) const {
    return writer_.unit.fusion.roles[id] == loops::Fusion::Role::inlined;
  }

  /// Behind the inlined views that leave every element where it is.
  Id behind_reshapes(Id id) const {
    while (is_inlined(id) && is_view(writer_[id])) {
      const Type& operand = writer_[writer_[id].operands[0]].type;
      const std::optional<Layout> layout = view_layout(writer_[id], Layout::dense(operand.shape));
      if (operand.dtype != writer_[id].type.dtype || operand.size() != writer_[id].type.size() ||
          !layout || !layout->is_dense())
        break;
      id = writer_[id].operands[0];
    }
    return id;
  }

  void find_narrow_operands() {
    const Unit& unit = writer_.unit;
    const double largest_input = whole_number_bound(unit.program, x_).value_or(INT32_MAX);
    const auto [low, high] = std::ranges::minmax(unit.constant(weights_).to_doubles());
    // The kernels' 16-bit operands and signed sums must not overflow.
    const double largest_weight = std::max(-low, high);
    if (std::max(largest_input, largest_weight) > INT16_MAX ||
        largest_input * largest_weight * static_cast<double>(sweep_.depth()) > INT32_MAX)
      return;
    narrow_weights_ = low >= INT8_MIN && high <= INT8_MAX ? DType::i8 : DType::i16;

    const Id widened = behind_reshapes(x_);
    const std::optional<Centred> centred = match_centred(unit.program, widened);
    if (narrow_weights_ != DType::i8 || !centred || !is_inlined(widened)) return;
    const Id source = behind_reshapes(centred->bytes);
    const bool has_one_zero = !centred->zero || (writer_[*centred->zero].is_constant &&
                                                 writer_[*centred->zero].type.size() == 1);
    if (has_one_zero && !is_inlined(source) && !writer_[source].is_constant) {
      bytes_ = Bytes{source, centred->zero ? unit.constant(*centred->zero).to_ints().front() : 0};
    }
  }

  std::string input_element(const Indices& indices) {
    std::string name;
    writer_.expect(Access::window, loops::flatten(indices, sweep_.input), sweep_.input.product(),
                   [&] { name = writer_.printer.element(x_, indices); });
    return name;
  }

  std::string input_bytes(const Indices& indices) {
    const Index position = loops::flatten(indices, sweep_.input);
    std::string pointer;
    writer_.expect(Access::window, position, sweep_.input.product(),
                   [&] { pointer = writer_.address(bytes_->id, position); });
    return pointer;
  }
  DType byte_type() const { return writer_[bytes_->id].type.dtype; }

  int64_t pixels_in_call() const {
    return sweep_.pixels() / (writer_.is_by_rows() ? writer_.step.rows : 1);
  }
  /// From the number of a pixel among those of this call.
  Index pixel_at(const Index& number) const {
    return writer_.row() * pixels_in_call() +
           code_.define("pixel", number, 0, pixels_in_call() - 1);
  }

  /// How many of the `width` from `first` on are below `total`.
  Index count_from(const Index& first, int64_t width, int64_t total) {
    if (total % width == 0 || total < width) return std::min(width, total);
    const std::string count =
        fmt::format("{} < {} ? {} : {}", first.text(), total / width * width, width, total % width);
    return Index::variable(code_.define("count", "int32_t", count), 1, width);
  }

  /// Over `total` filters. A single pixel's blocks are what threads can share.
  void for_each_block(int64_t total, int64_t width,
                      FunctionRef<void(const Index& first, const Index& count)> body) {
    const auto trip = [&](const Index& block) {
      body(block * width, count_from(block * width, width, total));
    };
    if (sweep_.pixels() == 1 && sweep_.groups == 1)
      return writer_.outer_loop("block", ceil_div(total, width), trip);
    code_.loop("block", ceil_div(total, width), trip);
  }

  Index filter_at(const Index& filter) {
    return code_.define("filter", filter, 0, sweep_.filters - 1);
  }

  void finish_block(const Index& pixel, const Index& first, const Index& count,
                    const Index& first_sum = 0) {
    code_.loop("f", count, [&](const Index& f) {
      writer_.printer.bind(product_, fmt::format("sums[{}]", (first_sum + f).text()));
      writer_.finish_element(pixel * sweep_.filters + filter_at(first + f));
    });
  }

  using Gather =
      FunctionRef<void(const std::string& columns, const Index& offset, const Indices& at)>;

  /// Lays the inputs of `tile` pixels out as columns of `depth`, and multiplies them by each block
  /// of `weights`. `gather` copies the channels at one tap.
  void write_tiles(int64_t tile, int64_t depth, DType column_type, const Tensor& weights,
                   const std::string& kernel, Gather gather) {
    const std::string table = writer_.table(weights);
    const int64_t pixels = pixels_in_call();
    writer_.outer_loop("tile", ceil_div(pixels, tile), [&](const Index& number) {
      const std::string columns = writer_.scratch(column_type, tile * depth);
      const Index count = count_from(number * tile, tile, pixels);
      const auto clear = [&](const Index& first, int64_t elements, const std::string& condition) {
        code_.line("{}memset(&{}[{}], 0, {});", condition, columns, first.text(),
                   elements * size_of(column_type));
      };
      if (pixels % tile != 0)
        clear(0, tile * depth, fmt::format("if ({} < {}) ", count.text(), tile));
      code_.loop("p", count, [&](const Index& p) {
        if (depth != sweep_.depth())
          clear((p + 1) * depth - kernels::bytes_in_word, kernels::bytes_in_word, "");
        const auto at_edge = [&] { clear(p * depth, depth, ""); };
        sweep_.for_each_tap(
            code_, pixel_at(number * tile + p), at_edge,
            [&](const Indices& at, const Indices& tap) {
              gather(columns, p * depth + loops::flatten(tap, sweep_.taps) * sweep_.channels(), at);
            });
      });
      for_each_block(sweep_.filters, kernels::block, [&](const Index& first, const Index& filters) {
        code_.line("{} sums[{}];", loops::type_name(dtype_), tile * kernels::block);
        code_.line("{}({}, &{}[{}], {}, sums);", kernel, columns, table, (first * depth).text(),
                   filters.text());
        code_.loop("p", count, [&](const Index& p) {
          finish_block(pixel_at(number * tile + p), first, filters, p * kernels::block);
        });
      });
    });
  }

  void write_float_tiles() {
    const int64_t depth = sweep_.depth();
    const Tensor weights =
        in_blocks(writer_.unit.constant(weights_), depth, round_up(sweep_.filters, kernels::block),
                  kernels::block, DType::f32);
    write_tiles(kernels::float_tile, depth, DType::f32, weights,
                kernels::multiply_floats(writer_.spelling, depth),
                [&](const std::string& columns, const Index& offset, const Indices& at) {
                  code_.loop("c", sweep_.channels(), [&](const Index& c) {
                    code_.line("{}[{}] = {};", columns, (offset + c).text(),
                               input_element(followed_by(at, c)));
                  });
                });
  }

  void write_integer_tiles() {
    const DType narrow = narrow_weights_.value_or(DType::i8);
    const int64_t depth = round_up(sweep_.depth(), kernels::bytes_in_word);
    const Tensor weights =
        in_blocks(writer_.unit.constant(weights_), depth, round_up(sweep_.filters, 2), 1, narrow);
    write_tiles(kernels::integer_tile, depth, DType::i16, weights,
                kernels::multiply_integers(writer_.spelling, narrow, depth),
                [&](const std::string& columns, const Index& offset, const Indices& at) {
                  if (bytes_ && sweep_.channels() % kernels::bytes_in_word == 0) {
                    return code_.line("{}({}, {}, {}, &{}[{}]);",
                                      kernels::widen(writer_.spelling, byte_type()),
                                      input_bytes(followed_by(at, 0)), sweep_.channels(),
                                      bytes_->zero, columns, offset.text());
                  }
                  code_.loop("c", sweep_.channels(), [&](const Index& c) {
                    const std::string place = (offset + c).text();
                    code_.line(
                        "{}[{}] = (int16_t){};", columns,
                        narrow == DType::i8
                            ? fmt::format("{}({})", kernels::column_place(writer_.spelling), place)
                            : place,
                        input_element(followed_by(at, c)));
                  });
                });
  }

  void write_integer_row() {
    const int64_t depth = sweep_.depth();
    const std::string table = writer_.table(in_blocks(writer_.unit.constant(weights_), depth,
                                                      round_up(sweep_.filters, 2), 1, DType::i8));
    const std::string kernel = kernels::multiply_row(writer_.spelling, byte_type(), depth);
    for_each_block(sweep_.filters, kernels::block, [&](const Index& first, const Index& count) {
      code_.line("int32_t sums[{}];", kernels::block);
      code_.line("{}({}, {}, &{}[{}], {}, sums);", kernel, writer_.array(bytes_->id), bytes_->zero,
                 table, (first * depth).text(), count.text());
      finish_block(0, first, count);
    });
  }

  void write_integer_depthwise() {
    const std::string table = writer_.table(writer_.unit.constant(weights_).converted(DType::i8));
    const std::string kernel = kernels::depthwise(writer_.spelling, byte_type());
    writer_.outer_loop("p", pixels_in_call(), [&](const Index& number) {
      const Index pixel = pixel_at(number);
      code_.line("struct tap taps[{}], *end = taps;", sweep_.taps.product());
      sweep_.for_each_tap(code_, pixel, [&](const Indices& at, const Indices& tap) {
        code_.line("end->inputs = {};", input_bytes(followed_by(at, 0)));
        code_.line("end++->weights = &{}[{}];", table,
                   (loops::flatten(tap, sweep_.taps) * sweep_.filters).text());
      });
      for_each_block(sweep_.filters, kernels::block, [&](const Index& first, const Index& count) {
        code_.line("int32_t sums[{}];", kernels::block);
        code_.line("{}(taps, end, {}, {}, {}, sums);", kernel, bytes_->zero, first.text(),
                   count.text());
        finish_block(pixel, first, count);
      });
    });
  }

  std::string weight(const Index& pixel, Indices tap, const Index& channel, const Index& filter) {
    if (sweep_.window.empty() && writer_[weights_].type.shape.size() > 2) {
      tap = loops::unflatten(pixel, sweep_.pixel_shape);
      tap.pop_back();
    }
    return writer_.printer.element(weights_,
                                   followed_by(followed_by(std::move(tap), channel), filter));
  }

  void add_tap(const Index& pixel, const Index& group, const Index& first, const Index& count,
               const Indices& at, const Indices& tap) {
    const int64_t channels = sweep_.channels() / sweep_.groups;
    code_.loop("c", channels, [&](const Index& c) {
      const std::string shared =
          sweep_.is_per_channel() ? "" : input_element(followed_by(at, group * channels + c));
      code_.loop("f", count, [&](const Index& f) {
        const Index filter = filter_at(first + f);
        std::string term = shared.empty() ? input_element(followed_by(at, filter)) : shared;
        if (!sweep_.pools_by)
          term = writer_.spelling.apply(ScalarFn::mul, dtype_,
                                        {{term, weight(pixel, tap, c, filter)}});
        const std::string sum = fmt::format("sums[{}]", f.text());
        code_.line(
            "{} = {};", sum,
            writer_.spelling.apply(sweep_.pools_by.value_or(ScalarFn::add), dtype_, {{sum, term}}));
      });
    });
  }

  /// For any type and any operands. The innermost loop is over filters, where compilers vectorise
  /// it.
  void write_plain_loops() {
    const int64_t groups = sweep_.is_per_channel() ? 1 : sweep_.groups;
    const int64_t filters = sweep_.filters / groups;
    int64_t width = std::min(filters, widest_block);
    for (const int64_t whole :
         {widest_block / 4, widest_block / 2, widest_block * 3 / 4, widest_block}) {
      if (filters > widest_block && filters % whole == 0) width = whole;
    }
    const std::string start =
        writer_.spelling.identity(sweep_.pools_by.value_or(ScalarFn::add), dtype_);
    writer_.outer_loop("p", pixels_in_call(), [&](const Index& number) {
      const Index pixel = pixel_at(number);
      code_.loop("group", groups, [&](const Index& group) {
        for_each_block(filters, width, [&](const Index& within, const Index& count) {
          const Index first = group * filters + within;
          code_.line("{} sums[{}];", loops::type_name(dtype_), width);
          code_.loop("f", width,
                     [&](const Index& f) { code_.line("sums[{}] = {};", f.text(), start); });
          sweep_.for_each_tap(code_, pixel, [&](const Indices& at, const Indices& tap) {
            add_tap(pixel, group, first, count, at, tap);
          });
          finish_block(pixel, first, count);
        });
      });
    });
  }

  StepWriter& writer_;
  loops::Code& code_;
  Id product_;
  Id x_;
  Id weights_;
  DType dtype_;
  Sweep sweep_;
  /// If the input and the weights both fit 16 bits, the type that holds the weights.
  std::optional<DType> narrow_weights_;
  std::optional<Bytes> bytes_;
};

}  // namespace

Step write_product(StepWriter& writer, Id product) {
  return ProductWriter(writer, product).write();
}

}  // namespace foveal::c
