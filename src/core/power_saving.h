#pragma once

namespace foveal {

/// While it lives, and if it is on, the threads that serve this thread's `parallel_for` sleep as
/// soon as they have nothing to do, where they would otherwise spin for the next task.
class PowerSaving {
 public:
  explicit PowerSaving(bool is_on) : was_on_(is_on_) { is_on_ = is_on; }
  PowerSaving(const PowerSaving&) = delete;
  PowerSaving& operator=(const PowerSaving&) = delete;
  ~PowerSaving() { is_on_ = was_on_; }

  static bool is_on() { return is_on_; }

 private:
  static inline thread_local bool is_on_ = false;
  bool was_on_;
};

}  // namespace foveal
