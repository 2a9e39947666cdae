#include "damage.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <vector>

#include "harness.h"

namespace foveal::fuzz {
namespace {

/// As the library's `Hasher` chains them.
uint64_t checksum(std::initializer_list<std::string_view> parts) {
  std::array<uint64_t, 2> pair{};
  for (const std::string_view part : parts) {
    pair[1] = XXH3_64bits(part.data(), part.size());
    pair[0] = XXH3_64bits(pair.data(), sizeof pair);
  }
  return pair[0];
}

void seal_cache(std::string& file, const std::string& name) {
  if (file.size() < sizeof(uint64_t)) return;
  const std::string_view block(file.data(), file.size() - sizeof(uint64_t));
  constexpr size_t piece_bytes = 1 << 20;
  std::vector<uint64_t> pieces;
  for (size_t at = 0; at < block.size(); at += piece_bytes)
    pieces.push_back(checksum({block.substr(at, piece_bytes)}));
  const uint64_t sum =
      checksum({name, {reinterpret_cast<char*>(pieces.data()), pieces.size() * sizeof(uint64_t)}});
  std::memcpy(&file[block.size()], &sum, sizeof sum);
}

void seal_checkpoint(std::string& file, const std::string& /*name*/) {
  constexpr size_t checksum_at = 32, note_bytes_at = 40, counters_at = 48, note_at = 112;
  if (file.size() < note_at) return;
  uint64_t note_bytes = 0;
  std::memcpy(&note_bytes, &file[note_bytes_at], sizeof note_bytes);
  const std::string_view all = file;
  const std::string_view note = all.substr(note_at, note_bytes);
  const uint64_t sum = checksum(
      {all.substr(counters_at, note_at - counters_at), note, all.substr(note_at + note.size())});
  std::memcpy(&file[checksum_at], &sum, sizeof sum);
}

void apply_damage(const Damage& damage, const std::string& path,
                  void (*seal)(std::string&, const std::string&)) {
  const std::string name = std::filesystem::path(path).filename();
  const std::string whole = read_bytes(path);
  std::string file = whole;
  seal(file, name);
  if (file != whole) report_finding("the format's checksum has changed: update damage.cc");

  bool seals = true;
  for (const auto& [kind, place, value] : damage.edits) {
    const size_t at = place % std::max<size_t>(file.size(), 1);
    const auto write = [&, &value = value](size_t count) {
      for (size_t i = 0; i < count && at + i < file.size(); ++i) file[at + i] = value[i % 8];
    };
    using enum Damage::Kind;
    switch (kind) {
      case byte: write(1); break;
      case word: write(4); break;
      case long_word: write(8); break;
      case fill: write(file.size()); break;
      case cut: file.resize(at); break;
      case append: file.append(value.data(), 1 + place % value.size()); break;
      case stale_checksum: seals = false; break;
      default: break;
    }
  }
  if (seals) seal(file, name);
  write_bytes(path, file);
}

}  // namespace

Damage Damage::taken_from(std::string& input) {
  Damage damage{};
  if (input.size() < sizeof damage) return damage;
  std::memcpy(&damage, &input[input.size() - sizeof damage], sizeof damage);
  input.resize(input.size() - sizeof damage);
  return damage;
}

std::string Damage::bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }

void Damage::mutate(Dice& dice) {
  using enum Kind;
  Edit& edit = dice.among(edits);
  edit.kind = dice.one_in(8) ? dice.among({cut, append, stale_checksum})
                             : dice.among({none, byte, word, long_word, long_word, fill});
  const size_t width = edit.kind == byte ? 1 : edit.kind == word ? 4 : 8;
  // Headers come first.
  edit.place = static_cast<uint32_t>(dice.below(dice.one_in(2) ? 128 : 1 << 20) / width * width);
  dice.spoil(edit.value.data(), width, dice.one_in(3));
}

void Damage::apply_to_cache(const std::string& path) const {
  apply_damage(*this, path, seal_cache);
}

void Damage::apply_to_checkpoint(const std::string& path) const {
  apply_damage(*this, path, seal_checkpoint);
}

}  // namespace foveal::fuzz
