#include "backends/c/step.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/c/constants.h"
#include "backends/c/legalize.h"
#include "ir/evaluate.h"
#include "ops/preprocess.h"

namespace foveal::c {
namespace {

using Kind = Step::Parameter::Kind;

/// A smaller step is not worth waking threads for.
constexpr int64_t least_parallel_work = 1 << 15;

bool is_uniform(const Tensor& tensor) {
  const int64_t width = size_of(tensor.dtype());
  return std::memcmp(tensor.data(), tensor.data() + width, tensor.bytes() - width) == 0;
}

/// Their stages would each take several times the frame's memory.
std::vector<const std::string*> preprocessing_nodes(const Program& program) {
  std::vector<const std::string*> origins;
  for (Id id = 0; id < program.size(); ++id) {
    if (program[id].as_composite<ops::SampleFrame>() != nullptr)
      origins.push_back(program[id].origin);
  }
  return origins;
}

}  // namespace

Unit::Unit(const Program& source)
    : program(legalize(source)),
      fusion(loops::fuse(program, {.saves_memory = preprocessing_nodes(source)})) {}

const Tensor& Unit::constant(Id id) const {
  if (!constants_.contains(id)) constants_[id] = evaluate_constant(program, id).aligned();
  return constants_[id];
}

StepWriter::StepWriter(const Unit& unit, Id root, loops::Spelling& spelling, Placement placement,
                       bool openmp)
    : unit(unit),
      root(root),
      spelling(spelling),
      printer(unit.program, unit.fusion, spelling, code, *this),
      placement_(std::move(placement)),
      openmp_(openmp) {}

Step::Parameter& StepWriter::parameter(Kind kind, Id id, DType dtype) {
  for (Step::Parameter& known : step.parameters) {
    if (known.kind == kind && known.id == id) return known;
  }
  return step.parameters.emplace_back(
      Step::Parameter{kind, code.fresh(kind == Kind::result ? "y" : "x"), dtype, id});
}

std::string StepWriter::array(Id id) {
  if ((*this)[id].is_constant) return table(unit.constant(id));
  Step::Parameter& operand = parameter(Kind::operand, id, (*this)[id].type.dtype);
  operand.access = Access::anywhere;
  return operand.name;
}

std::string StepWriter::result(int index) {
  return parameter(Kind::result, index, (*this)[root].result_types()[index].dtype).name;
}

std::string StepWriter::table(const Tensor& tensor) {
  step.parameters.push_back({.kind = Kind::constant,
                             .name = code.fresh("w"),
                             .dtype = tensor.dtype(),
                             .constant = tensor});
  return step.parameters.back().name;
}

std::string StepWriter::scratch(DType dtype, int64_t count) {
  if (is_parallel_) {
    code.line("{} scratch[{}];", loops::type_name(dtype), count);
  } else {
    step.parameters.push_back({Kind::scratch, "scratch", dtype});
    step.scratch_bytes = count * size_of(dtype);
  }
  return "scratch";
}

std::string StepWriter::accessed(Id id, const Index& position) {
  if (id == placement_.in_place) return result();
  Step::Parameter& operand = parameter(Kind::operand, id, (*this)[id].type.dtype);
  const bool is_expected =
      expected_ && expected_->position == position && expected_->size == (*this)[id].type.size();
  const Access access = is_expected ? expected_->access : Access::anywhere;
  operand.access = operand.access.value_or(access) == access ? access : Access::anywhere;
  return operand.name;
}

Index StepWriter::within_ring(Id id, const Index& position) const {
  const auto found = placement_.rings.find(id);
  if (found == placement_.rings.end()) return position;
  const auto [rows, row_size] = found->second;
  return position / row_size % rows * row_size + position % row_size;
}

std::string StepWriter::address(Id id, const Index& position) {
  return fmt::format("&{}[{}]", accessed(id, position), within_ring(id, position).text());
}

std::string StepWriter::load(Id id, const Index& position) {
  if (!(*this)[id].is_constant) {
    has_divided_ |= position.divides();
    return address(id, position).substr(1);
  }
  const Tensor& tensor = unit.constant(id);
  if (position.is_constant()) return spelling.literal(tensor, position.low());
  if (is_uniform(tensor)) return spelling.literal(tensor);
  has_divided_ |= position.divides();
  if (!constant_names_.contains(id)) constant_names_[id] = table(narrowed(tensor));
  return fmt::format("{}[{}]", constant_names_[id], position.text());
}

std::string StepWriter::report_failure() {
  step.can_fail = true;
  return "failed = 1;";
}

void StepWriter::expect(Access access, const Index& position, int64_t size,
                        FunctionRef<void()> body) {
  expected_ = {access, position, size};
  body();
  expected_.reset();
}

void StepWriter::finish_element(const Index& position) {
  expect(Access::same_position, position, (*this)[root].type.size(), [&] {
    const std::string value =
        printer.compute(root, loops::unflatten(position, (*this)[root].type.shape));
    code.line("{}[{}] = {};", result(), within_ring(root, position).text(), value);
  });
}

void StepWriter::outer_loop(std::string_view stem, int64_t count,
                            FunctionRef<void(const Index&)> body) {
  is_parallel_ =
      openmp_ && count > 1 && (*this)[root].type.size() + step.multiply_adds >= least_parallel_work;
  if (is_parallel_) code.line("$PARALLEL");
  code.loop(stem, count, body, placement_.backwards);
  is_parallel_ = false;
}

Index StepWriter::row() const {
  return placement_.by_rows ? Index::variable("row", 0, step.rows - 1) : 0;
}

Step StepWriter::finish(std::string kind,
                        const std::function<Overlap(int64_t)>& window_overlap) && {
  step.kind = std::move(kind);
  step.body = code.text();
  if (step.body.find("$PARALLEL") != std::string::npos) {
    spelling.definitions().add(
        "OMP",
        "#ifdef _OPENMP\n#define OMP(words) _Pragma(#words)\n#else\n#define OMP(words)\n#endif\n");
    step.body = loops::substitute(
        step.body, {{"$PARALLEL", step.can_fail ? "OMP(omp parallel for reduction(|: failed))"
                                                : "OMP(omp parallel for)"}});
  }
  if (step.can_fail) step.body = "  int failed = 0;\n" + step.body + "  return failed;\n";

  loops::Words words;
  loops::collect_words(step.body, words);
  if (placement_.by_rows && !words.contains("row")) step.body.insert(0, "  (void)row;\n");
  std::erase_if(step.parameters,
                [&](const Step::Parameter& given) { return !words.contains(given.name); });
  std::ranges::stable_sort(step.parameters, {}, &Step::Parameter::kind);
  const Type& type = (*this)[root].type;
  for (Step::Parameter& operand : step.parameters) {
    if (operand.access == Access::window) operand.overlap = window_overlap(size_of(operand.dtype));
    if (operand.access == Access::same_position)
      operand.overlap.in_place = operand.dtype == type.dtype;
  }
  return std::move(step);
}

}  // namespace foveal::c
