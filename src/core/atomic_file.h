#pragma once

#include <cstddef>
#include <deque>
#include <initializer_list>
#include <span>
#include <string>

namespace foveal {

using FileParts = std::span<const std::span<const std::byte>>;

/// Files that belong together. Each is written under a hidden name, and none takes its place
/// before all are on the disk.
class Drafts {
 public:
  Drafts() = default;
  Drafts(const Drafts&) = delete;
  Drafts& operator=(const Drafts&) = delete;
  /// Removes those that were not published.
  ~Drafts();

  /// Writes `parts` one after another.
  void add(const std::string& path, FileParts parts);
  void add(const std::string& path, std::initializer_list<std::span<const std::byte>> parts) {
    add(path, std::span(parts));
  }
  void publish();

 private:
  struct File {
    std::string draft;
    std::string path;
  };
  std::deque<File> files_;
};

/// For one file. If anything fails, `path` is left as it was.
void write_atomically(const std::string& path,
                      std::initializer_list<std::span<const std::byte>> parts);

}  // namespace foveal
