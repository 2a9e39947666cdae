#include "core/atomic_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>

#include "core/error.h"

namespace foveal {

void write_atomically(const std::string& path, std::span<const std::span<const std::byte>> parts) {
  namespace fs = std::filesystem;
  const auto failure = [&path](int number) {
    return Error(ErrorCode::io,
                 fmt::format("cannot write {}: {}", path, std::generic_category().message(number)));
  };
  // Renaming would put a file in the place of a device or a pipe.
  if (std::error_code ignored; fs::is_other(path, ignored)) {
    fail(ErrorCode::io, "cannot write {}: not a regular file", path);
  }
  const fs::path draft =
      fs::path(path).replace_filename(fmt::format(".foveal-{:08x}.tmp", std::random_device()()));
  std::FILE* file = std::fopen(draft.c_str(), "wbxe");
  if (file == nullptr) throw failure(errno);

  int error = 0;
  const auto attempt = [&error](bool succeeded) {
    if (!succeeded && error == 0) error = errno;
  };
  for (const std::span<const std::byte> part : parts) {
    attempt(part.empty() || std::fwrite(part.data(), part.size(), 1, file) == 1);
  }
  attempt(std::fflush(file) == 0 && fsync(fileno(file)) == 0);
  attempt(std::fclose(file) == 0);
  if (error == 0) attempt(std::rename(draft.c_str(), path.c_str()) == 0);
  if (error != 0) {
    unlink(draft.c_str());
    throw failure(error);
  }
}

}  // namespace foveal
