// Matrix products and convolutions in tiles. While a group multiplies one pair of tiles in shared
// memory, the next is on its way into registers, so each step takes one barrier.
#include "backends/gpu/kernels/factors.h"
#include "backends/gpu/kernels/kernels.h"

namespace foveal::gpu {
namespace {

constexpr int warp_size = 32;
/// For tensor cores, a row of a tile is 32 halves. Each lane reads a quarter of it at once: the
/// order of the terms is free, as long as both operands have the same.
constexpr int row_words = 16;

/// Moves one operand's tiles from global to shared memory, four elements at a time.
class Stager {
 public:
  Stager(KernelWriter& writer, const Factor& factor, const Tiling& tiling, int extent, DType dtype)
      : writer_(writer),
        factor_(factor),
        tiling_(tiling),
        extent_(extent),
        depth_(factor.is_packed ? row_words : tiling.tile.depth),
        along_depth_(factor.runs_deep || tiling.uses_tensor_cores),
        size_(tiling.uses_tensor_cores ? extent * row_words : depth_ * (extent + tile_padding)),
        tiles_(writer.shared(tiling.uses_tensor_cores ? DType::u32 : dtype,
                             size_ * std::min<int64_t>(tiling.steps, 2))),
        staged_(writer.code.fresh("staged")) {
    writer.code.line("{} {}[{}][4];", loops::type_name(factor.is_packed ? DType::u32 : dtype),
                     staged_, turns());
  }

  void fetch(const Index& batch, const Index& tile, const Index& step) const {
    each_quad([&](const Index& outer, const Index& k, const Lanes& staged) {
      writer_.code.line("{} = 0;", fmt::join(staged, " = "));
      const auto targets = [&](int lane, int count) {
        return std::span(staged).subspan(lane, count);
      };
      const Index row = tile * extent_ + outer, term = step * depth_ + k;
      if (along_depth_) {
        writer_.if_below(row, factor_.outer, [&](const Index& inside) {
          writer_.in_quad(term / 4, factor_.depth, factor_.period,
                          [&](int lane, const Index& at, int count) {
                            factor_.fetch(writer_, batch, inside, at, true, targets(lane, count));
                          });
        });
      } else {
        writer_.if_below(term, factor_.depth, [&](const Index& inside) {
          writer_.in_quad(row / 4, factor_.outer, factor_.outer,
                          [&](int lane, const Index& at, int count) {
                            factor_.fetch(writer_, batch, at, inside, false, targets(lane, count));
                          });
        });
      }
    });
  }

  void stash(const Index& step) const {
    each_quad([&](const Index& outer, const Index& k, const Lanes& staged) {
      if (factor_.is_packed || !along_depth_) {
        writer_.write(tiles_, place(step, outer, k), staged);
      } else if (tiling_.uses_tensor_cores) {
        writer_.write(tiles_, place(step, outer, k / 2),
                      {fmt::format("two_halves({}, {})", staged[0], staged[1]),
                       fmt::format("two_halves({}, {})", staged[2], staged[3])});
      } else {
        for (int lane = 0; lane < 4; ++lane)
          writer_.write(tiles_, place(step, outer, k + lane), {staged[lane]});
      }
    });
  }

  /// Four words along the depth for tensor cores, or else four elements along the outer axis.
  Lanes read(const Index& step, const Index& outer, const Index& k) const {
    return writer_.read_four(tiles_, place(step, outer, k));
  }

 private:
  int64_t quads() const { return extent_ * depth_ / 4; }
  int64_t turns() const { return ceil_div(quads(), tiling_.tile.threads()); }

  Index place(const Index& step, const Index& outer, const Index& k) const {
    return step % 2 * size_ + (tiling_.uses_tensor_cores ? outer * row_words + k
                                                         : k * (extent_ + tile_padding) + outer);
  }

  /// Neighbouring threads take neighbours in global memory.
  void each_quad(FunctionRef<void(const Index& outer, const Index& k, const Lanes&)> body) const {
    writer_.unrolled(turns(), [&](const Index& turn) {
      Lanes staged;
      for (int lane = 0; lane < 4; ++lane)
        staged.push_back(fmt::format("{}[{}][{}]", staged_, turn.text(), lane));
      writer_.if_below(
          turn * tiling_.tile.threads() + writer_.thread, quads(), [&](const Index& quad) {
            if (!along_depth_) return body(quad % (extent_ / 4) * 4, quad / (extent_ / 4), staged);
            const int64_t side_by_side = factor_.runs_deep ? 1 : 8;
            const Indices at =
                loops::unflatten(quad, {extent_ / side_by_side, depth_ / 4, side_by_side});
            body(at[0] * side_by_side + at[2], at[1] * 4, staged);
          });
    });
  }

  KernelWriter& writer_;
  const Factor& factor_;
  const Tiling& tiling_;
  int extent_;
  int depth_;
  bool along_depth_;
  int64_t size_;
  Pointer tiles_;
  std::string staged_;
};

class ProductKernel {
 public:
  ProductKernel(StepContext& context, const Factors& factors, const Tiling& tiling)
      : factors_(factors),
        size_(factors.size),
        tiling_(tiling),
        tile_(tiling.tile),
        dtype_(context[context.core].type.dtype),
        grid_{tiling.parts, size_.batches, ceil_div(size_.rows, tile_.rows),
              ceil_div(size_.columns, tile_.columns)},
        writer_(context, grid_.product(), tile_.threads()),
        code_(writer_.code),
        left_(writer_, factors.left, tiling, tile_.rows, dtype_),
        right_(writer_, factors.right, tiling, tile_.columns, dtype_) {
    const Indices at = loops::unflatten(writer_.group, grid_);
    part_ = named(at[0]);
    batch_ = named(at[1]);
    row_tile_ = named(at[2]);
    column_tile_ = named(at[3]);
  }

  /// The sums are multiplied by `scales`, and go to `partial` rather than through the epilogue.
  void write(const std::optional<Argument>& scales, const std::optional<Argument>& partial) {
    if (tiling_.uses_tensor_cores) code_.line("TENSOR_STATE({});", tile_.threads());
    code_.line("{} sums[{}][{}];", loops::type_name(dtype_), tile_.thread_rows,
               tile_.thread_columns);
    each_sum([&](const Index& i, const Index& j) { code_.line("{} = 0;", sum(i, j)); });
    const auto fetch = [&](const Index& step) {
      left_.fetch(batch_, row_tile_, part_ * tiling_.steps + step);
      right_.fetch(batch_, column_tile_, part_ * tiling_.steps + step);
    };
    fetch(0);
    if (tiling_.steps > 1) code_.line("#pragma unroll 1");
    code_.loop("step", tiling_.steps, [&](const Index& step) {
      left_.stash(step);
      right_.stash(step);
      writer_.barrier();
      writer_.if_below(step + 1, tiling_.steps, fetch);
      tiling_.uses_tensor_cores ? multiply_on_tensor_cores(step) : multiply(step);
    });
    if (tiling_.uses_tensor_cores) repair_overflows();
    store(scales, partial);
    writer_.done(fmt::format("{}{} {}x{}", tiling_.uses_tensor_cores ? "float16 " : "",
                             factors_.is_grouped ? "conv" : "matmul", tile_.rows, tile_.columns),
                 size_.batches * size_.rows * size_.columns * size_.depth);
  }

 private:
  Index named(const Index& index) { return code_.define("at", index, index.low(), index.high()); }
  static std::string sum(const Index& i, const Index& j) {
    return fmt::format("sums[{}][{}]", i.text(), j.text());
  }
  void each_sum(FunctionRef<void(const Index&, const Index&)> body) {
    writer_.unrolled(tile_.thread_rows, [&](const Index& i) {
      writer_.unrolled(tile_.thread_columns, [&](const Index& j) { body(i, j); });
    });
  }

  // Where in the tile a thread's row i lies, and which quad of columns its quad q is. Threads
  // interleave, so that they read shared memory without conflicts and store whole sectors.
  Index lane() const { return writer_.thread % warp_size; }
  int64_t warps_across() const { return tile_.columns / (4 * tile_.thread_columns); }
  int64_t threads_across() const { return tile_.columns / tile_.thread_columns; }
  Index warp_quad(const Index& q) const {
    return writer_.thread / warp_size % warps_across() * tile_.thread_columns + q * 4;
  }
  Index row_of(const Index& i) const {
    if (tiling_.uses_tensor_cores)
      return (writer_.thread / warp_size / warps_across() * tile_.thread_rows + i) * 8 + lane() / 4;
    return (i / 4 * (tile_.rows / tile_.thread_rows) + writer_.thread / threads_across()) * 4 +
           i % 4;
  }
  Index quad_of(const Index& q) const {
    if (tiling_.uses_tensor_cores) return warp_quad(q) + lane() % 4;
    return q * threads_across() + writer_.thread % threads_across();
  }

  void add_product(const std::string& total, const std::string& a, const std::string& b) {
    writer_.combine(ScalarFn::add, dtype_, total,
                    writer_.context.spelling.apply(ScalarFn::mul, dtype_, {{a, b}}));
  }

  void multiply(const Index& step) {
    writer_.unrolled(tile_.depth, [&](const Index& k) {
      const std::string type = loops::type_name(dtype_);
      Lanes a, b;
      for (int i = 0; i < tile_.thread_rows; i += 4)
        std::ranges::copy(left_.read(step, row_of(i), k), std::back_inserter(a));
      for (int q = 0; q < tile_.thread_columns / 4; ++q)
        std::ranges::copy(right_.read(step, quad_of(q) * 4, k), std::back_inserter(b));
      code_.line("const {} a[] = {{{}}};", type, fmt::join(a, ", "));
      code_.line("const {} b[] = {{{}}};", type, fmt::join(b, ", "));
      each_sum([&](const Index& i, const Index& j) {
        add_product(sum(i, j), fmt::format("a[{}]", i.text()), fmt::format("b[{}]", j.text()));
      });
    });
  }

  // Two instructions side by side take alternate pairs of 16 columns, which leaves each lane with
  // the sums of four neighbours.
  void multiply_on_tensor_cores(const Index& step) {
    const Index word = lane() % 4 * 4, fragment_row = lane() / 4;
    code_.line("uint32_t a[{}][4], b[{}][4];", tile_.thread_rows, tile_.thread_columns / 2);
    const auto keep = [&](std::string_view array, const Index& index, const Lanes& words) {
      for (int w = 0; w < 4; ++w) code_.line("{}[{}][{}] = {};", array, index.text(), w, words[w]);
    };
    writer_.unrolled(tile_.thread_rows,
                     [&](const Index& i) { keep("a", i, left_.read(step, row_of(i), word)); });
    writer_.unrolled(tile_.thread_columns / 2, [&](const Index& j) {
      const Index column = (warp_quad(j / 2) + fragment_row / 2) * 4 + j % 2 * 2 + fragment_row % 2;
      keep("b", j, right_.read(step, column, word));
    });
    const Shape products{2, tile_.thread_rows / 2, tile_.thread_columns / 2};
    writer_.unrolled(products.product(), [&](const Index& product) {
      const Indices at = loops::unflatten(product, products);
      const Index w = at[0] * 2, i = at[1] * 2, j = at[2] * 2;
      code_.line(
          "TENSOR_MULTIPLY({0}, {1}, {2}, {3}, a[{4}][{6}], a[{4} + 1][{6}], a[{4}][{6} + 1], "
          "a[{4} + 1][{6} + 1], b[{5}][{6}], b[{5}][{6} + 1]);",
          sum(i, j), sum(i, j + 1), sum(i + 1, j), sum(i + 1, j + 1), i.text(), at[2].text(),
          w.text());
    });
  }

  /// An operand beyond 65504 becomes infinite in float16, and so do its sums, or NaN. A thread that
  /// has any such sum computes its own again in float32.
  void repair_overflows() {
    code_.line("float check = 0;");
    each_sum([&](const Index& i, const Index& j) { code_.line("check += {} * 0;", sum(i, j)); });
    code_.block("if (check != 0)", [&] {
      code_.line("#pragma unroll 1");
      code_.loop("own", tile_.thread_rows * tile_.thread_columns, [&](const Index& own) {
        const Index j = own % tile_.thread_columns;
        code_.line("float total = 0;");
        writer_.if_below(row_tile_ * tile_.rows + row_of(own / tile_.thread_columns), size_.rows,
                         [&](const Index& row) {
                           writer_.if_below(
                               column_tile_ * tile_.columns + quad_of(j / 4) * 4 + j % 4,
                               size_.columns,
                               [&](const Index& column) { sum_plainly(row, column); });
                         });
        // An index that varied would take the sums out of the registers.
        each_sum([&](const Index& i, const Index& other) {
          code_.line("if ({} == {}) {} = total;", (i * tile_.thread_columns + other).text(),
                     own.text(), sum(i, other));
        });
      });
    });
  }

  void sum_plainly(const Index& row, const Index& column) {
    const int64_t terms = tiling_.steps * tile_.depth;
    code_.line("#pragma unroll 1");
    code_.loop("k", terms, [&](const Index& term) {
      writer_.if_below(part_ * terms + term, size_.depth, [&](const Index& k) {
        const bool is_packed = factors_.right.is_packed;
        const Lanes a = writer_.variables(dtype_, 1, "0");
        const Lanes b = writer_.variables(is_packed ? DType::u32 : dtype_, 1, "0");
        factors_.left.fetch(writer_, batch_, row, k, true, a);
        factors_.right.fetch(writer_, batch_, column, is_packed ? k / 2 : k, true, b);
        add_product(
            "total", a[0],
            is_packed ? fmt::format("f32_from_f16({} >> {})", b[0], (k % 2 * 16).operand()) : b[0]);
      });
    });
  }

  void store(const std::optional<Argument>& scales, const std::optional<Argument>& partial) {
    const auto store_quad = [&](const Index& i, const Index& q, const Index& row) {
      const Index quad = column_tile_ * (tile_.columns / 4) + quad_of(q);
      writer_.in_quad(
          quad, size_.columns, size_.columns, [&](int first, const Index& column, int count) {
            Lanes sums;
            for (int lane = 0; lane < count; ++lane) {
              sums.push_back(sum(i, q * 4 + first + lane));
              if (scales)
                sums.back() += " * " + writer_.read(writer_.input(*scales),
                                                    batch_ * size_.columns + column + lane);
            }
            const Index position = factors_.position(batch_, row, column);
            if (!partial) return writer_.finish(position, sums);
            writer_.write(writer_.output(*partial), part_ * partial->type.shape[1] + position,
                          sums);
          });
    };
    writer_.unrolled(tile_.thread_rows, [&](const Index& i) {
      writer_.if_below(row_tile_ * tile_.rows + row_of(i), size_.rows, [&](const Index& row) {
        writer_.unrolled(tile_.thread_columns / 4, [&](const Index& q) { store_quad(i, q, row); });
      });
    });
  }

  const Factors& factors_;
  const ProductSize& size_;
  const Tiling& tiling_;
  const Tile& tile_;
  DType dtype_;
  Shape grid_;
  KernelWriter writer_;
  loops::Code& code_;
  Stager left_;
  Stager right_;
  Index part_, batch_, row_tile_, column_tile_;
};

/// Adds the parts in their order, so the result never depends on timing.
void add_parts(StepContext& context, const Argument& partial) {
  const int64_t size = partial.type.shape[1];
  const int width = width_for(size);
  KernelWriter writer = KernelWriter::for_items(context, size / width);
  writer.each_item(size / width, [&](const Index& item) {
    const Lanes sums = writer.variables(partial.type.dtype, width, "0");
    writer.code.line("#pragma unroll 8");
    writer.code.loop("part", partial.type.shape[0], [&](const Index& part) {
      for (int lane = 0; lane < width; ++lane) {
        writer.combine(ScalarFn::add, partial.type.dtype, sums[lane],
                       writer.read(writer.input(partial), part * size + item * width + lane));
      }
    });
    writer.finish(item * width, sums);
  });
  writer.done("add parts");
}

}  // namespace

void write_product(StepContext& context) {
  const Instruction& product = context[context.core];
  Factors factors(context);
  const Tiling tiling = choose_tiling(context.target, factors.size, product.type.dtype);
  std::optional<Argument> scales, partial;
  if (tiling.uses_tensor_cores && context[product.operands[1]].is_constant)
    scales = factors.pack_right(context);
  if (tiling.parts > 1)
    partial = context.scratch({product.type.dtype, {tiling.parts, product.type.size()}});
  ProductKernel(context, factors, tiling).write(scales, partial);
  if (partial) add_parts(context, *partial);
}

}  // namespace foveal::gpu
