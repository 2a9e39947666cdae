#include "backends/loops/printer.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/layout.h"

namespace foveal::loops {
namespace {

/// For an operand of `shape` that broadcasts.
Indices narrowed(Indices indices, const Shape& shape) {
  indices.resize(shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) indices[axis] = 0;
  }
  return indices;
}

std::string carrier_name(DType dtype) { return type_name(carrier_of(dtype)); }

std::string key_of(Id id, const Indices& indices) {
  std::string key = std::to_string(id);
  for (const Index& index : indices) key += ',' + index.text();
  return key;
}

}  // namespace

Indices through_view(const Instruction& view, const Shape& shape, const Indices& indices) {
  if (view.as<prim::Reshape>() != nullptr)
    return unflatten(flatten(indices, view.type.shape), shape);
  if (view.as<prim::Broadcast>() != nullptr) return narrowed(indices, shape);
  Indices source(indices.begin(), indices.begin() + shape.size());
  if (const auto* transpose = view.as<prim::Transpose>()) {
    for (int axis = 0; axis < shape.size(); ++axis) source[transpose->order[axis]] = indices[axis];
  } else if (const auto* slice = view.as<prim::Slice>()) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      source[axis] = indices[axis] * slice->steps[axis] + slice->starts[axis];
    }
  } else if (const auto* windows = view.as<prim::Windows>()) {
    for (int i = 0; const WindowAxis& along : windows->window) {
      Index& place = source[windows->first_axis + i];
      place = place * along.stride + indices[shape.size() + i++] * along.dilation;
    }
  }
  return source;
}

std::string lies_within(const Index& spread, int64_t extent, int64_t step) {
  std::vector<std::string> conditions;
  const int64_t end = (extent - 1) * step + 1;
  if (spread.low() < 0) conditions.push_back(spread.text() + " >= 0");
  if (spread.high() >= end) conditions.push_back(fmt::format("{} < {}", spread.text(), end));
  if (step > 1) conditions.push_back(fmt::format("{} % {} == 0", spread.operand(), step));
  return fmt::to_string(fmt::join(conditions, " && "));
}

std::string Printer::element(Id id, const Indices& indices) {
  if (const auto found = bound_.find(id); found != bound_.end()) return found->second;
  const Type& type = program_[id].type;
  const Fusion::Role role = fusion_.roles[id];
  if (role == Fusion::Role::constant && type.size() == 1)
    return spelling_.literal(memory_.constant(id));
  std::string key = key_of(id, indices);
  if (const std::string* known = code_.recall(key)) return *known;
  std::string name = role == Fusion::Role::inlined
                         ? compute(id, indices)
                         : code_.define("t", carrier_name(type.dtype),
                                        memory_.load(id, flatten(indices, type.shape)));
  code_.remember(std::move(key), name);
  return name;
}

std::string Printer::compute(Id id, const Indices& indices) {
  if (const auto found = bound_.find(id); found != bound_.end()) return found->second;
  const Instruction& instruction = program_[id];
  const DType dtype = instruction.type.dtype;
  const auto named = [&](const std::string& text) {
    return code_.define("t", carrier_name(dtype), text);
  };
  if (is_elementwise(instruction)) return named(scalar(instruction, indices));
  if (instruction.as<prim::Iota>() != nullptr) return named(indices[0].text());
  if (instruction.as<prim::Pad>() != nullptr) return pad(instruction, indices);
  if (instruction.as<prim::Concat>() != nullptr) return concat(instruction, indices);
  if (instruction.as<prim::Gather>() != nullptr) return gather(instruction, indices);
  if (instruction.as<prim::Reduce>() != nullptr) return reduce(instruction, indices);
  require(is_view(instruction), "{} cannot be computed element by element", instruction.name());
  const Type& source = program_[instruction.operands[0]].type;
  // Each reshape repeats the text of its indices, so over a chain of views it would explode.
  constexpr size_t longest_index = 400;
  Indices at = through_view(instruction, source.shape, indices);
  for (int axis = 0; axis < source.shape.size(); ++axis) {
    if (at[axis].text().size() > longest_index)
      at[axis] = code_.define("j", at[axis], 0, source.shape[axis] - 1);
  }
  const std::string x = element(instruction.operands[0], at);
  return source.dtype == dtype ? x : named(spelling_.bitcast(source.dtype, dtype, x));
}

std::string Printer::scalar(const Instruction& instruction, const Indices& indices) {
  std::vector<std::string> operands;
  for (const Id id : instruction.operands) {
    operands.push_back(element(id, narrowed(indices, program_[id].type.shape)));
  }
  if (const auto* composite = instruction.as_composite<ScalarComposite>()) {
    return composite->spell(spelling_, operands);
  }
  const DType dtype = program_[instruction.operands.back()].type.dtype;
  if (instruction.applies(ScalarFn::cast))
    return spelling_.cast(dtype, instruction.type.dtype, operands[0]);
  return spelling_.apply(instruction.as<prim::Pointwise>()->fn, dtype, operands);
}

std::string Printer::pad(const Instruction& instruction, const Indices& indices) {
  const prim::Pad& pad = *instruction.as<prim::Pad>();
  const Shape& shape = program_[instruction.operands[0]].type.shape;
  std::vector<std::string> conditions;
  for (int axis = 0; axis < shape.size(); ++axis) {
    conditions.push_back(lies_within(indices[axis] - pad.low[axis], shape[axis], pad.steps[axis]));
  }
  std::erase(conditions, "");
  std::string name = code_.fresh("t");
  code_.line("{} {} = {};", carrier_name(instruction.type.dtype), name,
             element(instruction.operands[1], {}));
  code_.block(conditions.empty() ? "" : fmt::format("if ({})", fmt::join(conditions, " && ")), [&] {
    Indices source = indices;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == instruction.type.shape[axis]) continue;
      const int64_t step = pad.steps[axis];
      source[axis] =
          code_.define("j", indices[axis] - pad.low[axis], 0, (shape[axis] - 1) * step) / step;
    }
    code_.line("{} = {};", name, element(instruction.operands[0], source));
  });
  return name;
}

std::string Printer::concat(const Instruction& instruction, const Indices& indices) {
  const int axis = instruction.as<prim::Concat>()->axis;
  const Index& place = indices[axis];
  std::string name = code_.fresh("t");
  code_.line("{} {};", carrier_name(instruction.type.dtype), name);
  int64_t end = 0;
  std::string_view keyword;
  for (const Id part : instruction.operands) {
    const int64_t begin = std::exchange(end, end + program_[part].type.shape[axis]);
    if (end <= place.low() || begin > place.high()) continue;
    const bool is_last = end > place.high() || end == instruction.type.shape[axis];
    code_.block(is_last ? std::string(keyword.substr(0, 4))
                        : fmt::format("{}if ({} < {})", keyword, place.text(), end),
                [&] {
                  Indices source = indices;
                  source[axis] = code_.define("j", place - begin, 0, end - begin - 1);
                  code_.line("{} = {};", name, element(part, source));
                });
    keyword = "else ";
  }
  return name;
}

std::pair<double, double> Printer::bounds(Id id, int depth) {
  constexpr int deepest = 8;
  const Instruction& instruction = program_[id];
  const DType dtype = instruction.type.dtype;
  const std::pair any{lowest_value(dtype), highest_value(dtype)};
  if (instruction.is_constant) {
    const auto [low, high] = std::ranges::minmax(memory_.constant(id).to_doubles());
    return {low, high};
  }
  const bool is_kept = instruction.applies(ScalarFn::cast) || is_view(instruction);
  const bool is_sum = instruction.applies(ScalarFn::add);
  if (depth == deepest || (!is_kept && !is_sum) ||
      !is_integer(program_[instruction.operands[0]].type.dtype)) {
    return any;
  }
  std::pair<double, double> sum;
  for (const Id operand : instruction.operands) {
    const auto [low, high] = bounds(operand, depth + 1);
    sum = {sum.first + low, sum.second + high};
  }
  return sum.first >= any.first && sum.second <= any.second ? sum : any;
}

Index Printer::checked_place(const Instruction& reader, const Indices& at, int64_t extent) {
  const Id indices = reader.operands[1];
  const std::string given = element(indices, at);
  const auto [low, high] = bounds(indices);
  std::string place = "(int32_t)" + given;
  if (low < 0) place = fmt::format("{0} < 0 ? {0} + {1} : {0}", place, extent);
  if (low < static_cast<double>(-extent) || high >= static_cast<double>(extent)) {
    const std::string is_valid =
        code_.define("valid", "int", fmt::format("{0} >= -{1} && {0} < {1}", given, extent));
    code_.line("if (!{}) {}", is_valid, memory_.report_bad_index(reader, given, extent));
    place = fmt::format("{} ? ({}) : 0", is_valid, place);
  }
  return Index::variable(code_.define("j", "int32_t", place), 0, extent - 1);
}

std::string Printer::gather(const Instruction& instruction, const Indices& indices) {
  const int axis = instruction.as<prim::Gather>()->axis;
  const auto first = indices.begin() + axis;
  const auto last = first + program_[instruction.operands[1]].type.shape.size();
  Indices source(indices.begin(), first);
  source.push_back(checked_place(instruction, {first, last},
                                 program_[instruction.operands[0]].type.shape[axis]));
  source.insert(source.end(), last, indices.end());
  return element(instruction.operands[0], source);
}

std::string Printer::reduce(const Instruction& instruction, const Indices& indices) {
  const prim::Reduce& reduce = *instruction.as<prim::Reduce>();
  const DType dtype = instruction.type.dtype;
  const Shape extents = program_[instruction.operands[0]].type.shape.permuted(reduce.axes);
  const auto total_of = [&](const Shape& shape, FunctionRef<std::string(const Indices&)> term) {
    std::string total = code_.fresh("total");
    code_.line("{} {} = {};", type_name(dtype), total, spelling_.identity(reduce.fn, dtype));
    code_.loops("r", shape, [&](const Indices& at) {
      code_.line("{} = {};", total, spelling_.apply(reduce.fn, dtype, {{total, term(at)}}));
    });
    return total;
  };
  const auto term = [&](const Indices& at) {
    Indices source = indices;
    for (int i = 0; i < extents.size(); ++i) source[reduce.axes[i]] = at[i];
    return element(instruction.operands[0], source);
  };
  if (extents.size() == 1) return total_of(extents, term);
  // Row by row, which keeps the rounding errors of a long sum small.
  return total_of(extents.slice(0, extents.size() - 1), [&](Indices at) {
    at.emplace_back();
    return total_of({extents.back()}, [&](const Indices& last) {
      at.back() = last[0];
      return term(at);
    });
  });
}

}  // namespace foveal::loops
