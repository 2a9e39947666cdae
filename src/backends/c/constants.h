#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/loops/spelling.h"

namespace foveal::c {

/// Integers in the narrowest type that holds them all; anything else as it is.
Tensor narrowed(const Tensor& tensor);

/// `{...}` with the elements of an aligned tensor, in lines of a readable length.
std::string initializer(const loops::Spelling& spelling, const Tensor& tensor);

/// The arrays that the code reads and never writes. Equal ones are kept once.
class Constants {
 public:
  Constants(std::string prefix, bool is_external)
      : prefix_(std::move(prefix)), is_external_(is_external) {}

  /// A pointer to its elements, in C.
  std::string add(const Tensor& tensor);

  int64_t bytes() const { return bytes_; }
  std::string declarations() const;
  std::string definitions(const loops::Spelling& spelling) const;
  /// The content of the external file.
  std::string binary() const;

 private:
  struct Entry {
    Tensor tensor;
    int64_t offset;
  };

  std::string name_of(size_t index) const;

  std::string prefix_;
  bool is_external_;
  std::vector<Entry> entries_;
  std::multimap<Fingerprint, size_t> by_content_;
  int64_t bytes_ = 0;
};

}  // namespace foveal::c
