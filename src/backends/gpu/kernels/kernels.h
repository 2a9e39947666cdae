#pragma once

#include <optional>

#include "backends/gpu/kernels/writer.h"

/// Each `write_` function adds the kernels of one kind of step to its context.
namespace foveal::gpu {

bool can_hold(const Target& target, const Type& type);
bool can_cast(DType from, DType to);
/// Whether kernels can compute it as it stands.
bool can_write(const Target& target, const Program& program, const Instruction& instruction);
/// For `FusionRules`.
std::optional<loops::Reading> reading_of(const Program& program, const Instruction& instruction);
void write_kernels(StepContext& context);

// elements.cc
void write_elements(StepContext& context);
/// Copies `source` into the root from index `begin` of `axis` on.
void write_part(StepContext& context, Id source, int axis, int64_t begin);
void write_scatter(StepContext& context);
bool has_fft_kernels(const Instruction& fft);
void write_fft(StepContext& context);

// lines.cc
void write_reduction(StepContext& context);
/// For softmax, its logarithm and normalisation; nothing for other instructions.
std::optional<Dims> normalized_axes(const Instruction& instruction);
bool fits_in_registers(const Target& target, const Shape& shape, const Dims& axes);
void write_normalization(StepContext& context);
void write_cumulative(StepContext& context);
bool has_top_k_kernel(const Program& program, const Instruction& top_k);
void write_top_k(StepContext& context);

// product.cc
void write_product(StepContext& context);

// window.cc
/// A pool, or a convolution whose groups are too narrow for tiles.
bool is_window(const Instruction& instruction);
void write_window(StepContext& context);
/// Runs `body` with the place that `tap` reads for `pixel`, unless that is padding.
void under_tap(KernelWriter& writer, const WindowAxis& along, int64_t extent, const Index& pixel,
               const Index& tap, FunctionRef<void(const Index&)> body);
/// The same on each of the spatial axes of `input` that there are `taps` for.
void under_taps(KernelWriter& writer, const Window& window, const Shape& input,
                const Indices& pixel, const Indices& taps, FunctionRef<void(const Indices&)> body);

// attention.cc
bool has_attention_kernel(const Target& target, const Program& program,
                          const Instruction& attention);
void write_attention(StepContext& context);

// images.cc
/// `ops::Resample` along several axes at once. The operands are x and each axis's two tables.
struct Resize final : Composite {
  explicit Resize(const Dims& axes) : axes(axes) {}
  std::string_view name() const override { return "resize"; }
  Fingerprint settings() const override { return fingerprint_of(axes); }
  std::vector<Value> decompose(std::span<const Value> operands) const override;

  Dims axes;
};
void write_resize(StepContext& context);
void write_preprocessing(StepContext& context);

}  // namespace foveal::gpu
