#include "backends/cpu/steps/convolution.h"

#include "backends/cpu/steps/compressed.h"
#include "backends/cpu/steps/direct_convolution.h"
#include "backends/cpu/steps/window.h"
#include "backends/cpu/steps/winograd.h"

namespace foveal::cpu {
namespace {

bool keeps_groups_in_vectors(const Geometry& geometry, int64_t groups) {
  const int64_t group_channels = geometry.channels / groups;
  const int64_t lanes = target().lanes;
  return groups > 1 && geometry.channels == geometry.filters && group_channels < lanes &&
         lanes % group_channels == 0;
}

/// The tiles that beat the direct convolution by most, if any do.
std::optional<WinogradShape> best_winograd(const Geometry& geometry, Precision precision) {
  if (!fits_winograd(geometry.down)) return {};
  std::optional<WinogradShape> best;
  double least = direct_cycles(geometry, precision);
  for (const WinogradShape shape : {WinogradShape{2, 2}, {4, 4}, {4, 1}}) {
    if (shape.width == 1 ? geometry.across != WindowAxis{} : !fits_winograd(geometry.across))
      continue;
    if (const double cycles = winograd_cycles(geometry, shape, precision); cycles < least) {
      least = cycles;
      best = shape;
    }
  }
  return best;
}

}  // namespace

void add_convolution(Builder& builder, const Group& group) {
  const Instruction& head = builder.program()[group.head()];
  const Shape& input = builder.program()[head.operands[0]].type.shape;
  const Shape& output = head.type.shape;
  const prim::Conv conv =
      head.as<prim::Conv>() != nullptr ? *head.as<prim::Conv>() : prim::Conv{{}, 1};

  Geometry geometry = Geometry::of_product(input, output, conv.window);
  if (keeps_groups_in_vectors(geometry, conv.groups)) {
    add_window_convolution(builder, group);
    return;
  }
  if (conv.groups == 1 && try_to_add_compressed_layer(builder, group, geometry)) return;
  geometry.packs_every_run = !builder.is_weight(head.operands[1]);
  const bool may_transform =
      conv.groups == 1 && (builder.allows_rounding(head.operands[1]) ||
                           (geometry.packs_every_run && builder.is_training()));
  if (const auto shape =
          may_transform ? best_winograd(geometry, builder.options().precision) : std::nullopt) {
    add_winograd(builder, group, geometry, *shape);
  } else {
    add_direct_convolution(builder, group, geometry, conv.groups);
  }
}

}  // namespace foveal::cpu
