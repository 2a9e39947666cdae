#include "ops/elementwise.h"

#include "library/family.h"
#include "ops/activations.h"

namespace foveal::library {

void add_elementwise(Family family) {
  family.add("add(a, b) -> y", {number("alpha", "1")}, "a + alpha * b.", [](const Call& call) {
    const double alpha = call.number("alpha");
    return Results(call.input(0) + (alpha == 1 ? call.input(1) : call.input(1) * alpha));
  });
  family.add("mul(a, b) -> y", {}, "a * b.",
             [](const Call& call) -> Results { return call.input(0) * call.input(1); });
  family.add("relu(x) -> y", {}, "max(x, 0).",
             [](const Call& call) -> Results { return ops::relu(call.numeric(0)); });
  family.add("sigmoid(x) -> y", {}, "1 / (1 + e^-x).",
             [](const Call& call) -> Results { return ops::sigmoid(call.floats(0)); });
  family.add("gelu(x) -> y", {flag("approximate")}, "The Gaussian error linear unit.",
             [](const Call& call) -> Results {
               return ops::gelu(call.floats(0), call.flag("approximate"));
             });
  family.add("cast(x) -> y", {element_type("dtype", required)}, "Converts to another type.",
             [](const Call& call) -> Results { return cast(call.input(0), call.dtype("dtype")); });
}

}  // namespace foveal::library
