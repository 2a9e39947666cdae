#include <algorithm>
#include <array>

#include "ops/arithmetic.h"
#include "ops/checks.h"
#include "ops/movement.h"
#include "ops/packing.h"

namespace foveal::ops {
namespace {

/// Reads the same field of every block. Each result is float32 [blocks, values].
class Blocks {
 public:
  explicit Blocks(Value rows) : rows_(rows) {}

  Value as(DType dtype, int64_t offset, int64_t count) const {
    return cast(bitcast(bytes(offset, count), dtype), DType::f32);
  }
  Value half(int64_t offset) const {
    const auto byte = [&](int64_t at) { return cast(bytes(at, 1), DType::u16); };
    return cast(bitcast(byte(offset) + byte(offset + 1) * 256, DType::f16), DType::f32);
  }
  /// `count` codes of `bits` each. A run of `run` bytes holds its first codes in the lowest bits of
  /// each byte, the next ones in the bits above those, and so on.
  Value codes(int64_t offset, int64_t count, int64_t bits, int64_t run) const {
    const int64_t size = count * bits / 8;
    const Value runs = reshape(bytes(offset, size), {rows_.dim(0), size / run, 1, run});
    const Value shifts =
        cast(positions(rows_.program(), 8 / bits, 2, 4), DType::u8) * static_cast<double>(bits);
    const Value fields = combine(ScalarFn::shift_right, runs, shifts) & ((1 << bits) - 1);
    return cast(reshape(fields, {rows_.dim(0), count}), DType::f32);
  }

 private:
  Value bytes(int64_t offset, int64_t count) const {
    return slice(rows_, 1, offset, offset + count);
  }

  Value rows_;
};

/// Cuts each row of `codes` into one part for each of its `scales`, to make [blocks, parts,
/// values].
Value scaled(Value scales, Value codes) {
  const int64_t parts = scales.dim(1);
  return unsqueeze(scales, {2}) * reshape(codes, {codes.dim(0), parts, codes.dim(1) / parts});
}

Value five_bit_codes(const Blocks& b, int64_t offset) {
  return b.codes(offset, 32, 1, 1) * 16 + b.codes(offset + 4, 32, 4, 16);
}

Value nonlinear_levels(Value codes) {
  const Tensor levels = Tensor::of<float>(
      {16}, {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113});
  return gather(codes.program().constant(levels), cast(codes, DType::i64), 0);
}

/// Q4_K and Q5_K. Eight scales and eight offsets, of six bits each, share the bytes from 4 to 15.
Value with_six_bit_parameters(const Blocks& b, Value codes) {
  const auto parameters = [&](int64_t which) {
    const Value own = b.as(DType::u8, 4 + 4 * which, 4);
    const Value top = floor(own / 64);
    const Value nibbles = slice(b.codes(12, 8, 4, 4), 1, 4 * which, 4 * which + 4);
    return b.half(2 * which) * concat({{own - top * 64, top * 16 + nibbles}}, 1);
  };
  return scaled(parameters(0), codes) - unsqueeze(parameters(1), {2});
}

Value q2_k(const Blocks& b) {
  const std::vector<Value> parameters = split(b.codes(0, 32, 4, 16), 1, 2);
  return scaled(b.half(80) * parameters[0], b.codes(16, 256, 2, 32)) -
         unsqueeze(b.half(82) * parameters[1], {2});
}

Value q3_k(const Blocks& b) {
  return scaled(b.half(108) * (b.codes(104, 16, 2, 4) * 16 + b.codes(96, 16, 4, 8) - 32),
                b.codes(0, 256, 1, 32) * 4 + b.codes(32, 256, 2, 32) - 4);
}

Value q6_k(const Blocks& b) {
  return scaled(b.half(208) * b.as(DType::i8, 192, 16),
                b.codes(128, 256, 2, 32) * 16 + b.codes(0, 256, 4, 64) - 32);
}

Value iq4_xs(const Blocks& b) {
  return scaled(b.half(0) * (b.codes(2, 8, 2, 1) * 16 + b.codes(4, 8, 4, 1) - 32),
                nonlinear_levels(b.codes(8, 256, 4, 16)));
}

Value mxfp4(const Blocks& b) {
  const Value values =
      cast(bitcast(cast(b.codes(1, 32, 4, 16), DType::u8), DType::f4e2m1), DType::f32);
  // The exponent 255 is a number here, and only half of it fits a float.
  return combine(ScalarFn::pow, 2, b.as(DType::u8, 0, 1) - 128) * (values * 2);
}

struct Format {
  std::string_view name;
  int64_t values;
  int64_t bytes;
  Value (*decode)(const Blocks&);
};

constexpr std::array formats{
    Format{"q4_0", 32, 18, [](const Blocks& b) { return b.half(0) * (b.codes(2, 32, 4, 16) - 8); }},
    Format{"q4_1", 32, 20,
           [](const Blocks& b) { return b.half(0) * b.codes(4, 32, 4, 16) + b.half(2); }},
    Format{"q5_0", 32, 22, [](const Blocks& b) { return b.half(0) * (five_bit_codes(b, 2) - 16); }},
    Format{"q5_1", 32, 24,
           [](const Blocks& b) { return b.half(0) * five_bit_codes(b, 4) + b.half(2); }},
    Format{"q8_0", 32, 34, [](const Blocks& b) { return b.half(0) * b.as(DType::i8, 2, 32); }},
    Format{"q8_1", 32, 36, [](const Blocks& b) { return b.half(0) * b.as(DType::i8, 4, 32); }},
    Format{"q2_k", 256, 84, q2_k},
    Format{"q3_k", 256, 110, q3_k},
    Format{"q4_k", 256, 144,
           [](const Blocks& b) { return with_six_bit_parameters(b, b.codes(16, 256, 4, 32)); }},
    Format{"q5_k", 256, 176,
           [](const Blocks& b) {
             return with_six_bit_parameters(b,
                                            b.codes(16, 256, 1, 32) * 16 + b.codes(48, 256, 4, 32));
           }},
    Format{"q6_k", 256, 210, q6_k},
    Format{"iq4_nl", 32, 18,
           [](const Blocks& b) { return b.half(0) * nonlinear_levels(b.codes(2, 32, 4, 16)); }},
    Format{"iq4_xs", 256, 136, iq4_xs},
    Format{"tq2_0", 256, 66,
           [](const Blocks& b) { return b.half(64) * (b.codes(0, 256, 2, 32) - 1); }},
    Format{"mxfp4", 32, 17, mxfp4},
};

}  // namespace

Value dequantize_gguf(Value bytes, std::string_view format, const Shape& shape) {
  const auto* found = std::ranges::find(formats, format, &Format::name);
  if (found == formats.end()) {
    fail(ErrorCode::unsupported, "the GGUF format '{}' is not supported", format);
  }
  Type{DType::f32, shape}.check();
  require(bytes.dtype() == DType::u8, "expected bytes, got {}", bytes.type());
  require(!shape.empty() && shape.back() % found->values == 0,
          "shape {} does not end in whole blocks of {}", shape, found->values);
  const int64_t count = shape.product() / found->values;
  require_shape(bytes, "the packed bytes", {count * found->bytes});
  return reshape(found->decode(Blocks(reshape(bytes, {count, found->bytes}))), shape);
}

}  // namespace foveal::ops
