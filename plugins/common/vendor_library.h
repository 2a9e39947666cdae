#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

#include "common/failure.h"

namespace foveal::plugin {

/// A vendor's shared library. It stays loaded, since such libraries start threads.
class VendorLibrary {
 public:
  /// Loads the first of the files that it can. `what` says in a message what they are.
  VendorLibrary(const std::vector<std::string>& files, const std::string& what) {
    std::string reasons;
    for (const std::string& file : files) {
      file_ = file;
      handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_) return;
      reasons += (reasons.empty() ? ": " : "; ") + std::string(dlerror());
    }
    throw Failure(FOVEAL_UNSUPPORTED, "cannot load " + what + reasons);
  }

  void* find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (!symbol) throw Failure(FOVEAL_UNSUPPORTED, file_ + " is too old: it has no " + name);
    return symbol;
  }

 private:
  std::string file_;
  void* handle_ = nullptr;
};

template <class Signature>
struct VendorFunction {
  VendorFunction(const VendorLibrary& library, const char* symbol)
      : name(symbol), unchecked(reinterpret_cast<Signature*>(library.find(symbol))) {}

  const char* name;
  Signature* unchecked;
};

/// One table of functions for the process. It is never destroyed, so that handles can be released
/// while the process exits.
template <class Table>
const Table& loaded() {
  static const Table* const table = new Table;
  return *table;
}

}  // namespace foveal::plugin

#define FOVEAL_QUOTED(text) #text

/// Declares a member of a struct that starts with a `library`. Its type is the header's, and so is
/// its symbol where the header renames it, as from cuMemAlloc to cuMemAlloc_v2.
// NOLINTBEGIN(bugprone-macro-parentheses): it is a member's name.
#define FOVEAL_VENDOR_FUNCTION(name) \
  VendorFunction<decltype(::name)> name { library, FOVEAL_QUOTED(name) }
// NOLINTEND(bugprone-macro-parentheses)
