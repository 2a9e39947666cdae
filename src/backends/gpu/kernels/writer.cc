#include "backends/gpu/kernels/writer.h"

#include <algorithm>

#include "ir/evaluate.h"
#include "ir/layout.h"
#include "passes/rewriter.h"

namespace foveal::gpu {
namespace {

constexpr std::string_view lane_names = "xyzw";

std::string element_name(DType dtype) { return loops::type_name(loops::carrier_of(dtype)); }

/// The built-in type of both languages for `count` elements at that position; empty for none.
std::string vector_name(const Pointer& array, const Index& position, size_t count) {
  const DType dtype = loops::carrier_of(array.dtype);
  if (!array.is_aligned || size_of(dtype) > 4 || (count != 2 && count != 4) ||
      position % static_cast<int64_t>(count) != 0) {
    return {};
  }
  if (dtype == DType::f32) return fmt::format("float{}", count);
  const std::array names{"char", "short", "int"};
  return fmt::format("{}{}{}", is_signed_int(dtype) ? "" : "u", names[size_of(dtype) / 2], count);
}

std::string_view space_of(const Pointer& array) { return array.is_shared ? "SHARED" : "GLOBAL"; }

Argument add_table(KernelStep& step, Program program, Id id) {
  program.set_outputs({{program.value(id)}});
  const Type type = program[id].type;
  step.tables.push_back(std::make_shared<Program>(std::move(program)));
  return {Argument::Kind::table, static_cast<int>(step.tables.size()) - 1, type};
}

}  // namespace

Argument StepContext::scratch(const Type& type) {
  step.scratch.push_back(type);
  return {Argument::Kind::scratch, static_cast<int>(step.scratch.size()) - 1, type};
}

Argument StepContext::table(const Tensor& tensor) {
  Program literal;
  const Id id = literal.constant(tensor).id();
  return add_table(step, std::move(literal), id);
}

Argument StepContext::table(Id constant, FunctionRef<Value(Value)> make) {
  Program derived = extract(program, {}, {{constant}});
  const Id id = make(derived.value(derived.outputs().front())).id();
  return add_table(step, std::move(derived), id);
}

bool StepContext::runs_along(Id id, int axis) const {
  if (program[id].type.shape[axis] == 1) return false;
  Indices first(program[id].type.shape.size());
  Indices second = first;
  second[axis] = 1;
  while ((id == root || fusion.roles[id] == loops::Fusion::Role::inlined) &&
         !program[id].operands.empty()) {
    const Instruction& instruction = program[id];
    const Shape& from = program[instruction.operands[0]].type.shape;
    if (is_view(instruction)) {
      first = loops::through_view(instruction, from, first);
      second = loops::through_view(instruction, from, second);
    } else if (from.size() != instruction.type.shape.size()) {
      break;
    }
    id = instruction.operands[0];
  }
  const Shape& shape = program[id].type.shape;
  return loops::flatten(second, shape) - loops::flatten(first, shape) == 1;
}

KernelWriter::KernelWriter(StepContext& context, int64_t groups, int threads)
    : context(context),
      printer(context.program, context.fusion, context.spelling, code, *this),
      group(Index::variable(code.define("group", "int32_t", "GROUP"), 0, groups - 1)),
      thread(Index::variable(code.define("thread", "int32_t", "THREAD"), 0, threads - 1)),
      groups_(groups),
      threads_(threads) {}

KernelWriter KernelWriter::for_items(StepContext& context, int64_t items) {
  // Small groups spread a little work over more units.
  const int threads = items < context.target.busy_threads() / 4 ? 64 : context.target.threads;
  return {context, ceil_div(items, threads), threads};
}

Pointer KernelWriter::pointer(std::vector<Argument>& known, std::string_view stem,
                              const Argument& argument) {
  const auto found = std::ranges::find_if(known, [&](const Argument& other) {
    return other.kind == argument.kind && other.index == argument.index;
  });
  const auto place = found - known.begin();
  if (found == known.end()) known.push_back(argument);
  return {.name = fmt::format("{}{}", stem, place),
          .dtype = argument.type.dtype,
          .is_aligned = argument.offset % vector_bytes == 0};
}

Pointer KernelWriter::shared(DType dtype, int64_t count) {
  const Pointer array{.name = code.fresh("tile"), .dtype = dtype, .is_shared = true};
  shared_arrays_ +=
      fmt::format("  SHARED_ARRAY {} {}[{}];\n", element_name(dtype), array.name, count);
  return array;
}

std::string KernelWriter::read(const Pointer& array, const Index& position) {
  const Index lane = position % 4;
  const std::string type =
      lane.is_constant() && !position.is_constant() ? vector_name(array, position - lane, 4) : "";
  if (type.empty()) return array.at(position);
  const std::string load =
      fmt::format("*({} const {}*)&{}", space_of(array), type, array.at(position - lane));
  if (code.recall(load) == nullptr) code.remember(load, code.define("v", type, load));
  return fmt::format("{}.{}", *code.recall(load), lane_names[lane.low()]);
}

Lanes KernelWriter::read_four(const Pointer& array, const Index& position) {
  Lanes values;
  for (int lane = 0; lane < 4; ++lane) values.push_back(read(array, position + lane));
  return values;
}

void KernelWriter::write(const Pointer& array, const Index& position, const Lanes& values) {
  const std::string type = vector_name(array, position, values.size());
  if (type.empty()) {
    for (int lane = 0; const std::string& value : values)
      code.line("{} = {};", array.at(position + lane++), value);
    return;
  }
  const std::string name = code.fresh("v");
  code.line("{} {};", type, name);
  for (int lane = 0; const std::string& value : values)
    code.line("{}.{} = {};", name, lane_names[lane++], value);
  code.line("*({} {}*)&{} = {};", space_of(array), type, array.at(position), name);
}

void KernelWriter::finish(const Index& position, const Lanes& cores) {
  const Shape& shape = context[context.root].type.shape;
  Lanes results;
  for (int lane = 0; const std::string& core : cores) {
    printer.bind(context.core,
                 code.define("t", element_name(context[context.core].type.dtype), core));
    results.push_back(printer.compute(context.root, loops::unflatten(position + lane++, shape)));
  }
  write(output(context.value(context.root)), position, results);
}

Lanes KernelWriter::variables(DType dtype, int64_t count, const std::string& value) {
  Lanes names;
  for (int64_t i = 0; i < count; ++i) {
    names.push_back(code.fresh("x"));
    code.line("{} {} = {};", element_name(dtype), names.back(), value);
  }
  return names;
}

void KernelWriter::combine(ScalarFn fn, DType dtype, const std::string& target,
                           const std::string& term) {
  code.line("{} = {};", target, context.spelling.apply(fn, dtype, {{target, term}}));
}

void KernelWriter::unrolled(int64_t count, FunctionRef<void(const Index&)> body) {
  if (count == 1) return code.block("", [&] { body(0); });
  code.line("#pragma unroll");
  code.loop("u", count, body);
}

void KernelWriter::if_below(const Index& index, int64_t count,
                            FunctionRef<void(const Index&)> body) {
  if (index.high() < count) return body(index);
  if (index.low() >= count) return;
  code.block(fmt::format("if ({} < {})", index.text(), count),
             [&] { body(code.define("i", index, 0, count - 1)); });
}

void KernelWriter::in_quad(const Index& quad, int64_t extent, int64_t period,
                           FunctionRef<void(int, const Index&, int)> body) {
  if (period % 4 == 0)
    return if_below(quad, extent / 4, [&](const Index& inside) { body(0, inside * 4, 4); });
  for (int lane = 0; lane < 4; ++lane)
    if_below(quad * 4 + lane, extent, [&](const Index& index) { body(lane, index, 1); });
}

void KernelWriter::done(std::string name, int64_t multiply_adds) {
  std::vector<std::string> parameters;
  std::string pointers;
  const auto declare = [&](const std::vector<Argument>& arguments, std::string_view stem,
                           std::string_view qualifier) {
    for (int place = 0; const Argument& argument : arguments) {
      const std::string array = fmt::format("{}{}", stem, place++);
      parameters.push_back(
          fmt::format("GLOBAL {0}char* RESTRICT {1}_buffer, int64_t {1}_offset", qualifier, array));
      pointers += fmt::format(
          "  GLOBAL {0}{1}* RESTRICT {2} = (GLOBAL {0}{1}*)({2}_buffer + {2}_offset);\n", qualifier,
          element_name(argument.type.dtype), array);
    }
  };
  declare(inputs_, "in", "const ");
  declare(outputs_, "out", "");
  context.step.kernels.push_back(
      {std::move(name),
       fmt::format("(\n    {}) {{\n{}{}{}}}\n", fmt::join(parameters, ",\n    "), shared_arrays_,
                   pointers, code.text()),
       std::move(inputs_), std::move(outputs_), groups_, threads_, multiply_adds});
}

std::string KernelWriter::load(Id id, const Index& position) {
  return read(input(context.value(id)), position);
}

const Tensor& KernelWriter::constant(Id id) {
  Tensor& tensor = context.constants[id];
  if (!tensor.has_data()) tensor = evaluate_constant(context.program, id);
  return tensor;
}

std::string KernelWriter::report_bad_index(const Instruction& reader, const std::string& index,
                                           int64_t extent) {
  std::vector<IndexCheck>& checks = context.step.checks;
  const IndexCheck check{reader.origin, extent};
  const auto place = static_cast<int>(std::ranges::find(checks, check) - checks.begin());
  if (place == std::ssize(checks)) checks.push_back(check);
  return fmt::format("{} = {};", output({Argument::Kind::bad_index, place, {DType::i64, {}}}).at(0),
                     index);
}

}  // namespace foveal::gpu
