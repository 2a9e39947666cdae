#include "backends/c/steps.h"

#include <cmath>
#include <numbers>

#include "backends/c/kernels.h"
#include "backends/c/products.h"
#include "ops/detection.h"
#include "ops/single_shot.h"

namespace foveal::c {
namespace {

/// With `is_flat`, in one loop; otherwise in one for each axis.
void write_elements(StepWriter& writer, bool is_flat) {
  const Shape& whole = writer[writer.root].type.shape;
  if (whole.size() >= 3 && whole[0] == 1) writer.step.rows = whole[1];
  const Shape part = writer.is_by_rows() ? whole.slice(2, whole.size()) : whole;
  Shape shape;
  for (const int64_t extent : is_flat ? Shape{part.product()} : part) {
    if (extent > 1) shape.push_back(extent);
  }
  if (shape.empty()) shape.push_back(1);
  writer.outer_loop("i", shape[0], [&](const Index& first) {
    writer.code.loops("i", shape.slice(1, shape.size()), [&](Indices indices) {
      indices.insert(indices.begin(), first);
      writer.finish_element(writer.row() * shape.product() + loops::flatten(indices, shape));
    });
  });
}

/// Writes all of `source` to the result, from index `begin` of `axis` on.
void write_part(StepWriter& writer, Id source, int axis, int64_t begin) {
  writer.code.loops("i", writer[source].type.shape, [&](Indices indices) {
    const std::string value = writer.printer.element(source, indices);
    indices[axis] = indices[axis] + begin;
    writer.code.line("{}[{}] = {};", writer.result(),
                     loops::flatten(indices, writer[writer.root].type.shape).text(), value);
  });
}

void write_concat(StepWriter& writer, const prim::Concat& concat) {
  for (int64_t begin = 0; const Id part : writer[writer.root].operands) {
    write_part(writer, part, concat.axis, begin);
    begin += writer[part].type.shape[concat.axis];
  }
}

void write_scatter(StepWriter& writer, const prim::Scatter& scatter) {
  const Instruction& instruction = writer[writer.root];
  const Shape& shape = instruction.type.shape;
  const Id updates = instruction.operands[2];
  write_part(writer, instruction.operands[0], 0, 0);
  writer.code.loop("i", writer[updates].type.shape[0], [&](const Index& update) {
    const Index row = writer.printer.checked_place(instruction, {update}, shape[0]);
    writer.code.loops("i", shape.slice(1, shape.size()), [&](Indices indices) {
      indices.insert(indices.begin(), update);
      std::string value = writer.printer.element(updates, indices);
      indices[0] = row;
      const std::string target =
          fmt::format("{}[{}]", writer.result(), loops::flatten(indices, shape).text());
      if (scatter.combiner)
        value = writer.spelling.apply(*scatter.combiner, instruction.type.dtype, {{target, value}});
      writer.code.line("{} = {};", target, value);
    });
  });
}

void write_cumulative(StepWriter& writer, const prim::Cumulative& cumulative) {
  const Instruction& instruction = writer[writer.root];
  const auto& [dtype, shape] = instruction.type;
  writer.code.loops("i", shape.with(cumulative.axis, 1), [&](Indices indices) {
    writer.code.line("{} total = {};", loops::type_name(dtype),
                     writer.spelling.identity(cumulative.fn, dtype));
    writer.code.loop("i", shape[cumulative.axis], [&](const Index& along) {
      indices[cumulative.axis] = along;
      const std::string term = writer.printer.element(instruction.operands[0], indices);
      writer.code.line("total = {};",
                       writer.spelling.apply(cumulative.fn, dtype, {{"total", term}}));
      writer.code.line("{}[{}] = total;", writer.result(), loops::flatten(indices, shape).text());
    });
  });
}

void write_top_k(StepWriter& writer, const prim::TopK& top_k) {
  const Id x = writer[writer.root].operands[0];
  const Shape& from = writer[x].type.shape;
  const Shape& to = writer[writer.root].type.shape;
  const std::string kernel = kernels::top_k(writer.spelling, writer[x].type.dtype, top_k.largest);
  writer.code.loops("i", to.with(top_k.axis, 1), [&](const Indices& indices) {
    writer.code.line("{}(&{}[{}], {}, {}, &{}[{}], {});", kernel, writer.array(x),
                     loops::flatten(indices, from).text(), from[top_k.axis],
                     row_major_strides(from)[top_k.axis], writer.result(),
                     loops::flatten(indices, to).text(), to[top_k.axis]);
  });
}

void write_fft(StepWriter& writer, const prim::Fft& fft) {
  const Instruction& instruction = writer[writer.root];
  const auto& [dtype, shape] = instruction.type;
  const int64_t length = shape[shape.size() - 2];
  std::vector<double> roots;
  for (int64_t i = 0; i < length; ++i) {
    const double angle = (fft.inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(i) /
                         static_cast<double>(length);
    roots.insert(roots.end(), {std::cos(angle), std::sin(angle)});
  }
  const std::string table = writer.table(Tensor::of({length, 2}, roots).converted(dtype));
  const std::string spare = writer.scratch(dtype, 2 * length);
  writer.code.loop("i", shape.product() / (2 * length), [&](const Index& signal) {
    writer.code.line("{0}(&{1}[{2}], &{3}[{2}], {4}, {5}, {6});",
                     kernels::fft(writer.spelling, dtype), writer.array(instruction.operands[0]),
                     (signal * (2 * length)).text(), writer.result(), spare, table, length);
  });
}

void write_suppression(StepWriter& writer) {
  const Instruction& instruction = writer[writer.root];
  const Shape& scores = writer[instruction.operands[1]].type.shape;
  const auto setting = [&](int index) {
    return writer.printer.element(instruction.operands[index], {});
  };
  const std::string most = setting(2), iou = setting(3), threshold = setting(4);
  writer.code.line("if (!({0} >= 0 && {0} <= 1)) {1}", iou, writer.report_failure());
  writer.code.line("memset({}, 0, {});", writer.result(0), instruction.results[0].bytes());
  writer.code.line("{}[0] = {}({}, {}, {}, {}, {}, {}, {}, {}, {}, {});", writer.result(1),
                   kernels::suppress_boxes(writer.spelling), writer.array(instruction.operands[0]),
                   writer.array(instruction.operands[1]), scores[0], scores[1], scores[2], most,
                   iou, threshold, writer.scratch(DType::u8, scores[2]), writer.result(0));
}

void write_detections(StepWriter& writer, const ops::DetectionRules& rules) {
  const Instruction& instruction = writer[writer.root];
  const Shape& scores = writer[instruction.operands[1]].type.shape;
  const auto literal = [&](double number) {
    return writer.spelling.literal(Tensor::scalar(number, DType::f32));
  };
  for (int index = 0; const Type& type : instruction.results) {
    writer.code.line("memset({}, 0, {});", writer.result(index++), type.bytes());
  }
  const std::string labels = rules.by_class ? "NULL" : writer.array(instruction.operands[2]);
  writer.code.line(
      "{}[0] = {}({}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {});", writer.result(3),
      kernels::select_detections(writer.spelling), writer.array(instruction.operands[0]),
      writer.array(instruction.operands[1]), labels, scores[0], scores[1],
      std::min(rules.by_class ? rules.most_per_class : rules.most, scores[1]),
      instruction.results[1].size(), literal(rules.iou_threshold), literal(rules.score_below()),
      writer.scratch(DType::u8, scores[1]), writer.result(0), writer.result(1), writer.result(2));
}

/// False for what is computed element by element.
bool write_whole_array(StepWriter& writer) {
  const Instruction& instruction = writer[writer.root];
  if (const auto* concat = instruction.as<prim::Concat>()) {
    write_concat(writer, *concat);
  } else if (const auto* scatter = instruction.as<prim::Scatter>()) {
    write_scatter(writer, *scatter);
  } else if (const auto* cumulative = instruction.as<prim::Cumulative>()) {
    write_cumulative(writer, *cumulative);
  } else if (const auto* top_k = instruction.as<prim::TopK>()) {
    write_top_k(writer, *top_k);
  } else if (const auto* fft = instruction.as<prim::Fft>()) {
    write_fft(writer, *fft);
  } else if (const auto* host = instruction.as<prim::Host>()) {
    const auto* selection = host->function.target<ops::SelectDetections>();
    selection != nullptr ? write_detections(writer, selection->rules) : write_suppression(writer);
  } else {
    return false;
  }
  return true;
}

}  // namespace

Step write_step(const Unit& unit, Id root, loops::Spelling& spelling, const Placement& placement,
                bool openmp) {
  StepWriter writer(unit, root, spelling, placement, openmp);
  if (const auto product = unit.fusion.products.find(root); product != unit.fusion.products.end()) {
    return write_product(writer, product->second);
  }
  if (write_whole_array(writer))
    return std::move(writer).finish(std::string(unit.program[root].name()));
  write_elements(writer, true);
  if (!writer.has_divided()) return std::move(writer).finish("elements");
  StepWriter nested(unit, root, spelling, placement, openmp);
  write_elements(nested, false);
  return std::move(nested).finish("elements");
}

bool has_c_version(const prim::Host& host) {
  return host.function.target<ops::SelectDetections>() != nullptr ||
         host.function.target<ops::SuppressBoxes>() != nullptr;
}

}  // namespace foveal::c
