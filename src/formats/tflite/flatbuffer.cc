#include "formats/tflite/flatbuffer.h"

#include <algorithm>

#include "core/error.h"

namespace foveal::tflite {
namespace {

/// Converters share next to nothing, so they stay below 1.
constexpr int64_t most_reads_per_byte = 16;

}  // namespace

FlatFile::FlatFile(std::span<const std::byte> bytes)
    : bytes_(bytes),
      verifier_(start(), std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
                {.max_tables = UINT32_MAX}),
      budget_(most_reads_per_byte * size()) {}

Table FlatFile::root() { return table_at(start()); }

std::span<const std::byte> FlatFile::range(uint64_t offset, uint64_t count) const {
  check(offset <= bytes_.size() && count <= bytes_.size() - offset);
  return bytes_.subspan(offset, count);
}

Table FlatFile::table_at(const uint8_t* offset) {
  const flatbuffers::uoffset_t distance = verifier_.VerifyOffset(offset - start());
  check(distance != 0);
  const auto* table = reinterpret_cast<const flatbuffers::Table*>(offset + distance);
  check(table->VerifyTableStart(verifier_) && verifier_.EndTable());
  return {*this, table};
}

void FlatFile::charge(size_t bytes) {
  budget_ -= static_cast<int64_t>(bytes);
  require(budget_ >= 0, "its tables repeat past the limit of {} times the file's size",
          most_reads_per_byte);
}

void FlatFile::check(bool is_sound) const {
  require(is_sound, "the TFLite model is cut off or damaged: it points outside its {} bytes",
          size());
}

std::string_view Table::text(int field) const {
  const std::span<const std::byte> found = charged_vector(field, 1);
  return {reinterpret_cast<const char*>(found.data()), found.size()};
}

Table Table::table(int field) const {
  return has(field) ? file_->table_at(table_->GetAddressOf(slot(field))) : Table();
}

std::vector<Table> Table::tables(int field) const {
  constexpr size_t step = sizeof(flatbuffers::uoffset_t);
  const std::span<const std::byte> offsets = charged_vector(field, step);
  std::vector<Table> found;
  for (size_t at = 0; at < offsets.size(); at += step) {
    found.push_back(file_->table_at(reinterpret_cast<const uint8_t*>(&offsets[at])));
  }
  return found;
}

std::span<const std::byte> Table::vector(int field, size_t element_size) const {
  if (!has(field)) return {};
  file_->check(table_->VerifyOffset(file_->verifier_, slot(field)));
  const auto* found = table_->GetPointer<const flatbuffers::Vector<uint8_t>*>(slot(field));
  file_->check(
      file_->verifier_.VerifyVectorOrString(reinterpret_cast<const uint8_t*>(found), element_size));
  return std::as_bytes(std::span(found->Data(), found->size() * element_size));
}

std::span<const std::byte> Table::charged_vector(int field, size_t element_size) const {
  const std::span<const std::byte> found = vector(field, element_size);
  if (!found.empty()) file_->charge(found.size());
  return found;
}

}  // namespace foveal::tflite
