#include "ir/instruction.h"

#include <array>

#include "core/arithmetic.h"
#include "ir/program.h"

namespace foveal {

int64_t WindowAxis::positions(int64_t extent) const {
  require(size > 0 && stride > 0 && dilation > 0 && input_dilation > 0,
          "expected a positive window size, stride and dilation, got {}, {} and {}", size, stride,
          std::min(dilation, input_dilation));
  require(pad_low >= 0 && pad_high >= 0, "expected padding of 0 or more, got {} and {}", pad_low,
          pad_high);
  require(std::max({size, stride, dilation, input_dilation, pad_low, pad_high}) <= INT32_MAX,
          "a window's size, stride, dilation or padding is past the limit of {}", INT32_MAX);
  require(extent >= 0, "expected an extent of 0 or more, got {}", extent);
  const int64_t spread = extent == 0 ? 0 : checked_add(checked_mul(extent - 1, input_dilation), 1);
  const int64_t padded = checked_add(spread, pad_low + pad_high);
  return padded < span() ? 0 : (padded - span()) / stride + 1;
}

Shape window_shape(const Window& window) {
  Shape shape;
  for (const WindowAxis& along : window) shape.push_back(along.size);
  return shape;
}

std::optional<double> Instruction::literal() const {
  const auto* constant = as<prim::Constant>();
  const bool is_number =
      is_float(type.dtype) || is_integer(type.dtype) || type.dtype == DType::boolean;
  if (constant == nullptr || type.size() != 1 || !is_number) return {};
  return constant->tensor.to_doubles().front();
}

std::string_view Instruction::name() const {
  if (const auto* pointwise = as<prim::Pointwise>()) return to_string(pointwise->fn);
  if (const auto* call = as<prim::Call>()) return call->composite->name();
  if (const auto* host = as<prim::Host>()) return host->name;
  constexpr std::array<std::string_view, std::variant_size_v<Primitive>> names{
      "input",   "constant", "iota",   "reshape", "bitcast", "transpose", "broadcast", "slice",
      "windows", "pad",      "concat", "gather",  "scatter", "pointwise", "reduce",    "cumulative",
      "top_k",   "dot",      "conv",   "fft",     "loop",    "call",      "host",      "result"};
  return names[primitive.index()];
}

Fingerprint fingerprint_of(const Primitive& primitive) {
  Hasher hash;
  hash(primitive.index());
  std::visit(Overloaded{
                 [&](const prim::Constant& p) { hash(p.tensor); },
                 [&](const prim::Transpose& p) { hash(p.order); },
                 [&](const prim::Slice& p) { hash(p.starts, p.steps); },
                 [&](const prim::Windows& p) { hash(p.first_axis, p.window); },
                 [&](const prim::Pad& p) { hash(p.low, p.steps); },
                 [&](const prim::Concat& p) { hash(p.axis); },
                 [&](const prim::Gather& p) { hash(p.axis); },
                 [&](const prim::Scatter& p) { hash(p.combiner.value_or(ScalarFn::select)); },
                 [&](const prim::Pointwise& p) { hash(p.fn); },
                 [&](const prim::Reduce& p) { hash(p.fn, p.axes); },
                 [&](const prim::Cumulative& p) { hash(p.fn, p.axis); },
                 [&](const prim::TopK& p) { hash(p.axis, p.largest); },
                 [&](const prim::Conv& p) { hash(p.window, p.groups); },
                 [&](const prim::Fft& p) { hash(p.inverse); },
                 [&](const prim::Loop& p) { hash(p.body->fingerprint(), p.max_trips, p.carried); },
                 [&](const prim::Call& p) { hash(p.composite->name(), p.composite->settings()); },
                 [&](const prim::Host& p) { hash(p.name); },
                 [&](const prim::Result& p) { hash(p.index); },
                 []<class T>(const T&) { static_assert(std::is_empty_v<T>, "hash its settings"); },
             },
             primitive);
  return hash.result();
}

}  // namespace foveal
