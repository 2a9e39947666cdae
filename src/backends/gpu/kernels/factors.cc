#include "backends/gpu/kernels/factors.h"

#include "backends/gpu/kernels/kernels.h"
#include "ops/arithmetic.h"

namespace foveal::gpu {
namespace {

using Targets = std::span<const std::string>;
using Locate = std::function<Indices(const Index& batch, const Index& outer, const Index& k)>;

Factor::Fetch fetch_elements(Id id, Locate locate) {
  return
      [id, locate = std::move(locate)](KernelWriter& writer, const Index& batch, const Index& outer,
                                       const Index& k, bool along_depth, Targets targets) {
        for (int lane = 0; lane < std::ssize(targets); ++lane) {
          const Indices at =
              along_depth ? locate(batch, outer, k + lane) : locate(batch, outer + lane, k);
          writer.code.line("{} = {};", targets[lane], writer.printer.element(id, at));
        }
      };
}

Indices followed_by(Indices indices, const Index& last) {
  indices.push_back(last);
  return indices;
}

Shape without_last(const Shape& shape) { return shape.slice(0, shape.size() - 1); }

/// Always along the depth, within the channels of one tap.
Factor::Fetch fetch_windows(const StepContext& context) {
  const Instruction& conv = context[context.core];
  const Shape& input = context[conv.operands[0]].type.shape;
  const Shape& weights = context[conv.operands[1]].type.shape;
  return [&](KernelWriter& writer, const Index& group, const Index& row, const Index& k,
             bool /*along_depth*/, Targets targets) {
    Indices taps = loops::unflatten(k, without_last(weights));
    const Index channel = group * weights[weights.size() - 2] + taps.back();
    taps.pop_back();
    under_taps(
        writer, conv.as<prim::Conv>()->window, input,
        loops::unflatten(row, without_last(conv.type.shape)), taps, [&](const Indices& pixel) {
          for (int lane = 0; lane < std::ssize(targets); ++lane) {
            writer.code.line(
                "{} = {};", targets[lane],
                writer.printer.element(conv.operands[0], followed_by(pixel, channel + lane)));
          }
        });
  };
}

}  // namespace

Factors::Factors(StepContext& context) {
  const Instruction& product = context[context.core];
  const Id a = product.operands[0], b = product.operands[1];
  const Shape a_outer = without_last(context[a].type.shape);
  const Shape b_outer = without_last(context[b].type.shape);
  const Shape& result = product.type.shape;
  const bool b_runs_deep =
      context.runs_along(b, b_outer.size() - 1) && !context.runs_along(b, b_outer.size());
  const auto* conv = product.as<prim::Conv>();
  is_grouped = conv != nullptr;
  if (is_grouped) {
    size = {conv->groups, result.product() / result.back(), result.back() / conv->groups,
            b_outer.product()};
    left = {size.rows, size.depth, b_outer.back(), true, fetch_windows(context)};
    right = {size.columns, size.depth, size.depth, b_runs_deep,
             fetch_elements(b, [b_outer, columns = size.columns](
                                   const Index& group, const Index& column, const Index& k) {
               return followed_by(loops::unflatten(k, b_outer), group * columns + column);
             })};
    return;
  }
  const int64_t batches = without_last(b_outer).product();
  size = {batches, a_outer.product() / batches, result.back(), b_outer.back()};
  const bool a_runs_deep =
      context.runs_along(a, a_outer.size()) || !context.runs_along(a, a_outer.size() - 1);
  left = {size.rows, size.depth, size.depth, a_runs_deep,
          fetch_elements(
              a, [a_outer, rows = size.rows](const Index& batch, const Index& row, const Index& k) {
                return followed_by(loops::unflatten(batch * rows + row, a_outer), k);
              })};
  right = {size.columns, size.depth, size.depth, b_runs_deep,
           fetch_elements(b, [b_outer](const Index& batch, const Index& column, const Index& k) {
             return followed_by(followed_by(loops::unflatten(batch, without_last(b_outer)), k),
                                column);
           })};
}

Argument Factors::pack_right(StepContext& context) {
  const Id weights = context[context.core].operands[1];
  const int64_t columns = size.batches * size.columns;
  const int64_t words = round_up(size.depth, 8) / 2;
  const auto by_column = [&](Value w) {
    const int64_t matrices = is_grouped ? 1 : size.batches;
    return reshape(transpose(reshape(w, {matrices, size.depth, columns / matrices}), {0, 2, 1}),
                   {columns, size.depth});
  };
  const auto scales = [&](Value w) {
    const Value largest = reduce(ScalarFn::max, ops::abs(by_column(w)), {1});
    return ops::minimum(ops::maximum(largest, 1e-30), 1e38);
  };
  Argument packed = context.table(weights, [&](Value w) {
    return cast(pad(pointwise(ScalarFn::div, by_column(w), scales(w)), scalar_like(w, 0), {0, 0},
                    {0, 2 * words - size.depth}),
                DType::f16);
  });
  packed.type = {DType::u32, {columns, words}};
  right = {size.columns,
           words,
           words,
           true,
           [packed, words, width = size.columns](KernelWriter& writer, const Index& batch,
                                                 const Index& column, const Index& word,
                                                 bool /*along_depth*/, Targets targets) {
             const Index first = (batch * width + column) * words + word;
             for (int lane = 0; lane < std::ssize(targets); ++lane)
               writer.code.line("{} = {};", targets[lane],
                                writer.read(writer.input(packed), first + lane));
           },
           true};
  return context.table(weights, scales);
}

}  // namespace foveal::gpu
