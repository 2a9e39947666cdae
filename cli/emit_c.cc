#include "foveal/emit_c.hpp"

#include <fmt/format.h>

#include "images.h"
#include "inputs.h"
#include "json.h"
#include "text.h"

namespace foveal::cli {

void emit_c(const Arguments& arguments) {
  if (!arguments.image.frame_size.empty())
    throw UsageError("give the frame's extents with --shape");
  const Model model = load_with_preprocess(arguments);
  const Inputs inputs(model, arguments);
  if (!inputs.files().empty()) {
    throw UsageError(
        fmt::format("to build {0} in, name its input: NAME={0}", inputs.files().front()));
  }
  const std::vector<foveal_input_hint> hints = inputs.hints();
  const Json report = Json::parse(foveal::emit_c(model, arguments.output_dir,
                                                 {.name = arguments.name.c_str(),
                                                  .hints = hints.data(),
                                                  .hint_count = hints.size(),
                                                  .external_weights = arguments.external_weights,
                                                  .openmp = arguments.openmp}));
  if (arguments.as_json) return print_json(report);

  Table summary;
  for (const std::string side : {"input", "output"}) {
    for (const Json& port : report[side + "s"]) {
      summary.push_back(
          {side, fmt::format("{}: {}[{}]", port.value("parameter", ""), port.value("dtype", ""),
                             fmt::join(port["shape"].get<std::vector<int64_t>>(), ", "))});
    }
  }
  summary.push_back({"arena (RAM)", report["arena_bytes"].dump() + " bytes"});
  summary.push_back({"weights (flash)", report["weight_bytes"].dump() + " bytes"});
  summary.push_back({"multiply-adds", with_prefix(report["multiply_adds"])});
  summary.push_back({"floating point", report["uses_floats"] ? "yes" : "none"});
  print_table("<<", summary);
}

}  // namespace foveal::cli
