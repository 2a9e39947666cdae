#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "dice.h"

namespace foveal::fuzz {

/// What to do to a file that Foveal wrote. Such a file suits one model and one build, so an input
/// is a model followed by these bytes, and the file is made afresh. All zeros do nothing.
struct Damage {
  enum class Kind : uint32_t { none, byte, word, long_word, fill, cut, append, stale_checksum };
  struct Edit {
    Kind kind;
    uint32_t place;
    std::array<char, 8> value;
  };

  /// Takes it off the end of `input`.
  static Damage taken_from(std::string& input);
  std::string bytes() const;
  void mutate(Dice& dice);

  // These write the checksum again, or nothing would get past it.
  void apply_to_cache(const std::string& path) const;
  void apply_to_checkpoint(const std::string& path) const;

  std::array<Edit, 4> edits;
};

}  // namespace foveal::fuzz
