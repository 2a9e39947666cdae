#include "ops/activations.h"

#include <algorithm>
#include <array>

#include "library/options.h"
#include "ops/elementwise.h"
#include "ops/quantization.h"

namespace foveal::library {
namespace {

using Coefficients = std::array<double, 2>;

struct Activation {
  std::string_view name;
  Value (*apply)(Value x, Coefficients p);
  /// With these it also has an entry of its own.
  std::string_view signature = {};
  std::string_view doc = {};
  /// Those that are left out of a list of parameters have these defaults.
  std::array<Declared, 2> parameters = {};
  bool takes_integers = false;
};

Value as_it_is(Value x, Coefficients /*p*/) { return x; }

template <ScalarFn fn>
Value plain(Value x, Coefficients /*p*/) {
  return pointwise(fn, x);
}

Value bounded(Value x, double low, double high) {
  require(low <= high, "expected a lower bound that is not above the upper, got {} and {}", low,
          high);
  return ops::clip(x, is_float(x.dtype()) ? low : std::max(low, lowest_value(x.dtype())),
                   is_float(x.dtype()) ? high : std::min(high, highest_value(x.dtype())));
}

constexpr auto activations = std::to_array<Activation>({
    {.name = "identity", .apply = as_it_is, .takes_integers = true},
    {"relu",
     [](Value x, Coefficients p) { return p[0] != 0 ? ops::relu(x) : ops::where(x > 0, x, 0); },
     "relu(x) -> y",
     "max(x, 0); NaN becomes 0 unless it propagates.",
     {flag("propagate_nan", true)},
     true},
    {"relu6",
     [](Value x, Coefficients) { return bounded(x, 0, 6); },
     "relu6(x) -> y",
     "clip(x, 0, 6).",
     {},
     true},
    {.name = "relu1",
     .apply = [](Value x, Coefficients) { return bounded(x, -1, 1); },
     .takes_integers = true},
    {.name = "clipped_relu",
     .apply = [](Value x, Coefficients p) { return bounded(x, 0, p[0]); },
     .parameters = {number("ceiling", "6")},
     .takes_integers = true},
    {.name = "hard_tanh",
     .apply = [](Value x, Coefficients p) { return bounded(x, p[0], p[1]); },
     .parameters = {number("low", "-1"), number("high", "1")},
     .takes_integers = true},
    {"leaky_relu",
     [](Value x, Coefficients p) { return ops::leaky_relu(x, p[0]); },
     "leaky_relu(x) -> y",
     "x where it is positive, and slope * x elsewhere.",
     {number("slope", "0.01")}},
    {"elu",
     [](Value x, Coefficients p) { return ops::elu(x, p[0]); },
     "elu(x) -> y",
     "x where it is positive, and alpha * (e^x - 1) elsewhere.",
     {number("alpha", "1")}},
    {"selu",
     [](Value x, Coefficients) { return ops::selu(x, 1.6732632423543772, 1.0507009873554805); },
     "selu(x) -> y", "The elu with the alpha and the scale that keep mean and variance."},
    {"thresholded_relu",
     [](Value x, Coefficients p) { return ops::thresholded_relu(x, p[0]); },
     "thresholded_relu(x) -> y",
     "x where it is above the threshold, and 0 elsewhere.",
     {number("threshold", "1")}},
    {"sigmoid", plain<ScalarFn::sigmoid>, "sigmoid(x) -> y", "1 / (1 + e^-x)."},
    {"hard_sigmoid",
     [](Value x, Coefficients p) { return ops::hard_sigmoid(x, p[0], p[1]); },
     "hard_sigmoid(x) -> y",
     "clip(alpha * x + beta, 0, 1).",
     {number("alpha", "0.16666666666666666"), number("beta", "0.5")}},
    {"tanh", plain<ScalarFn::tanh>, "tanh(x) -> y", "The hyperbolic tangent."},
    {"softsign", [](Value x, Coefficients) { return ops::softsign(x); }, "softsign(x) -> y",
     "x / (1 + abs(x))."},
    {"softplus", [](Value x, Coefficients) { return ops::softplus(x); }, "softplus(x) -> y",
     "ln(1 + e^x), without overflow."},
    {"swish",
     [](Value x, Coefficients p) { return ops::swish(x, p[0]); },
     "swish(x) -> y",
     "x * sigmoid(scale * x).",
     {number("scale", "1")}},
    {"hard_swish", plain<ScalarFn::hard_swish>, "hard_swish(x) -> y", "x * relu6(x + 3) / 6."},
    {"gelu",
     [](Value x, Coefficients p) { return ops::gelu(x, p[0] != 0); },
     "gelu(x) -> y",
     "x times the normal distribution up to x, or the approximation of that with tanh.",
     {flag("approximate")}},
    {.name = "abs", .apply = plain<ScalarFn::abs>, .takes_integers = true},
    {.name = "sign", .apply = plain<ScalarFn::sign>, .takes_integers = true},
});

std::string_view kinds() {
  // It lasts as long as the table, which points into it.
  static const std::string& all = *[] {
    auto* names = new std::string;
    for (const Activation& activation : activations) names->append(activation.name).append(" ");
    return names;
  }();
  return all;
}

Declarations parameters_of(const Activation& activation) {
  Declarations parameters(activation.parameters.begin(), activation.parameters.end());
  std::erase_if(parameters, [](const Declared& declared) { return declared.name.empty(); });
  return parameters;
}

double as_number(const Attribute& value) {
  const auto* number = std::get_if<double>(&value);
  return number != nullptr ? *number : static_cast<double>(std::get<int64_t>(value));
}

/// By the attributes that choose the kind and list its parameters.
Value apply_chosen(const Call& call, Value x, std::string_view kind, std::string_view list) {
  const Activation& activation = activations[call.choice<int>(kind)];
  const Declarations declared = parameters_of(activation);
  const std::span given = call.all_numbers(list);
  require(given.size() <= declared.size(), "attribute '{}': {} takes at most {}, got {}", list,
          activation.name, declared.size(), given.size());
  require(is_float(x.dtype()) || activation.takes_integers,
          "attribute '{}': {} takes floats, got {}", kind, activation.name, x.dtype());
  Coefficients numbers{};
  for (size_t i = 0; i < declared.size(); ++i)
    numbers[i] = i < given.size() ? given[i] : as_number(fallback_of(declared[i]));
  return concerning(list, [&] { return activation.apply(x, numbers); });
}

Value any_kind(const Call& call) {
  Value x = widen(call.numeric(0));
  if (!call.flag("propagate_nan")) x = ops::where(ops::equal(x, x), x, 0);
  return cast(apply_chosen(call, x, "kind", "parameters"), call.input(0).dtype());
}

Value prelu(const Call& call) {
  const auto [v, dtype] = mixture_of(
      call, {call.floats(0), ops::along_axis(reshape(call.floats(1), {call.input(1).size()}),
                                             call.input(0).shape(), call.integer("axis"))});
  return cast(ops::prelu(v[0], v[1]), dtype);
}

}  // namespace

Declarations fused_activation() {
  return {choice("activation", kinds()), numbers("activation_parameters", unset)};
}

Value activated(const Call& call, Value y) {
  return call.has("activation") ? apply_chosen(call, y, "activation", "activation_parameters") : y;
}

void add_activations(Family family) {
  family.add("activation(x) -> y",
             {choice("kind", kinds()), numbers("parameters", unset), flag("propagate_nan", true)},
             "The activation of that kind, with the attributes of its own entry as parameters; "
             "clipped_relu takes a ceiling, and hard_tanh two bounds. NaN counts as 0 unless it "
             "propagates.",
             any_kind);
  for (const Activation& activation : activations) {
    if (activation.signature.empty()) continue;
    family.add(activation.signature, parameters_of(activation), activation.doc,
               [&activation](const Call& call) {
                 Coefficients numbers{};
                 std::ranges::transform(call.node().attributes, numbers.begin(),
                                        [](const auto& named) { return as_number(named.second); });
                 const Value x = activation.takes_integers ? call.numeric(0) : call.floats(0);
                 return cast(activation.apply(widen(x), numbers), x.dtype());
               });
  }
  family.add("prelu(x, slope) -> y", {integer("axis", "1")},
             "leaky_relu with one slope, or one for each index of the axis.", prelu);
}

}  // namespace foveal::library
