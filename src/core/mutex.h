#pragma once

#include <mutex>

namespace foveal {

/// A mutex that no other thread holds at a fork, so that the child finds what it guards whole and
/// free. It must not be held while users' code runs, since that may fork.
class Mutex {
 public:
  Mutex() noexcept;
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;
  ~Mutex();

  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  static void lock_all();
  static void unlock_until(const Mutex* end);

  std::mutex mutex_;
  // All that exist are in one list.
  Mutex* next_ = nullptr;
  Mutex** link_ = nullptr;  ///< What points to this.
};

}  // namespace foveal
