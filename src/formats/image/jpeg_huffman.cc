#include "formats/image/jpeg_huffman.h"

#include <algorithm>

namespace foveal::image {

JpegCode::JpegCode(std::span<const uint8_t, 16> counts, std::span<const uint8_t, 256> symbols)
    : counts_(counts), symbols_(symbols) {
  size_t index = 0;
  for (int length = 1, code = 0; length <= 16; ++length, code *= 2) {
    const int count = counts[length - 1];
    is_valid_ = code + count <= 1 << length && index + count <= symbols.size();
    if (!is_valid_) return;
    for (int i = 0; i < count; ++i, ++code, ++index) {
      if (length > table_bits) continue;
      std::fill_n(&short_symbols_[code << (table_bits - length)], 1 << (table_bits - length),
                  Symbol{static_cast<uint8_t>(length), symbols[index]});
    }
  }
}

void JpegCode::prepare_skipping() {
  for (size_t next_bits = 0; Skip & skip : skips_) {
    while (skip.bits < table_bits && skip.coefficients < block_size) {
      const Symbol symbol = short_symbols_[(next_bits << skip.bits) % skips_.size()];
      if (symbol.length == 0 || skip.bits + symbol.length > table_bits) break;
      const Skip more = skip_of(symbol);
      if (more.bits == 0 || skip.coefficients + more.coefficients % end_of_block >= block_size)
        break;
      skip.bits += more.bits;
      skip.coefficients += more.coefficients;
    }
    // This overfills any block, which sends a long code the slow way.
    if (skip.bits == 0) skip.coefficients = block_size;
    ++next_bits;
  }
}

JpegCode::Symbol JpegCode::long_symbol_at(uint32_t next_16_bits) const {
  uint32_t first = 0;
  uint32_t index = 0;
  for (uint8_t length = 1; length <= 16; ++length) {
    const uint32_t count = counts_[length - 1];
    const uint32_t place = (next_16_bits >> (16 - length)) - first;
    if (place < count) return {length, symbols_[index + place]};
    first = 2 * (first + count);
    index += count;
  }
  return {};
}

}  // namespace foveal::image
