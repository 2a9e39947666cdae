#include "core/atomic_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>

#include "core/error.h"

namespace foveal {
namespace {

[[noreturn]] void fail_to_write(const std::string& path, int number) {
  fail(ErrorCode::io, "cannot write {}: {}", path, std::generic_category().message(number));
}

}  // namespace

Drafts::~Drafts() {
  for (const File& file : files_) unlink(file.draft.c_str());
}

void Drafts::add(const std::string& path, FileParts parts) {
  struct stat earlier{};
  const bool replaces = stat(path.c_str(), &earlier) == 0;
  if (replaces && S_ISDIR(earlier.st_mode)) fail_to_write(path, EISDIR);
  // Renaming would put a file in the place of a device or a pipe.
  if (replaces && !S_ISREG(earlier.st_mode)) {
    fail(ErrorCode::io, "cannot write {}: not a regular file", path);
  }
  const std::string name = fmt::format(".foveal-{:08x}.tmp", std::random_device()());
  files_.push_back({std::filesystem::path(path).replace_filename(name), path});
  std::FILE* file = std::fopen(files_.back().draft.c_str(), "wbxe");
  if (file == nullptr) {
    const int error = errno;
    files_.pop_back();
    fail_to_write(path, error);
  }
  // A private file stays private. A file system that has no modes may refuse this.
  if (replaces) fchmod(fileno(file), earlier.st_mode & ACCESSPERMS);

  int error = 0;
  const auto attempt = [&error](bool succeeded) {
    if (!succeeded && error == 0) error = errno;
  };
  for (const std::span<const std::byte> part : parts) {
    attempt(part.empty() || std::fwrite(part.data(), part.size(), 1, file) == 1);
  }
  attempt(std::fflush(file) == 0 && fsync(fileno(file)) == 0);
  attempt(std::fclose(file) == 0);
  if (error != 0) fail_to_write(path, error);
}

void Drafts::publish() {
  for (; !files_.empty(); files_.pop_front()) {
    const File& file = files_.front();
    if (std::rename(file.draft.c_str(), file.path.c_str()) != 0) fail_to_write(file.path, errno);
  }
}

void write_atomically(const std::string& path,
                      std::initializer_list<std::span<const std::byte>> parts) {
  Drafts drafts;
  drafts.add(path, parts);
  drafts.publish();
}

}  // namespace foveal
