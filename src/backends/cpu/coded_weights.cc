#include "backends/cpu/coded_weights.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "backends/cpu/constants.h"
#include "ops/packing.h"
#include "ops/quantization.h"

namespace foveal::cpu {
namespace {

using CodedSource = CodedWeights::Source;

/// The constant behind any views.
CodedSource through_views(const Program& program, Id id) {
  CodedSource source{.repeats = Dims::filled(program[id].type.shape.size(), 1)};
  for (const Id link : view_chain(program, id)) {
    const Instruction& instruction = program[link];
    const auto layout =
        is_view(instruction) ? view_layout(instruction, source.layout) : std::nullopt;
    if (!layout) source.id = link;
    source.layout = layout.value_or(Layout::dense(instruction.type.shape));
  }
  return source;
}

/// The dense constant that `id` is a copy of, if it is one.
std::optional<Id> dense_source(const Program& program, Id id) {
  const CodedSource source = through_views(program, id);
  if (!source.layout.is_dense() || source.layout.offset != 0) return {};
  return source.id;
}

/// Looks into the bytes behind 4-bit integers.
CodedSource through_nibbles(const Program& program, CodedSource source) {
  if (program[source.id].as_composite<ops::Nibbles>() == nullptr) return source;
  const std::optional<Id> bytes = dense_source(program, program[source.id].operands[0]);
  return bytes ? CodedSource{*bytes, source.layout, source.repeats, true} : source;
}

/// The operands of a dequantization.
struct Parts {
  Id codes, scales;
  std::optional<Id> zeros;
  Dims repeats;

  static std::optional<Parts> match(const Program& program, const Instruction& result) {
    const std::vector<Id>& operands = result.operands;
    const Dims ones = Dims::filled(result.type.shape.size(), 1);
    if (const auto* blocks = result.as_composite<ops::DequantizeBlocks>()) {
      return Parts{operands[0], operands[1],
                   operands.size() > 2 ? std::optional(operands[2]) : std::nullopt,
                   ones.with(blocks->axis, blocks->block_size)};
    }
    if (!result.applies(ScalarFn::mul)) return {};
    const Instruction& steps = program[operands[0]];
    const bool has_zeros = steps.applies(ScalarFn::sub);
    const Instruction& floats = has_zeros ? program[steps.operands[0]] : steps;
    if (!floats.applies(ScalarFn::cast) || floats.type != result.type) return {};
    return Parts{floats.operands[0], operands[1],
                 has_zeros ? std::optional(steps.operands[1]) : std::nullopt, ones};
  }

  CodedSource parameter(const Program& program, Id id, const Shape& shape) const {
    const CodedSource source = through_views(program, id);
    const bool is_blocked = repeats.product() > 1 && program[id].type.size() > 1;
    return {source.id, is_blocked ? source.layout : source.layout.broadcast(shape), repeats};
  }
};

/// False unless they are one small integer, or integers of the same type as the codes.
bool match_zeros(const Program& program, CodedSource zeros, DType dtype, CodedWeights& weights) {
  const Instruction& instruction = program[zeros.id];
  if (const auto* literal = instruction.as<prim::Constant>();
      literal != nullptr && instruction.type.size() == 1) {
    const double zero = literal->tensor.aligned().to_doubles().front() + weights.bias();
    if (zero != std::floor(zero) || zero < 0 || zero > UINT8_MAX) return false;
    weights.common_zero = static_cast<int>(zero);
    return true;
  }
  if (instruction.applies(ScalarFn::cast) && instruction.type.dtype == DType::f32) {
    const std::optional<Id> integers = dense_source(program, instruction.operands[0]);
    if (!integers || program[instruction.operands[0]].type.dtype != dtype) return false;
    zeros.id = *integers;
  }
  weights.zeros = through_nibbles(program, zeros);
  // Bytes that hold 4-bit codes could hold larger zeros.
  const bool is_as_narrow = info(dtype).bits == weights.bits || weights.zeros->has_nibbles;
  return program[zeros.id].type.dtype == dtype && is_as_narrow;
}

/// The length of the runs of rows over which it stays the same; 0 if it does over all.
int64_t constant_run(const CodedSource& source, const Shape& shape) {
  const int channels = shape.size() - 2;
  const auto varies = [&](int axis) {
    return source.layout.strides[axis] != 0 && shape[axis] > source.repeats[axis];
  };
  const int64_t run = varies(channels) ? source.repeats[channels] : 0;
  const bool by_tap = std::ranges::any_of(Dims::range(0, channels), varies);
  return by_tap || (run > 0 && shape.slice(0, channels).product() > 1)
             ? std::gcd(run, shape[channels])
             : run;
}

/// Where each row and each column starts; an element is at their sum.
struct Offsets {
  Offsets(const CodedSource& source, const Shape& shape) {
    const int last = shape.size() - 1;
    const auto along = [&](int axis, int64_t index) {
      return index / source.repeats[axis] * source.layout.strides[axis];
    };
    Dims index = Dims::filled(last, 0);
    do {
      int64_t& offset = rows.emplace_back(source.layout.offset);
      for (int axis = 0; axis < last; ++axis) offset += along(axis, index[axis]);
    } while (advance(index, shape.slice(0, last)));
    for (int64_t column = 0; column < shape[last]; ++column) columns.push_back(along(last, column));
  }

  std::vector<int64_t> rows, columns;
};

/// Fills [panels, ceil(depth / step), panel_columns] with `read(data, row offsets, column offset)`
/// for each `step` rows, and with zeros past the last column.
template <class T, class Read>
Packing panel_packing(Fingerprint kind, const CodedSource& source, const Shape& shape,
                      const MatrixFormat& format, int64_t step, Read read) {
  const int64_t width = format.panel_columns();
  const int64_t count = format.panels() * ceil_div(format.depth, step) * width;
  const int64_t floats = ceil_div(count * int64_t{sizeof(T)}, size_of(DType::f32));
  const auto fill = [=](const WeightView& view, float* packed, float* /*scratch*/) {
    Offsets offsets(source, shape);
    offsets.rows.resize(round_up(format.depth, step), offsets.rows.back());
    T* next = reinterpret_cast<T*>(packed);
    for (int64_t first = 0; first < format.columns; first += width) {
      const int64_t real = std::min(width, format.columns - first);
      for (int64_t row = 0; row < format.depth; row += step, next += width) {
        for (int64_t j = 0; j < real; ++j)
          next[j] = read(view.data, &offsets.rows[row], offsets.columns[first + j]);
        std::fill(next + real, next + width, T{});
      }
    }
  };
  return {fingerprint_of(kind, shape, source.layout.strides, source.layout.offset, source.repeats,
                         source.has_nibbles, step),
          floats, 0, fill};
}

float float_at(const std::byte* data, int64_t index) {
  float number = 0;
  std::memcpy(&number, data + index * sizeof number, sizeof number);
  return number;
}

template <int bits>
uint32_t code_at(const std::byte* data, int64_t index, bool has_nibbles) {
  const auto byte = static_cast<uint32_t>(data[has_nibbles ? index >> 1 : index]);
  return byte >> (has_nibbles ? (index & 1) * 4 : 0) & ((1U << bits) - 1);
}

template <int bits, bool has_nibbles>
Packing word_packing(const CodedWeights& weights, const MatrixFormat& format) {
  constexpr int per_word = 32 / bits;
  constexpr uint32_t mask = (1U << bits) - 1;
  const uint32_t sign_bits = UINT32_MAX / mask * weights.bias();
  const auto read = [sign_bits](const std::byte* data, const int64_t* rows, int64_t column) {
    uint32_t word = 0;
    for (int i = 0; i < per_word; ++i)
      word |= code_at<bits>(data, rows[i] + column, has_nibbles) << (i * bits);
    return word ^ sign_bits;
  };
  return panel_packing<uint32_t>(fingerprint_of("codes", sign_bits), weights.codes, weights.shape,
                                 format, per_word, read);
}

}  // namespace

std::optional<CodedWeights> CodedWeights::match(const Program& program, Id id) {
  CodedWeights weights{.shape = program[id].type.shape};
  Dims order = Dims::range(0, weights.shape.size());
  if (const auto* transpose = program[id].as<prim::Transpose>()) {
    order = transpose->order;
    id = program[id].operands[0];
  }
  const Shape& stored = program[id].type.shape;
  const std::optional<Parts> parts = Parts::match(program, program[id]);
  if (!parts || program[parts->scales].type.dtype != DType::f32) return {};
  const DType dtype = program[parts->codes].type.dtype;
  weights.codes = through_nibbles(program, through_views(program, parts->codes));
  weights.bits = weights.codes.has_nibbles && dtype != DType::i8 ? 4 : info(dtype).bits;
  weights.is_signed = is_signed_int(dtype);
  if (!is_integer(dtype) || (weights.bits != 4 && (weights.bits != 8 || weights.codes.has_nibbles)))
    return {};
  weights.common_zero = weights.bias();
  weights.scales = parts->parameter(program, parts->scales, stored);
  if (parts->zeros &&
      !match_zeros(program, parts->parameter(program, *parts->zeros, stored), dtype, weights))
    return {};

  for (Source* source :
       {&weights.codes, &weights.scales, weights.zeros ? &*weights.zeros : nullptr}) {
    if (source == nullptr) continue;
    // Packing would take a product apart, expecting it to be weights and their scales.
    if (program[source->id].applies(ScalarFn::mul)) return {};
    source->layout = source->layout.transposed(order);
    source->repeats = source->repeats.permuted(order);
    if (source != &weights.codes)
      weights.block = std::gcd(weights.block, constant_run(*source, weights.shape));
  }
  constexpr int64_t most_per_word = 8;
  if (weights.block == 0)
    weights.block = round_up(stored.product() / weights.shape.back(), most_per_word);
  return weights.block % most_per_word == 0 ? std::optional(weights) : std::nullopt;
}

Packing CodedWeights::code_packing(const MatrixFormat& format) const {
  if (bits == 8) return word_packing<8, false>(*this, format);
  return codes.has_nibbles ? word_packing<4, true>(*this, format)
                           : word_packing<4, false>(*this, format);
}

Packing CodedWeights::scale_packing(const MatrixFormat& format) const {
  const auto read = [](const std::byte* data, const int64_t* rows, int64_t column) {
    return float_at(data, *rows + column);
  };
  return panel_packing<float>(fingerprint_of("scales"), scales, shape, format, block, read);
}

Packing CodedWeights::zero_packing(const MatrixFormat& format) const {
  const auto read = [code = bits == 4 ? code_at<4> : code_at<8>, has_nibbles = zeros->has_nibbles,
                     bias = bias()](const std::byte* data, const int64_t* rows, int64_t column) {
    return static_cast<uint8_t>(code(data, *rows + column, has_nibbles) ^ bias);
  };
  return panel_packing<uint8_t>(fingerprint_of("zeros", bits, bias()), *zeros, shape, format, block,
                                read);
}

}  // namespace foveal::cpu
