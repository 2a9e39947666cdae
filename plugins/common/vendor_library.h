#pragma once

#include <dlfcn.h>

#include <string>
#include <utility>

#include "common/failure.h"

namespace foveal::plugin {

/// A vendor's shared library. It stays loaded, since such libraries start threads.
class VendorLibrary {
 public:
  /// `what` says in a message what the file is part of.
  VendorLibrary(std::string file, const std::string& what)
      : file_(std::move(file)), handle_(dlopen(file_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (!handle_) {
      throw Failure(FOVEAL_UNSUPPORTED, "cannot load " + file_ + " (" + what + "): " + dlerror());
    }
  }

  void* find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (!symbol) throw Failure(FOVEAL_UNSUPPORTED, file_ + " is too old: it has no " + name);
    return symbol;
  }

 private:
  std::string file_;
  void* handle_;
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
#define FOVEAL_VENDOR_FUNCTION(name) \
  VendorFunction<decltype(::name)> name { library, FOVEAL_QUOTED(name) }
