#pragma once

// Leaves out the one part of FlatBuffers that is not in its headers.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flatbuffers.h>

#include <cstring>
#include <span>
#include <string_view>
#include <vector>

/// FlatBuffers without generated code: fields are read by number, and checked as they are read.
namespace foveal::tflite {

class Table;

class FlatFile {
 public:
  /// `bytes` are aligned, and outlive every table.
  explicit FlatFile(std::span<const std::byte> bytes);

  Table root();
  int64_t size() const { return std::ssize(bytes_); }
  /// Bytes anywhere in the file, which may go on past the 2 GiB that tables can address.
  std::span<const std::byte> range(uint64_t offset, uint64_t count) const;

 private:
  friend class Table;

  const uint8_t* start() const { return reinterpret_cast<const uint8_t*>(bytes_.data()); }
  Table table_at(const uint8_t* offset);
  /// Many tables may share one vector, so the file's size alone does not bound the work.
  void charge(size_t bytes);
  void check(bool is_sound) const;

  std::span<const std::byte> bytes_;
  flatbuffers::Verifier verifier_;
  int64_t budget_;
};

/// A table that is left out has no fields, and a vector that is left out is empty.
class Table {
 public:
  Table() = default;
  Table(FlatFile& file, const flatbuffers::Table* table) : file_(&file), table_(table) {}

  bool has(int field) const { return table_ != nullptr && table_->CheckField(slot(field)); }

  template <class T>
  T scalar(int field) const {
    if (!has(field)) return {};
    file_->check(table_->VerifyField<T>(file_->verifier_, slot(field), sizeof(T)));
    return table_->GetField<T>(slot(field), {});
  }

  template <class T>
  std::vector<T> numbers(int field) const {
    const std::span<const std::byte> found = charged_vector(field, sizeof(T));
    std::vector<T> values(found.size() / sizeof(T));
    if (!found.empty()) std::memcpy(values.data(), found.data(), found.size());
    return values;
  }

  /// For contents that are pointed at, and not walked.
  std::span<const std::byte> bytes(int field) const { return vector(field, 1); }
  std::string_view text(int field) const;
  Table table(int field) const;
  std::vector<Table> tables(int field) const;

 private:
  static flatbuffers::voffset_t slot(int field) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }
  std::span<const std::byte> vector(int field, size_t element_size) const;
  std::span<const std::byte> charged_vector(int field, size_t element_size) const;

  FlatFile* file_ = nullptr;
  const flatbuffers::Table* table_ = nullptr;
};

}  // namespace foveal::tflite
