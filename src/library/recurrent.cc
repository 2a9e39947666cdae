#include "ops/recurrent.h"
#include <algorithm>
#include "library/family.h"
#include "library/options.h"
#include "ops/elementwise.h"
#include "ops/movement.h"

namespace foveal::library {
namespace {

ops::Recurrence first_layer(const Call& call) {
  ops::Recurrence layer;
  layer.input_weights = call.floats(1);
  layer.recurrent_weights = call.floats(2);
  layer.bias = call.floats(3);
  layer.initial_h = call.floats(4);
  layer.direction = call.choice<ops::Direction>("direction");
  return layer;
}

Results gru(const Call& call) {
  ops::Recurrence layer = first_layer(call);
  layer.lengths = call.integers(5);
  const ops::RecurrentResults results = ops::gru(call.floats(0), layer);
  return {results.y, results.h};
}

Results lstm(const Call& call) {
  constexpr int first_deeper = 6;
  ops::Recurrence layer = first_layer(call);
  const int per_layer = layer.bias ? 3 : 2;
  const int deeper = std::max(call.input_count() - first_deeper, 0);
  require(deeper % per_layer == 0, "input 'deeper': expected {} tensors for each layer, got {}",
          per_layer, deeper);
  const int layers = 1 + deeper / per_layer;
  const auto states = [&](int index) {
    const Value all = call.ranked(call.floats(index), index, 3);
    return all ? ops::split(all, 0, layers) : std::vector<Value>(layers);
  };
  std::vector<Value> h = states(4), c = states(5);
  const double p = call.within("dropout", 0, 1);
  Value y;
  for (int i = 0; i < layers; ++i) {
    Value x = i == 0 ? call.floats(0) : ops::merge_from(ops::swap_axes(y, 1, 2), 2);
    if (i > 0) {
      const int first = first_deeper + (i - 1) * per_layer;
      layer.input_weights = call.floats(first);
      layer.recurrent_weights = call.floats(first + 1);
      if (layer.bias) layer.bias = call.floats(first + 2);
      if (call.flag("training") && p > 0)
        x = ops::dropout(x, scalar_like(widen(x), p), seed_of(call, i)).y;
    }
    layer.initial_h = h[i];
    const ops::RecurrentResults results = ops::lstm(x, layer,
                                                    {.initial_c = c[i],
                                                     .zoneout_h = call.within("zoneout_h", 0, 1),
                                                     .zoneout_c = call.within("zoneout_c", 0, 1)});
    y = results.y;
    h[i] = results.h;
    c[i] = results.c;
  }
  return {y, concat(h, 0), concat(c, 0)};
}

}  // namespace

void add_recurrent(Family family) {
  constexpr Declared direction = choice("direction", "forward reverse bidirectional");
  family.add(
      "lstm(x, input_weights, recurrent_weights, bias?, initial_h?, initial_c?, deeper...) -> y, "
      "h, c",
      {direction, number("zoneout_h", "0"), number("zoneout_c", "0"), number("dropout", "0"),
       flag("training"), keys},
      "Long short-term memory over [T, B, I], laid out as in ONNX. Deeper layers list their "
      "weights and bias in turn, and the states of all are joined on the first axis.",
      lstm);
  family.add("gru(x, input_weights, recurrent_weights, bias?, initial_h?, lengths?) -> y, h",
             {direction},
             "Gated recurrent units over [T, B, I], laid out as in ONNX; the reset comes before "
             "the product.",
             gru);
}

}  // namespace foveal::library
