#include "backends/cpu/steps/compressed.h"

#include <bit>
#include <cstring>

#include "backends/cpu/coded_weights.h"
#include "backends/cpu/kernels/compressed.h"
#include "backends/cpu/steps/window_rows.h"
#include "ops/pruned.h"

namespace foveal::cpu {
namespace {

constexpr int64_t pruned_side = ops::PrunedTiles::side;

/// Compressed weights as the inputs of a step that follow its first.
struct CompressedOperands {
  std::string_view name;
  std::vector<Place> places;
  std::function<CompressedMatrix(const Work&)> bind;
};

std::optional<CompressedOperands> coded_operands(Builder& builder, Id id,
                                                 const MatrixFormat& format) {
  const std::optional<CodedWeights> weights = CodedWeights::match(builder.program(), id);
  if (!weights) return {};
  std::vector places{builder.packed(weights->codes.id, weights->code_packing(format)),
                     builder.packed(weights->scales.id, weights->scale_packing(format))};
  const bool has_zeros = weights->zeros.has_value();
  if (has_zeros)
    places.push_back(builder.packed(weights->zeros->id, weights->zero_packing(format)));
  const auto bind = [bits = weights->bits, block = weights->block, zero = weights->common_zero,
                     has_zeros](const Work& work) {
    return CodedMatrix{bits,
                       block,
                       work.operand<uint32_t>(1),
                       work.operand<float>(2),
                       has_zeros ? work.operand<uint8_t>(3) : nullptr,
                       zero};
  };
  return CompressedOperands{weights->bits == 4 ? "product by int4" : "product by int8",
                            std::move(places), bind};
}

/// The strips of a `PrunedMatrix`, and then its tiles. Checks that the three tensors agree, since
/// the kernel does not.
Packing tile_packing(const Instruction& kinds, const Type& masks, int64_t values, int64_t strips) {
  const auto fill = [=, tensor = kinds.as<prim::Constant>()->tensor](const WeightView& view,
                                                                     float* packed, float*) {
    using enum ops::TileKind;
    auto* starts = reinterpret_cast<PrunedMatrix::Strip*>(packed);
    auto* const first = reinterpret_cast<uint32_t*>(starts + strips);
    uint32_t* next = first;
    int64_t masks_taken = 0, values_taken = 0;
    const int64_t per_strip = tensor.size() / strips;
    for (int64_t tile = 0; const ops::TileKind kind : tensor.elements<ops::TileKind>()) {
      if (tile++ % per_strip == 0) *starts++ = {next - first, values_taken};
      *next++ = static_cast<uint32_t>(std::min(kind, masked));
      if (kind == dense) values_taken += pruned_side * pruned_side;
      if (kind < masked) continue;
      require(kind <= with_signs && masks_taken < masks.shape[0], "the pruned weights are damaged");
      std::memcpy(next, view.data + masks_taken * masks.shape[1], masks.shape[1]);
      masks_taken += kind == with_signs ? 2 : 1;
      for (int64_t row = 0; row < pruned_side; ++row) values_taken += std::popcount(*next++);
    }
    require(values_taken == values, "the pruned weights are damaged");
    std::fill(next, first + tensor.size() + masks.shape[0] * pruned_side, 0);
  };
  const int64_t bytes = strips * int64_t{sizeof(PrunedMatrix::Strip)} + masks.bytes();
  // The weight's own fingerprint covers the masks alone.
  return {.format = fingerprint_of("tiles", kinds.as<prim::Constant>()->tensor, values, strips),
          .floats = bytes / size_of(DType::f32) + kinds.type.size(),
          .scratch_floats = 0,
          .fill = fill,
          .holds_offsets = true};
}

Packing value_packing(int64_t count) {
  const auto fill = [count](const WeightView& view, float* packed, float* /*scratch*/) {
    std::copy_n(view.data, count * size_of(DType::f32), reinterpret_cast<std::byte*>(packed));
    std::fill_n(packed + count, PrunedMatrix::values_read_past_end, 0);
  };
  return {fingerprint_of("values"), count + PrunedMatrix::values_read_past_end, 0, fill};
}

std::optional<CompressedOperands> pruned_operands(Builder& builder, Id id,
                                                  const MatrixFormat& format) {
  const Program& program = builder.program();
  const std::vector<Id>& parts = program[id].operands;
  if (program[id].as_composite<ops::ExpandPruned>() == nullptr ||
      !std::ranges::all_of(parts, [&](Id part) { return program[part].as<prim::Constant>(); }))
    return {};
  const int64_t strips = ceil_div(format.columns, pruned_side);
  const int64_t values = program[parts[2]].type.size();
  const auto bind = [strips](const Work& work) {
    const auto* starts = work.operand<PrunedMatrix::Strip>(1);
    return PrunedMatrix{starts, reinterpret_cast<const uint32_t*>(starts + strips),
                        work.operand<float>(2)};
  };
  return CompressedOperands{
      "product by pruned",
      {builder.packed(parts[1],
                      tile_packing(program[parts[0]], program[parts[1]].type, values, strips)),
       builder.packed(parts[2], value_packing(values))},
      bind};
}

class CompressedKernel final : public Kernel {
 public:
  CompressedKernel(const Geometry& geometry, const MatrixFormat& format, const Place& input,
                   const CompressedOperands& weights, int64_t output_stride,
                   const EpilogueOperands& epilogue, int output)
      : g_(geometry),
        format_(format),
        windows_(g_, 1, input, {}),
        bind_(weights.bind),
        output_stride_(output_stride),
        epilogue_(epilogue),
        output_(output) {
    const int64_t scratch = windows_.scratch_elements() + format.depth * expanded_columns(format);
    traits_ = {
        .name = weights.name,
        .cycles = multiply_cycles(format, g_.pixels()) + epilogue.cycles(g_.pixels() * g_.filters),
        .multiply_adds = g_.pixels() * format.columns * format.depth,
        .scratch_bytes = scratch * size_of(DType::f32)};
    size_ = {.lines = g_.lines(),
             .panels = ceil_div(format.columns, pruned_side),
             .cycles = traits_.cycles,
             .weight_floats = format.size(),
             .input_floats = g_.input_shape().product()};
  }

  void run(const Work& work) const override {
    const bool by_columns = splits_by_columns(size_, work.share.count);
    const Range strips = (by_columns ? work.share : Share{}).of(size_.panels);
    const int64_t per_strip = pruned_side / format_.panel_columns();
    const Range panels{strips.begin * per_strip,
                       std::min(strips.end * per_strip, format_.panels())};
    const Epilogue epilogue = epilogue_.bind(work);
    const CompressedMatrix weights = bind_(work);
    auto* scratch = work.scratch_as<float>();
    const auto multiply_chunk = [&](const Rows& rows, int64_t pixel) {
      multiply_compressed({.left = rows,
                           .format = format_,
                           .panels = panels,
                           .output = work.operand<float>(output_) + pixel * output_stride_,
                           .output_stride = output_stride_,
                           .epilogue = epilogue.from(pixel, 0)},
                          weights, scratch + windows_.scratch_elements());
    };
    windows_.for_each_chunk(work.operand<float>(0),
                            by_columns ? Range{0, g_.lines()} : work.part(g_.lines()), scratch, 0,
                            multiply_chunk);
  }

 private:
  Geometry g_;
  MatrixFormat format_;
  WindowRows windows_;
  decltype(CompressedOperands::bind) bind_;
  ProductSize size_;
  int64_t output_stride_;
  EpilogueOperands epilogue_;
  int output_;
};

}  // namespace

bool try_to_add_compressed_layer(Builder& builder, const Group& group, const Geometry& geometry) {
  const std::vector<Id>& operands = builder.program()[group.head()].operands;
  if (!builder.is_weight(operands[1])) return false;
  const MatrixFormat format{geometry.taps() * geometry.channels, geometry.filters};
  std::optional<CompressedOperands> weights = coded_operands(builder, operands[1], format);
  if (!weights) weights = pruned_operands(builder, operands[1], format);
  if (!weights) return false;

  std::vector<Place> inputs{image_place(builder, operands[0], geometry)};
  inputs.insert(inputs.end(), weights->places.begin(), weights->places.end());
  const EpilogueOperands epilogue(builder, group, inputs);
  const Place result = builder.matrix_result(group.root());
  auto kernel = std::make_unique<CompressedKernel>(geometry, format, inputs.front(), *weights,
                                                   *result.row_stride(), epilogue, inputs.size());
  builder.add(std::move(kernel), std::move(inputs), {result});
  return true;
}

}  // namespace foveal::cpu
