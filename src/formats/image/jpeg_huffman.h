#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>

/// The entropy code of a sequential JPEG (ITU-T T.81, annexes C and F), for reading past it fast.
namespace foveal::image {

/// Reads from the highest bit of each byte. It looks up to 16 bytes past what it has taken.
class JpegBits {
 public:
  explicit JpegBits(const uint8_t* bytes) : start_(bytes), next_(bytes) {}

  /// At least 56 bits may then be taken.
  void refill() {
    uint64_t word = 0;
    std::memcpy(&word, next_, sizeof word);
    bits_ |= __builtin_bswap64(word) >> count_;
    next_ += (63 - count_) >> 3;
    count_ |= 56;
  }
  uint32_t peek(int count) const { return static_cast<uint32_t>(bits_ >> 1 >> (63 - count)); }
  void drop(int count) {
    bits_ <<= count;
    count_ -= count;
  }
  int64_t taken() const { return 8 * (next_ - start_) - count_; }

 private:
  const uint8_t* start_;
  const uint8_t* next_;
  uint64_t bits_ = 0;
  int count_ = 0;
};

class JpegCode {
 public:
  /// `counts` has the number of codes of each length from 1 to 16.
  JpegCode(std::span<const uint8_t, 16> counts, std::span<const uint8_t, 256> symbols);

  bool is_valid() const { return is_valid_; }
  /// For the code of the other 63 coefficients, before `skip_rest_of_block`.
  void prepare_skipping();

  // These give false for bits that are no code.

  /// Adds a block's difference to the mean of the block before.
  bool read_mean(JpegBits& bits, int32_t& mean) const {
    bits.refill();
    const Symbol size = symbol_at(bits.peek(16));
    if (size.length == 0 || size.value > 11) return false;
    bits.drop(size.length);
    const auto raw = static_cast<int32_t>(bits.peek(size.value));
    bits.drop(size.value);
    const int32_t range = 1 << size.value;
    mean = static_cast<int16_t>(mean + (2 * raw < range ? raw - range + 1 : raw));
    return true;
  }

  bool skip_rest_of_block(JpegBits& bits) const {
    for (int at = 1; at < block_size;) {
      // A skip takes at most 16 + 10 bits.
      bits.refill();
      if (!skip_some(bits, at) || (at < block_size && !skip_some(bits, at))) return false;
    }
    return true;
  }

 private:
  static constexpr int table_bits = 12;
  static constexpr int block_size = 64;
  static constexpr int end_of_block = 2 * block_size;

  struct Symbol {
    uint8_t length;  ///< Of its code; 0 for none.
    uint8_t value;
  };
  /// Some symbols, with the bits of their coefficients.
  struct Skip {
    uint8_t bits;
    uint8_t coefficients;  ///< With `end_of_block` added, if the last symbol is that.
  };

  /// From coefficient `at` on.
  [[gnu::always_inline]] bool skip_some(JpegBits& bits, int& at) const {
    Skip skip = skips_[bits.peek(table_bits)];
    // A block that fills up has no mark at its end, so a skip must not run past that.
    if (((at + skip.coefficients) & block_size) != 0) [[unlikely]] {
      skip = skip_of(symbol_at(bits.peek(16)));
      if (skip.bits == 0) return false;
    }
    bits.drop(skip.bits);
    at += skip.coefficients;
    return true;
  }
  /// Of no bits for a symbol that has no meaning.
  static Skip skip_of(Symbol symbol) {
    const int zeros = symbol.value >> 4;
    const int size = symbol.value & 15;
    if (size > 10) return {};
    return {static_cast<uint8_t>(symbol.length + size),
            static_cast<uint8_t>(size == 0 && zeros != 15 ? end_of_block : zeros + 1)};
  }
  Symbol symbol_at(uint32_t next_16_bits) const {
    const Symbol symbol = short_symbols_[next_16_bits >> (16 - table_bits)];
    return symbol.length != 0 ? symbol : long_symbol_at(next_16_bits);
  }
  Symbol long_symbol_at(uint32_t next_16_bits) const;

  std::span<const uint8_t, 16> counts_;
  std::span<const uint8_t, 256> symbols_;
  bool is_valid_ = true;
  // By the next bits.
  std::array<Symbol, 1 << table_bits> short_symbols_{};
  std::array<Skip, 1 << table_bits> skips_{};  ///< Over all the codes that those bits hold.
};

}  // namespace foveal::image
