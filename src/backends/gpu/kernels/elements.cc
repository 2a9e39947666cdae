// Kernels with a thread for each element of the result, or for four.
#include <cmath>
#include <numbers>

#include "backends/gpu/kernels/kernels.h"

namespace foveal::gpu {
namespace {

/// Its prime factors, with small ones put together.
std::vector<int64_t> radices_of(int64_t length) {
  constexpr int64_t best_radix = 16;
  std::vector<int64_t> radices{1};
  for (int64_t factor = 2; length > 1; ++factor) {
    if (factor * factor > length) factor = length;
    for (; length % factor == 0; length /= factor) {
      if (radices.back() > 1 && radices.back() * factor > best_radix) radices.push_back(1);
      radices.back() *= factor;
    }
  }
  return radices;
}

/// Each row that is updated has a list of its updates, in no order.
struct UpdateLists {
  Argument heads;
  Argument links;
  Argument rows;  ///< Of each update.
};

UpdateLists link_updates(StepContext& context) {
  const Instruction& scatter = context[context.root];
  const int64_t rows = scatter.type.shape[0];
  const int64_t updates = context[scatter.operands[1]].type.size();
  const UpdateLists lists{context.scratch({DType::i32, {rows}}),
                          context.scratch({DType::i32, {updates}}),
                          context.scratch({DType::i32, {updates}})};
  KernelWriter clear = KernelWriter::for_items(context, rows);
  clear.each_item(rows,
                  [&](const Index& row) { clear.write(clear.output(lists.heads), row, {"-1"}); });
  clear.done("clear lists");

  KernelWriter link = KernelWriter::for_items(context, updates);
  link.each_item(updates, [&](const Index& update) {
    const Index row = link.printer.checked_place(scatter, {update}, rows);
    link.write(link.output(lists.rows), update, {row.text()});
    const std::string head = link.output(lists.heads).at(row);
    link.write(link.output(lists.links), update,
               {fmt::format("EXCHANGE(&{}, {})", head, update.text())});
  });
  link.done("link updates");
  return lists;
}

/// An axis before the last along which a transposed source has neighbours, if blocks of 4 x 4 fit.
std::optional<int> turned_axis(const StepContext& context) {
  const Shape& shape = context[context.root].type.shape;
  if (shape.empty() || shape.back() % 4 != 0) return {};
  for (int axis = 0; axis < shape.size() - 1; ++axis) {
    if (shape[axis] % 4 == 0 && context.runs_along(context.root, axis))
      return context.runs_along(context.root, shape.size() - 1) ? std::nullopt
                                                                : std::optional(axis);
  }
  return {};
}

/// A thread turns a block in its registers, so that both its loads and its stores are vectors, and
/// a warp takes a patch of blocks, so that both fill their sectors.
void write_turned(StepContext& context, int axis) {
  const Shape& shape = context[context.root].type.shape;
  const int last = shape.size() - 1;
  const Shape patch{std::min<int64_t>(shape[axis] / 4, 4), std::min<int64_t>(shape.back() / 4, 8)};
  const Shape patches = shape.with(axis, ceil_div(shape[axis] / 4, patch[0]))
                            .with(last, ceil_div(shape.back() / 4, patch[1]));
  const int64_t items = patches.product() * patch.product();
  KernelWriter writer = KernelWriter::for_items(context, items);
  writer.each_item(items, [&](const Index& item) {
    Indices at = loops::unflatten(item / patch.product(), patches);
    const Indices within = loops::unflatten(item % patch.product(), patch);
    writer.if_below(at[axis] * patch[0] + within[0], shape[axis] / 4, [&](const Index& down) {
      writer.if_below(at[last] * patch[1] + within[1], shape.back() / 4, [&](const Index& across) {
        for (int row = 0; row < 4; ++row) {
          Lanes values;
          at[axis] = down * 4 + row;
          for (int lane = 0; lane < 4; ++lane) {
            at[last] = across * 4 + lane;
            values.push_back(writer.printer.compute(context.root, at));
          }
          writer.write(writer.output(context.value(context.root)), loops::flatten(at, shape) - 3,
                       values);
        }
      });
    });
  });
  writer.done("transpose");
}

}  // namespace

void write_elements(StepContext& context) {
  if (const std::optional<int> axis = turned_axis(context)) return write_turned(context, *axis);
  const Type& type = context[context.root].type;
  const int width = width_for(type.size());
  KernelWriter writer = KernelWriter::for_items(context, type.size() / width);
  writer.each_item(type.size() / width, [&](const Index& item) {
    Lanes values;
    for (int lane = 0; lane < width; ++lane) {
      values.push_back(
          writer.printer.compute(context.root, loops::unflatten(item * width + lane, type.shape)));
    }
    writer.write(writer.output(context.value(context.root)), item * width, values);
  });
  writer.done("elements");
}

void write_part(StepContext& context, Id source, int axis, int64_t begin) {
  const auto& [dtype, whole] = context[context.root].type;
  const Shape& shape = context[source].type.shape;
  const int width = width_for(shape.slice(axis, shape.size()).product());
  // As an argument, the start leaves parts of one shape with one kernel.
  Argument result = context.value(context.root);
  result.offset = begin * row_major_strides(whole)[axis] * size_of(dtype);
  KernelWriter writer = KernelWriter::for_items(context, shape.product() / width);
  writer.each_item(shape.product() / width, [&](const Index& item) {
    Lanes values;
    for (int lane = 0; lane < width; ++lane)
      values.push_back(
          writer.printer.element(source, loops::unflatten(item * width + lane, shape)));
    writer.write(writer.output(result),
                 loops::flatten(loops::unflatten(item * width, shape), whole), values);
  });
  writer.done("concat");
}

// Each element takes its updates in their order, so the result never depends on timing.
void write_scatter(StepContext& context) {
  // Ordering a list takes the square of its length; a longer one is found again by a scan.
  constexpr int longest_list = 32;
  const UpdateLists lists = link_updates(context);
  const Instruction& scatter = context[context.root];
  const auto& [dtype, shape] = scatter.type;
  const int64_t updates = lists.links.type.size();
  KernelWriter writer = KernelWriter::for_items(context, shape.product());
  loops::Code& code = writer.code;
  writer.each_item(shape.product(), [&](const Index& position) {
    Indices at = loops::unflatten(position, shape);
    const std::string total =
        writer.variables(dtype, 1, writer.printer.element(scatter.operands[0], at))[0];
    const std::string head = writer.input(lists.heads).at(at[0]);
    const std::string links = writer.input(lists.links).name;
    code.line("int32_t length = 0;");
    code.line("for (int32_t i = {}; i >= 0 && length <= {}; i = {}[i]) ++length;", head,
              longest_list, links);
    code.block("for (int32_t update = -1; length > 0;)", [&] {
      code.line("int32_t next = {};", updates);
      code.block(fmt::format("if (length <= {})", longest_list), [&] {
        code.line(
            "for (int32_t i = {}; i >= 0; i = {}[i]) next = i > update && i < next ? i : next;",
            head, links);
      });
      code.block("else", [&] {
        code.line("for (next = update + 1; next < {} && {}[next] != {};) ++next;", updates,
                  writer.input(lists.rows).name, at[0].text());
      });
      code.line("if (next == {}) break;", updates);
      code.line("update = next;");
      at[0] = Index::variable("update", 0, updates - 1);
      const std::string value = writer.printer.element(scatter.operands[2], at);
      if (const auto combiner = scatter.as<prim::Scatter>()->combiner) {
        writer.combine(*combiner, dtype, total, value);
      } else {
        code.line("{} = {};", total, value);
      }
    });
    writer.write(writer.output(context.value(context.root)), position, {total});
  });
  writer.done("scatter");
}

bool has_fft_kernels(const Instruction& fft) {
  constexpr int64_t largest_prime = 4096;
  return radices_of(fft.type.shape[fft.type.shape.size() - 2]).back() <= largest_prime;
}

// A pass for each radix, in Stockham's order: [signal, rest, radix, span] from
// [signal, radix, rest, span].
void write_fft(StepContext& context) {
  const Instruction& fft = context[context.root];
  const auto& [dtype, shape] = fft.type;
  const int64_t length = shape[shape.size() - 2];
  const int64_t count = shape.product() / 2;
  const double turn = (fft.as<prim::Fft>()->inverse ? 2 : -2) * std::numbers::pi;
  std::vector<double> roots;
  for (int64_t i = 0; i < length; ++i) {
    const double angle = turn * static_cast<double>(i) / static_cast<double>(length);
    roots.insert(roots.end(), {std::cos(angle), std::sin(angle)});
  }
  const Argument table = context.table(Tensor::of({length, 2}, roots).converted(dtype));
  Argument from = context.value(fft.operands[0]);
  int64_t span = 1;
  for (const int64_t radix : radices_of(length)) {
    const int64_t rest = length / (span * radix);
    const Argument to = rest == 1 ? context.value(context.root) : context.scratch(fft.type);
    KernelWriter writer = KernelWriter::for_items(context, count);
    writer.each_item(count, [&](const Index& position) {
      const Indices at = loops::unflatten(position, {count / length, rest, radix * span});
      const Lanes sum = writer.variables(dtype, 2, "0");
      const Pointer x = writer.input(from), root = writer.input(table);
      writer.code.line("uint32_t power = 0;");
      writer.code.loop("r", radix, [&](const Index& r) {
        const Index source = (at[0] * length + (r * rest + at[1]) * span + at[2] % span) * 2;
        const Index angle = Index::variable("power", 0, length) * (2 * rest);
        writer.code.line("{} += {} * {} - {} * {};", sum[0], x.at(source), root.at(angle),
                         x.at(source + 1), root.at(angle + 1));
        writer.code.line("{} += {} * {} + {} * {};", sum[1], x.at(source), root.at(angle + 1),
                         x.at(source + 1), root.at(angle));
        writer.code.line("power = (power + {}) % {};", at[2].text(), radix * span);
      });
      writer.write(writer.output(to), position * 2, sum);
    });
    writer.done("fft");
    from = to;
    span *= radix;
  }
}

}  // namespace foveal::gpu
