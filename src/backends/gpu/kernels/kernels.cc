#include "backends/gpu/kernels/kernels.h"

#include <algorithm>

#include "ops/composites.h"
#include "ops/preprocess.h"

namespace foveal::gpu {
namespace {

/// Indices are int32, with room for the threads beyond the end.
constexpr int64_t most_elements = (int64_t{1} << 31) - (1 << 24);

/// Its places, padding included, are int32 too.
bool is_in_reach(const Window& window, const Shape& input) {
  for (int axis = 1; const WindowAxis& along : window) {
    const int64_t largest = std::max({along.span(), along.stride, std::abs(along.pad_low),
                                      std::abs(along.pad_high), along.input_dilation});
    if (largest >= 1 << 20 || input[axis++] * along.input_dilation > most_elements) return false;
  }
  return true;
}

bool has_composite_kernel(const Target& target, const Program& program, const Instruction& call) {
  // Beyond this, a thread for each window is slower than reductions.
  constexpr int64_t most_pooled = 256;
  if (const auto* pool = call.as_composite<ops::Pool>()) {
    int64_t taps = 1;
    for (const WindowAxis& along : pool->window) taps *= std::min(along.size, most_pooled + 1);
    return !pool->window.empty() && taps <= most_pooled &&
           is_in_reach(pool->window, program[call.operands[0]].type.shape);
  }
  if (const auto axes = normalized_axes(call))
    return fits_in_registers(target, call.type.shape, *axes);
  if (call.as_composite<ops::Attention>() != nullptr)
    return has_attention_kernel(target, program, call);
  return call.as_composite<Resize>() != nullptr || call.as_composite<ops::SampleFrame>() != nullptr;
}

}  // namespace

bool can_hold(const Target& target, const Type& type) {
  return loops::has_spelling(loops::carrier_of(type.dtype)) && type.size() > 0 &&
         type.size() <= most_elements && (type.dtype != DType::f64 || target.has_float64);
}

bool can_cast(DType from, DType to) {
  const auto is_half = [](DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; };
  return (loops::has_spelling(from) && loops::has_spelling(to)) ||
         (is_half(from) && to == DType::f32) || (from == DType::f32 && is_half(to));
}

bool can_write(const Target& target, const Program& program, const Instruction& instruction) {
  const auto is_held = [&](Id id) { return can_hold(target, program[id].type); };
  if (!target.has_kernels || !can_hold(target, instruction.type) ||
      !std::ranges::all_of(instruction.operands, is_held)) {
    return false;
  }
  if (instruction.applies(ScalarFn::cast))
    return can_cast(program[instruction.operands[0]].type.dtype, instruction.type.dtype);
  if (const auto* conv = instruction.as<prim::Conv>())
    return is_in_reach(conv->window, program[instruction.operands[0]].type.shape);
  if (instruction.as<prim::Call>() != nullptr)
    return has_composite_kernel(target, program, instruction);
  if (instruction.as<prim::Fft>() != nullptr) return has_fft_kernels(instruction);
  if (instruction.as<prim::TopK>() != nullptr) return has_top_k_kernel(program, instruction);
  return instruction.as<prim::Host>() == nullptr && instruction.as<prim::Loop>() == nullptr;
}

std::optional<loops::Reading> reading_of(const Program& program, const Instruction& instruction) {
  // A reduction of no more terms is a loop in whichever thread reads it.
  constexpr int64_t most_inlined_terms = 8;
  if (loops::is_product(instruction) || instruction.as_composite<ops::Attention>() != nullptr ||
      instruction.as_composite<Resize>() != nullptr) {
    return loops::Reading::often;
  }
  const bool is_long =
      instruction.as<prim::Reduce>() != nullptr &&
      program[instruction.operands[0]].type.size() > most_inlined_terms * instruction.type.size();
  if (is_long || normalized_axes(instruction)) return loops::Reading::once;
  return {};
}

void write_kernels(StepContext& context) {
  const Instruction& core = context[context.core];
  if (is_window(core)) return write_window(context);
  if (loops::is_product(core)) return write_product(context);
  if (normalized_axes(core)) return write_normalization(context);
  if (core.as_composite<ops::Attention>() != nullptr) return write_attention(context);
  if (core.as_composite<Resize>() != nullptr) return write_resize(context);
  if (core.as_composite<ops::SampleFrame>() != nullptr) return write_preprocessing(context);
  if (reading_of(context.program, core)) return write_reduction(context);
  if (core.as<prim::Cumulative>() != nullptr) return write_cumulative(context);
  if (core.as<prim::TopK>() != nullptr) return write_top_k(context);
  if (core.as<prim::Scatter>() != nullptr) return write_scatter(context);
  if (core.as<prim::Fft>() != nullptr) return write_fft(context);
  write_elements(context);
}

}  // namespace foveal::gpu
