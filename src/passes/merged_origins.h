#pragma once

#include <string>
#include <unordered_map>
#include <utility>

#include "ir/layout.h"

namespace foveal {

/// While it lives, this thread's rewrites note each origin whose instruction they replace with
/// another origin's, as when a scale goes into the weights of the product before it.
class MergedOrigins {
 public:
  MergedOrigins() : outer_(std::exchange(current_, this)) {}
  MergedOrigins(const MergedOrigins&) = delete;
  MergedOrigins& operator=(const MergedOrigins&) = delete;
  ~MergedOrigins() { current_ = outer_; }

  static MergedOrigins* current() { return current_; }

  void note(const Instruction& replaced, const Instruction& by) {
    if (replaced.origin != by.origin && !replaced.is_constant && !is_view(replaced)) {
      into[replaced.origin] = by.origin;
    }
  }

  std::unordered_map<const std::string*, const std::string*> into;

 private:
  static inline thread_local MergedOrigins* current_ = nullptr;
  MergedOrigins* outer_;
};

}  // namespace foveal
