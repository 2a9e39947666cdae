#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>

namespace foveal {

/// A file's bytes, read-only. Large files are mapped; small ones are read, which is quicker and
/// leaves them free to change.
class MappedFile {
 public:
  explicit MappedFile(std::string path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  const std::string& path() const { return path_; }
  std::span<const std::byte> bytes() const { return {data_.get(), size_}; }

  /// Throws if the mapped bytes were overwritten in place. Replacing or removing the file is safe.
  void check_unchanged() const;
  /// Gives the pages that hold `part` back to the system; they return when next read.
  /// Memory outside this file is left alone.
  void release(std::span<const std::byte> part) const;

 private:
  struct Descriptor {
    int number = -1;
    Descriptor() = default;
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { close(); }
    void close();
  };

  [[noreturn]] void fail_with_errno() const;
  void read_whole();

  std::string path_;
  Descriptor file_;  ///< Open while the file is mapped.
  struct stat status_{};
  size_t size_ = 0;
  std::shared_ptr<std::byte> data_;
};

}  // namespace foveal
