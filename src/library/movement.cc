#include "ops/movement.h"

#include "library/family.h"

namespace foveal::library {

void add_movement(Family family) {
  family.add("reshape(x) -> y", {integers("shape", required)},
             "The same elements under a new shape.", [](const Call& call) -> Results {
               const Value x = call.input(0);
               return reshape(x, ops::inferred_shape(call.dims("shape"), x.size()));
             });
  family.add("concat(parts...) -> y", {integer("axis", "0")}, "Joins tensors along an axis.",
             [](const Call& call) -> Results {
               return concat(call.inputs(), call.integer("axis"));
             });
  family.add("unstack(x) -> parts...", {integer("axis", "0")}, "Every slice along an axis.",
             [](const Call& call) -> Results {
               return ops::unstack(call.input(0), call.integer("axis"));
             });
  family.add("pad(x) -> y",
             {integers("low", required), integers("high", required),
              choice("mode", "constant reflect edge")},
             "Adds elements at both ends of each axis.", [](const Call& call) -> Results {
               return ops::pad(call.input(0), call.dims("low"), call.dims("high"),
                               call.choice<ops::PadMode>("mode"));
             });
  family.add("tensor_list_from_tensor(x) -> list[]", {}, "A list of the slices of the first axis.",
             [](const Call& call) -> Results {
               return std::vector<Item>{ops::unstack(call.input(0), 0)};
             });
}

}  // namespace foveal::library
