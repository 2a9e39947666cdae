// Kernels in which a team of threads shares each line: the elements along some axes of an array.
#include <algorithm>
#include <bit>

#include "backends/gpu/kernels/kernels.h"
#include "ops/composites.h"
#include "ops/normalization.h"

namespace foveal::gpu {
namespace {

using Combiner = FunctionRef<std::string(const std::string&, const std::string&)>;

/// Of a line, in one thread.
constexpr int64_t most_held = 32;
/// So many threads that read neighbours fill a sector of memory.
constexpr int64_t coalesced = 8;

int64_t power_of_two_above(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

struct Lines {
  Lines(const Shape& shape, const Dims& axes)
      : kept(shape), axes(axes), extents(shape.permuted(axes)) {
    for (const int64_t axis : axes) kept[axis] = 1;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) continue;
      is_contiguous = axes.contains(axis);
      innermost = shape[axis];
    }
  }

  int64_t count() const { return kept.product(); }
  int64_t length() const { return extents.product(); }
  Indices at(const Index& line, const Index& along) const {
    Indices indices = loops::unflatten(line, kept);
    for (int i = 0; const Index& index : loops::unflatten(along, extents))
      indices[axes[i++]] = index;
    return indices;
  }

  Shape kept;
  Dims axes;
  Shape extents;
  /// Whether neighbours in memory belong to one line, rather than to neighbouring lines.
  bool is_contiguous = true;
  int64_t innermost = 1;
};

/// How the threads of a group divide among lines.
struct Teams {
  /// For `lines` of `items` each, with a team of at least `least` if a group has room.
  Teams(const Target& target, bool is_contiguous, int64_t lines, int64_t items, int64_t least = 1)
      : is_contiguous(is_contiguous), lines(lines) {
    const int64_t most =
        target.threads / (is_contiguous ? 1 : std::min(coalesced, power_of_two_above(lines)));
    const int64_t wanted =
        std::max(is_contiguous ? 2 * coalesced : 1, target.busy_threads() / lines);
    size = std::min(most, power_of_two_above(std::max(least, std::min(wanted, items / 2))));
    // Few lines go in small groups, which spread over more units.
    const int64_t threads = lines * size < target.busy_threads() / 4 ? 64 : target.threads;
    per_group = std::max(threads / size, target.threads / most);
  }

  int64_t groups() const { return ceil_div(lines, per_group); }
  int threads() const { return static_cast<int>(size * per_group); }

  bool is_contiguous;
  int64_t lines;
  int64_t size;
  int64_t per_group;
};

/// One thread's place in its team. All of a group must reach each barrier, so teams beyond the
/// last line work on that one too, and store nothing.
class Member {
 public:
  Member(KernelWriter& writer, const Teams& teams, const Index& group)
      : writer_(writer),
        teams_(teams),
        rank_(teams.is_contiguous ? writer.thread % teams.size : writer.thread / teams.per_group),
        team_(teams.is_contiguous ? writer.thread / teams.size : writer.thread % teams.per_group),
        given_(group * teams.per_group + team_),
        line_(given_) {
    if (given_.high() < teams.lines) return;
    const std::string last = fmt::format("{0} < {1} ? {0} : {1}", given_.text(), teams.lines - 1);
    line_ = Index::variable(writer.code.define("line", "int32_t", last), 0, teams.lines - 1);
  }

  const Index& rank() const { return rank_; }
  const Index& line() const { return line_; }

  void if_on_a_line(FunctionRef<void()> body) const {
    writer_.if_below(given_, teams_.lines, [&](const Index& /*line*/) { body(); });
  }
  void if_first(FunctionRef<void()> body) const {
    writer_.if_below(rank_, 1, [&](const Index& /*rank*/) { if_on_a_line(body); });
  }
  /// The thread's share of `items`, which lie a team apart.
  void each_own(int64_t items, FunctionRef<void(const Index&)> body) const {
    writer_.code.loop("r", ceil_div(items, teams_.size), [&](const Index& turn) {
      writer_.if_below(turn * teams_.size + rank_, items, body);
    });
  }

  /// Shows each thread's value to its team. Gives where to find that of each rank.
  auto publish(DType dtype, const std::string& value) const {
    const auto place = [*this, array = writer_.shared(dtype, teams_.threads())](const Index& rank) {
      return array.at(teams_.is_contiguous ? team_ * teams_.size + rank
                                           : rank * teams_.per_group + team_);
    };
    writer_.code.line("{} = {};", place(rank_), value);
    writer_.barrier();
    return place;
  }

  /// Combines a variable over the team, in an order that is fixed, and leaves the total in all.
  void share(DType dtype, const std::string& variable, Combiner combiner) const {
    constexpr int64_t leaders = 16;
    if (teams_.size == 1) return;
    const auto place = publish(dtype, variable);
    const auto fold = [&](const Index& first, int64_t count, int64_t step) {
      writer_.code.line("{} = {};", variable, place(first));
      writer_.unrolled(count - 1, [&](const Index& i) {
        writer_.code.line("{} = {};", variable, combiner(variable, place(first + (i + 1) * step)));
      });
    };
    if (teams_.size > leaders) {
      writer_.if_below(rank_, leaders, [&](const Index& leader) {
        fold(leader, teams_.size / leaders, leaders);
        writer_.code.line("{} = {};", place(leader), variable);
      });
      writer_.barrier();
    }
    fold(0, std::min(teams_.size, leaders), 1);
  }
  void share(DType dtype, const std::string& variable, ScalarFn fn) const {
    share(dtype, variable, [&](const std::string& a, const std::string& b) {
      return writer_.context.spelling.apply(fn, dtype, {{a, b}});
    });
  }

 private:
  KernelWriter& writer_;
  const Teams& teams_;
  Index rank_;
  Index team_;
  Index given_;
  Index line_;
};

using Term = FunctionRef<std::string(KernelWriter&, const Indices&)>;

/// With `may_split`, few long lines are cut into parts, whose totals a second pass combines.
void reduce_lines(StepContext& context, const Lines& lines, Term term, bool may_split) {
  constexpr int64_t least_turns = 16;
  const Instruction& reduce = context[context.core];
  const ScalarFn fn = reduce.as<prim::Reduce>()->fn;
  const DType dtype = reduce.type.dtype;
  // A thread takes four neighbours, along its line or across four lines.
  const int along = lines.is_contiguous ? width_for(lines.innermost) : 1;
  const int across = lines.is_contiguous ? 1 : width_for(lines.innermost);
  const int64_t items = lines.length() / along;
  const Teams teams(context.target, lines.is_contiguous, lines.count() / across, items);
  int64_t parts = std::min(context.target.busy_threads() / (teams.lines * teams.size),
                           items / (teams.size * least_turns));
  if (!may_split || parts < 4) parts = 1;
  const int64_t part_items = round_up(ceil_div(items, parts), teams.size);
  const Argument partial =
      parts > 1 ? context.scratch({dtype, {parts, lines.count()}}) : Argument{};

  KernelWriter writer(context, parts * teams.groups(), teams.threads());
  const Index part = writer.group / teams.groups();
  const Member member(writer, teams, writer.group % teams.groups());
  const Lanes totals = writer.variables(dtype, across, context.spelling.identity(fn, dtype));
  member.each_own(part_items, [&](const Index& own) {
    writer.if_below(part * part_items + own, items, [&](const Index& item) {
      for (int lane = 0; lane < along * across; ++lane) {
        const Indices at =
            lines.at(member.line() * across + lane % across, item * along + lane % along);
        writer.combine(fn, dtype, totals[lane % across], term(writer, at));
      }
    });
  });
  for (const std::string& total : totals) member.share(dtype, total, fn);
  member.if_first([&] {
    if (parts == 1) return writer.finish(member.line() * across, totals);
    writer.write(writer.output(partial), part * lines.count() + member.line() * across, totals);
  });
  writer.done("reduce");
  if (parts == 1) return;
  const Shape& shape = partial.type.shape;
  const auto partial_total = [&](KernelWriter& second, const Indices& at) {
    return second.read(second.input(partial), loops::flatten(at, shape));
  };
  reduce_lines(context, Lines(shape, {0}), partial_total, false);
}

/// Whether element a, at place i, goes before element b, at place j.
std::string ahead_function(StepContext& context, DType dtype, bool largest) {
  const std::string name =
      fmt::format("is_{}_{}", largest ? "larger" : "smaller", loops::type_tag(dtype));
  return context.spelling.definitions().add(
      name, fmt::format("{0} int {1}({2} a, int32_t i, {2} b, int32_t j) {{\n"
                        "  if (a > b || (a != a && b == b)) return {3:d};\n"
                        "  return b > a || (b != b && a == a) ? {4:d} : i < j;\n}}\n",
                        context.spelling.dialect().helper, name, loops::type_name(dtype), largest,
                        !largest));
}

/// Up to so many of the best are found one by one; more, by counting the betters of each element.
constexpr int64_t most_rounds = 64;

}  // namespace

void write_reduction(StepContext& context) {
  const Instruction& reduce = context[context.core];
  const Id x = reduce.operands[0];
  const auto term = [&](KernelWriter& writer, const Indices& at) {
    return writer.printer.element(x, at);
  };
  reduce_lines(context, Lines(context[x].type.shape, reduce.as<prim::Reduce>()->axes), term, true);
}

std::optional<Dims> normalized_axes(const Instruction& instruction) {
  if (const auto* softmax = instruction.as_composite<ops::Softmax>()) return Dims{softmax->axis};
  if (const auto* softmax = instruction.as_composite<ops::LogSoftmax>()) return Dims{softmax->axis};
  if (const auto* normalize = instruction.as_composite<ops::Normalize>()) return normalize->axes;
  return {};
}

bool fits_in_registers(const Target& target, const Shape& shape, const Dims& axes) {
  const Lines lines(shape, axes);
  return lines.length() <= most_held * target.threads / (lines.is_contiguous ? 1 : coalesced);
}

// A team reads its line once, and holds it in registers.
void write_normalization(StepContext& context) {
  const Instruction& call = context[context.core];
  const auto& [dtype, shape] = call.type;
  const Lines lines(shape, *normalized_axes(call));
  const int width = lines.is_contiguous ? width_for(lines.innermost) : 1;
  const int64_t items = lines.length() / width;
  const Teams teams(context.target, lines.is_contiguous, lines.count(), items,
                    ceil_div(lines.length(), most_held / 2));
  const int64_t turns = ceil_div(items, teams.size);
  KernelWriter writer(context, teams.groups(), teams.threads());
  loops::Code& code = writer.code;
  const Member member(writer, teams, writer.group);
  const std::string type = loops::type_name(dtype);
  const auto apply = [&](ScalarFn fn, const std::string& x) {
    return context.spelling.apply(fn, dtype, {{x}});
  };
  const auto number = [&](double x) { return context.spelling.literal(Tensor::scalar(x, dtype)); };

  code.line("{} held[{}][{}];", type, turns, width);
  const auto each_item = [&](FunctionRef<void(const Index&, const Lanes&)> body) {
    writer.unrolled(turns, [&](const Index& turn) {
      Lanes held;
      for (int lane = 0; lane < width; ++lane)
        held.push_back(fmt::format("held[{}][{}]", turn.text(), lane));
      writer.if_below(turn * teams.size + member.rank(), items,
                      [&](const Index& item) { body(item * width, held); });
    });
  };
  const auto total = [&](ScalarFn fn, FunctionRef<std::string(const std::string&)> term) {
    std::string sum = writer.variables(dtype, 1, context.spelling.identity(fn, dtype))[0];
    each_item([&](const Index& /*along*/, const Lanes& held) {
      for (const std::string& x : held) writer.combine(fn, dtype, sum, term(x));
    });
    member.share(dtype, sum, fn);
    return sum;
  };
  each_item([&](const Index& along, const Lanes& held) {
    for (int lane = 0; lane < width; ++lane) {
      code.line("{} = {};", held[lane],
                writer.printer.element(call.operands[0], lines.at(member.line(), along + lane)));
    }
  });

  std::string ending;  // What follows a held element in the result.
  if (const auto* normalize = call.as_composite<ops::Normalize>()) {
    const std::string count = number(static_cast<double>(lines.length()));
    std::string mean = "0";
    if (normalize->centre)
      mean = code.define("mean", type, total(ScalarFn::add, std::identity()) + " / " + count);
    const std::string squares = total(ScalarFn::add, [&](const std::string& x) {
      code.line("{} -= {};", x, mean);
      return fmt::format("{0} * {0}", x);
    });
    const std::string variance =
        fmt::format("{} / {} + {}", squares, count, number(normalize->epsilon));
    ending = " * " + code.define("scale", type, "1 / " + apply(ScalarFn::sqrt, variance));
  } else if (call.as_composite<ops::LogSoftmax>() != nullptr) {
    // The largest term, which is 1, is kept apart, or it would swallow the small ones.
    const std::string largest = total(ScalarFn::max, std::identity());
    const std::string peaks = total(ScalarFn::add, [&](const std::string& x) {
      code.line("{} -= {};", x, largest);
      return fmt::format("({} == 0)", x);
    });
    const std::string rest = total(ScalarFn::add, [&](const std::string& x) {
      return fmt::format("({} == 0 ? 0 : {})", x, apply(ScalarFn::exp, x));
    });
    ending = " - " + code.define("shift", type,
                                 apply(ScalarFn::log1p, fmt::format("{} - 1 + {}", peaks, rest)));
  } else {
    const std::string largest = total(ScalarFn::max, std::identity());
    const std::string sum = total(ScalarFn::add, [&](const std::string& x) {
      code.line("{} = {};", x, apply(ScalarFn::exp, x + " - " + largest));
      return x;
    });
    ending = " * " + code.define("scale", type, "1 / " + sum);
  }
  member.if_on_a_line([&] {
    each_item([&](const Index& along, Lanes held) {
      for (std::string& x : held) x += ending;
      writer.finish(loops::flatten(lines.at(member.line(), along), shape), held);
    });
  });
  writer.done(std::string(call.name()));
}

// Each thread totals a stretch of the line, and then goes over it again from the total before it.
void write_cumulative(StepContext& context) {
  constexpr int64_t shortest_stretch = 16;
  const Instruction& instruction = context[context.root];
  const auto [fn, axis] = *instruction.as<prim::Cumulative>();
  const auto& [dtype, shape] = instruction.type;
  const Lines lines(shape, {axis});
  const Teams teams(context.target, lines.is_contiguous, lines.count(),
                    lines.length() / shortest_stretch);
  const int64_t stretch = ceil_div(lines.length(), teams.size);
  KernelWriter writer(context, teams.groups(), teams.threads());
  const Member member(writer, teams, writer.group);
  const std::string identity = context.spelling.identity(fn, dtype);
  const std::string total = writer.variables(dtype, 1, identity)[0];
  const auto sweep = [&](bool stores) {
    writer.code.loop("r", stretch, [&](const Index& within) {
      writer.if_below(member.rank() * stretch + within, lines.length(), [&](const Index& along) {
        const Indices at = lines.at(member.line(), along);
        writer.combine(fn, dtype, total, writer.printer.element(instruction.operands[0], at));
        if (stores)
          writer.write(writer.output(context.value(context.root)), loops::flatten(at, shape),
                       {total});
      });
    });
  };
  if (teams.size > 1) {
    sweep(false);
    const auto place = member.publish(dtype, total);
    writer.code.line("{} = {};", total, identity);
    writer.code.block(fmt::format("for (int32_t i = 0; i < {}; ++i)", member.rank().text()), [&] {
      writer.combine(fn, dtype, total, place(Index::variable("i", 0, teams.size - 1)));
    });
  }
  member.if_on_a_line([&] { sweep(true); });
  writer.done("cumulative");
}

bool has_top_k_kernel(const Program& program, const Instruction& top_k) {
  constexpr int64_t longest_sorted = 1 << 15;
  const int axis = top_k.as<prim::TopK>()->axis;
  return top_k.type.shape[axis] <= most_rounds ||
         program[top_k.operands[0]].type.shape[axis] <= longest_sorted;
}

void write_top_k(StepContext& context) {
  const Instruction& instruction = context[context.root];
  const auto [axis, largest] = *instruction.as<prim::TopK>();
  const Argument x = context.value(instruction.operands[0]);
  const Lines lines(x.type.shape, {axis});
  const Lines results(instruction.type.shape, {axis});
  const std::string ahead = ahead_function(context, x.type.dtype, largest);
  const auto is_ahead = [&](KernelWriter& writer, const Index& line, const std::string& i,
                            const std::string& j) {
    const auto element = [&](const std::string& place) {
      const Index along = Index::variable("(" + place + ")", 0, lines.length() - 1);
      return writer.input(x).at(loops::flatten(lines.at(line, along), x.type.shape));
    };
    return fmt::format("{}({}, {}, {}, {})", ahead, element(i), i, element(j), j);
  };
  const auto store = [&](KernelWriter& writer, const Index& line, const Index& rank,
                         const std::string& place) {
    writer.write(writer.output(context.value(context.root)),
                 loops::flatten(results.at(line, rank), instruction.type.shape), {place});
  };

  if (results.length() > most_rounds) {
    KernelWriter writer = KernelWriter::for_items(context, x.type.size());
    writer.each_item(x.type.size(), [&](const Index& item) {
      const Index line = item / lines.length(), own = item % lines.length();
      writer.code.line("int32_t rank = 0;");
      writer.code.loop("r", lines.length(), [&](const Index& other) {
        writer.code.line("rank += {};", is_ahead(writer, line, other.text(), own.text()));
      });
      writer.if_below(Index::variable("rank", 0, lines.length() - 1), results.length(),
                      [&](const Index& rank) { store(writer, line, rank, own.text()); });
    });
    return writer.done("sort");
  }

  const Teams teams(context.target, lines.is_contiguous, lines.count(), lines.length());
  KernelWriter writer(context, teams.groups(), teams.threads());
  const Member member(writer, teams, writer.group);
  const auto better = [&](const std::string& a, const std::string& b) {
    return fmt::format("{1} < 0 || ({0} >= 0 && {2}) ? {0} : {1}", a, b,
                       is_ahead(writer, member.line(), a, b));
  };
  writer.code.line("int32_t taken = -1;");
  writer.code.loop("round", results.length(), [&](const Index& round) {
    writer.code.line("int32_t best = -1;");
    member.each_own(lines.length(), [&](const Index& along) {
      const std::string place = writer.code.define("i", "int32_t", along.text());
      writer.code.line("if (taken < 0 || {}) best = {};",
                       is_ahead(writer, member.line(), "taken", place), better("best", place));
    });
    member.share(DType::i32, "best", better);
    member.if_first([&] { store(writer, member.line(), round, "best"); });
    writer.code.line("taken = best;");
    if (teams.size > 1 && results.length() > 1) writer.barrier();
  });
  writer.done("top k");
}

}  // namespace foveal::gpu
