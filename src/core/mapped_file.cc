#include "core/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <functional>
#include <system_error>
#include <utility>

#include "core/error.h"
#include "core/memory.h"

namespace foveal {
namespace {

constexpr size_t least_mapped_bytes = 4 << 20;

}  // namespace

void MappedFile::Descriptor::close() {
  if (number >= 0) ::close(std::exchange(number, -1));
}

MappedFile::MappedFile(std::string path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  file_.number = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file_.number < 0 || fstat(file_.number, &status_) != 0) fail_with_errno();
  if (!S_ISREG(status_.st_mode)) fail(ErrorCode::io, "cannot read {}: not a regular file", path_);
  size_ = status_.st_size;
  if (size_ < least_mapped_bytes) {
    read_whole();
    return;
  }
  void* mapping = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file_.number, 0);
  if (mapping == MAP_FAILED) fail_with_errno();
  data_ = {static_cast<std::byte*>(mapping), [size = size_](std::byte* p) { munmap(p, size); }};
}

void MappedFile::read_whole() {
  data_ = allocate(static_cast<int64_t>(size_));
  for (size_t done = 0; done < size_;) {
    const ssize_t count = read(file_.number, data_.get() + done, size_ - done);
    if (count < 0 && errno != EINTR) fail_with_errno();
    if (count == 0) size_ = done;
    if (count > 0) done += count;
  }
  file_.close();
}

void MappedFile::fail_with_errno() const {
  fail(ErrorCode::io, "cannot read {}: {}", path_, std::generic_category().message(errno));
}

void MappedFile::check_unchanged() const {
  if (file_.number < 0) return;
  struct stat now{};
  if (fstat(file_.number, &now) != 0) fail_with_errno();
  if (now.st_size != status_.st_size || now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec) {
    fail(ErrorCode::io, "{} was overwritten while in use; load it again", path_);
  }
}

void MappedFile::release(std::span<const std::byte> part) const {
  const std::less<const std::byte*> before;
  if (file_.number < 0 || before(part.data(), data_.get()) ||
      before(data_.get() + size_, part.data() + part.size())) {
    return;
  }
  const size_t offset = part.data() - data_.get();
  const size_t into_page = offset % sysconf(_SC_PAGESIZE);
  madvise(data_.get() + (offset - into_page), part.size() + into_page, MADV_DONTNEED);
}

}  // namespace foveal
