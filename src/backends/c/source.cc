#include "backends/c/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "backends/c/names.h"
#include "backends/c/steps.h"

namespace foveal::c {
namespace {

class SourcePrinter {
 public:
  SourcePrinter(const Schedule& schedule, const Arena& arena, loops::Spelling& spelling,
                Constants& constants, bool openmp)
      : schedule_(schedule),
        arena_(arena),
        spelling_(spelling),
        constants_(constants),
        openmp_(openmp) {}

  Source run() && {
    auto band = arena_.bands.begin();
    for (int index = 0; index < std::ssize(schedule_.actions); ++index) {
      const Action& action = schedule_.actions[index];
      if (band != arena_.bands.end() && band->first == index) {
        print_band(*band);
        index = band++->last();
      } else if (action.is_step()) {
        print_call(action, "", "");
      } else {
        std::string text = action.statement;
        for (size_t i = 0; i < action.buffers.size(); ++i) {
          text = loops::substitute(text, {{fmt::format("@{}", i), pointer_to(action.buffers[i])}});
        }
        print_line(text);
      }
    }
    return std::move(source_);
  }

 private:
  using Kind = Step::Parameter::Kind;

  void print_line(const std::string& text) {
    if (text.starts_with('}')) --depth_;
    source_.run += std::string(2 * depth_, ' ') + text + '\n';
    if (text.ends_with('{')) ++depth_;
    if (!text.starts_with("/*")) loops::collect_words(text, source_.run_words);
  }

  std::string pointer_to(size_t buffer) const {
    const std::string& pointer = schedule_.buffers[buffer].pointer;
    return pointer.empty() ? fmt::format("AT({})", arena_.plan.offsets[buffer]) : pointer;
  }

  void print_band(const Band& band) {
    int64_t ticks = 0;
    for (int index = band.first; const auto& [period, delay] : band.timings) {
      ticks = std::max(ticks, (schedule_.actions[index++].step.rows - 1) * period + delay + 1);
    }
    print_line(
        "/* These steps take turns row by row, and keep only the rows that are still needed. */");
    print_line(fmt::format("for (int32_t tick = 0; tick < {}; ++tick) {{", ticks));
    for (int index = band.first; const auto& [period, delay] : band.timings) {
      const Action& action = schedule_.actions[index++];
      const Index since = Index::variable("tick", 0, ticks - 1) - delay;
      print_call(action, loops::lies_within(since, action.step.rows, period),
                 period == 1 ? since.text() : fmt::format("{} / {}", since.operand(), period));
    }
    print_line("}");
  }

  std::string argument(const Action& action, const Step::Parameter& parameter) {
    switch (parameter.kind) {
      case Kind::operand: return pointer_to(action.scope->buffers[parameter.id]);
      case Kind::result: return pointer_to(action.buffers[parameter.id]);
      case Kind::scratch: return pointer_to(action.buffers.back());
      default: return constants_.add(parameter.constant);
    }
  }

  std::string function_for(const Step& step, const Placement& placement) {
    std::vector<std::string> parameters;
    if (placement.by_rows) parameters.emplace_back("int32_t row");
    for (const Step::Parameter& parameter : step.parameters) {
      const bool is_written = parameter.kind == Kind::result || parameter.kind == Kind::scratch;
      const bool may_overlap =
          placement.overlaps && (parameter.kind == Kind::result || parameter.kind == Kind::operand);
      parameters.push_back(fmt::format("{}{} *{}{}", is_written ? "" : "const ",
                                       loops::type_name(parameter.dtype),
                                       may_overlap ? "" : "restrict ", parameter.name));
    }
    const std::string definition =
        fmt::format("(\n    {}) {{\n{}}}\n\n", fmt::join(parameters, ", "), step.body);
    const auto [entry, is_new] = functions_.try_emplace(
        definition, identifier("step", fmt::format("{} {}", functions_.size(), step.kind)));
    if (is_new)
      source_.steps += fmt::format("NOT_INLINED static {} {}{}", step.can_fail ? "int" : "void",
                                   entry->second, definition);
    return entry->second;
  }

  void print_call(const Action& action, const std::string& condition, const std::string& row) {
    const Unit& unit = action.scope->unit;
    const Placement& placement = action.placement;
    const Step step = write_step(unit, action.root, spelling_, placement, openmp_);
    std::vector<std::string> arguments;
    if (placement.by_rows) arguments.push_back(row);
    for (const Step::Parameter& parameter : step.parameters)
      arguments.push_back(argument(action, parameter));

    const auto product = unit.fusion.products.find(action.root);
    const std::string* node =
        unit.program[product != unit.fusion.products.end() ? product->second : action.root].origin;
    const Layer& layer = source_.layers.emplace_back(
        Layer{function_for(step, placement), node != nullptr ? *node : "",
              unit.program[action.root].result_types().front(), step.multiply_adds,
              placement.by_rows, placement.overlaps || placement.in_place});
    const std::string call = fmt::format("{}({})", layer.function, fmt::join(arguments, ", "));
    print_line(
        fmt::format("/* {} */", comment_text(fmt::format("{}: {}", layer.node, layer.result))));
    if (step.can_fail)
      return print_line(
          fmt::format("if ({}{}{}) return 1;", condition, condition.empty() ? "" : " && ", call));
    print_line(condition.empty() ? call + ";" : fmt::format("if ({}) {};", condition, call));
  }

  const Schedule& schedule_;
  const Arena& arena_;
  loops::Spelling& spelling_;
  Constants& constants_;
  bool openmp_;
  Source source_;
  std::map<std::string, std::string> functions_;
  size_t depth_ = 1;
};

}  // namespace

Source print_source(const Schedule& schedule, const Arena& arena, loops::Spelling& spelling,
                    Constants& constants, bool openmp) {
  return SourcePrinter(schedule, arena, spelling, constants, openmp).run();
}

}  // namespace foveal::c
