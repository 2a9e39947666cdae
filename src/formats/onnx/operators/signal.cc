#include "ops/signal.h"

#include <array>

#include "formats/onnx/operators/adapter.h"
#include "ops/audio.h"

namespace foveal::onnx {
namespace {

Results dft(const NodeContext& node) {
  const Value x = node.input(0);
  const int64_t axis = node.optional(2) ? fetch_integer(node.input(2))
                                        : node.integer("axis", node.version() < 20 ? 1 : -2);
  const bool inverse = node.flag("inverse"), one_sided = node.flag("onesided");
  const int64_t whole = inverse && one_sided ? 2 * (x.dim(axis) - 1) : x.dim(axis);
  const int64_t length = node.optional(1) ? fetch_integer(node.input(1)) : whole;
  return (inverse ? ops::inverse_dft : ops::dft)(x, axis, length, one_sided);
}

Results stft(const NodeContext& node) {
  const Value signal = node.input(0), window = node.optional(2);
  const int64_t whole = window ? window.size() : signal.dim(1);
  return ops::stft(signal, fetch_integer(node.input(1)),
                   node.optional(3) ? fetch_integer(node.input(3)) : whole, window,
                   node.flag("onesided", true));
}

Value in_output_type(const NodeContext& node, Value x) {
  return cast(x, dtype_attribute(node, "output_datatype", DType::f32));
}

Value window(const NodeContext& node, std::initializer_list<double> coefficients) {
  return in_output_type(node, ops::cosine_window(node.program(), fetch_integer(node.input(0)),
                                                 node.flag("periodic", true), coefficients));
}

Results blackman_window(const NodeContext& node) { return window(node, {0.42, -0.5, 0.08}); }

Results hamming_window(const NodeContext& node) {
  const double alpha = node.version() < 29 ? 25.0 / 46 : 0.54;
  return window(node, {node.number("alpha", alpha), -node.number("beta", 1 - alpha)});
}

Results hann_window(const NodeContext& node) { return window(node, {0.5, -0.5}); }

Results mel_weight_matrix(const NodeContext& node) {
  const ops::MelBands bands{fetch_integer(node.input(0)), fetch_integer(node.input(1)),
                            fetch_integer(node.input(2)), fetch_number(node.input(3)),
                            fetch_number(node.input(4))};
  return in_output_type(node, ops::mel_weights(node.program(), bands));
}

constexpr auto signal_table = std::to_array<Operator>({
    {"BlackmanWindow", "output_datatype periodic", blackman_window},
    {"DFT", "axis inverse onesided", dft},
    {"HammingWindow", "alpha beta output_datatype periodic", hamming_window},
    {"HannWindow", "output_datatype periodic", hann_window},
    {"MelWeightMatrix", "output_datatype", mel_weight_matrix},
    {"STFT", "onesided", stft},
});

}  // namespace

std::span<const Operator> signal_operators() { return signal_table; }

}  // namespace foveal::onnx
