#include "core/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace foveal {

Hasher& Hasher::bytes(const void* data, size_t size) {
  add_word(XXH3_64bits(data, size));
  return *this;
}

[[gnu::flatten]] void Hasher::add_word(uint64_t word) {
  // For short input XXH3 mixes a seed in by exclusive-or, so a word equal to the state could cancel
  // it. Hashing the pair keeps the two apart.
  const std::array<uint64_t, 2> pair{state_, word};
  state_ = XXH3_64bits(pair.data(), sizeof pair);
}

void Hasher::add(const Tensor& tensor) {
  add(tensor.type());
  if (tensor.dtype() == DType::string) {
    for (const std::string_view text : tensor.elements<std::string_view>()) add(text);
  } else {
    bytes(tensor.data(), tensor.bytes());
  }
}

}  // namespace foveal
