#include "foveal/outline.h"

#include "api/boundary.h"
#include "api/handles.h"
#include "api/outline_report.h"
#include "api/reports.h"
#include "core/stop_signal.h"
#include "outline_page.h"

using namespace foveal;
using namespace foveal::api;

namespace {

std::string outline_of(const foveal_model* model, const foveal_input_hint* given, size_t count,
                       int runs) {
  const Interruptible interruptible;
  const Model& engine = not_null(model, "model")->model;
  std::vector<InputHint> hints = hints_by_input(*model, given, count);
  std::vector<Datum> inputs;
  bool can_run = true;
  for (InputHint& hint : hints) {
    const Port& port = engine.module().graph.inputs[inputs.size()];
    can_run = can_run && (port.is_optional || !std::holds_alternative<std::monostate>(hint.value));
    inputs.push_back(hint.value);
    // A shape that depends on an image, say, is shown as open. Settling it would mean a run of the
    // model in the plain evaluator.
    constexpr int64_t most_read_elements = 16;
    const auto* tensor = std::get_if<Tensor>(&inputs.back());
    if (tensor != nullptr && tensor->size() > most_read_elements && port.dtype == tensor->dtype() &&
        tensor->dtype() != DType::string) {
      hint = {.shape = tensor->shape()};
    }
  }
  const RunOutline run = can_run ? outline_run(engine, inputs, runs) : RunOutline();
  return outline_report(engine, inspect(engine, hints), run);
}

}  // namespace

foveal_status foveal_model_outline(const foveal_model* model, const foveal_input_hint* hints,
                                   size_t hint_count, int runs, char** report) {
  return give(report, [&] { return new_report(outline_of(model, hints, hint_count, runs)); });
}

foveal_status foveal_model_outline_html(const foveal_model* model, const foveal_input_hint* hints,
                                        size_t hint_count, int runs, char** page) {
  return give(page, [&] {
    std::string text(page_before_report);
    // Within a script, only a '<' can start anything that HTML reads. JSON has it only in strings.
    for (const char letter : outline_of(model, hints, hint_count, runs)) {
      letter == '<' ? text += "\\u003c" : text += letter;
    }
    return new_report(text += page_after_report);
  });
}
