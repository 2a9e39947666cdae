#include "core/mutex.h"

#include <pthread.h>

#include <thread>

namespace foveal {
namespace {

constinit std::mutex list_mutex;
constinit Mutex* first_mutex = nullptr;

}  // namespace

Mutex::Mutex() noexcept {
  const auto unlock_all = [] { unlock_until(nullptr); };
  [[maybe_unused]] static const int registered = pthread_atfork(lock_all, unlock_all, unlock_all);
  const std::lock_guard lock(list_mutex);
  next_ = first_mutex;
  link_ = &first_mutex;
  if (next_ != nullptr) next_->link_ = &next_;
  first_mutex = this;
}

Mutex::~Mutex() {
  const std::lock_guard lock(list_mutex);
  *link_ = next_;
  if (next_ != nullptr) next_->link_ = link_;
}

/// Threads take these in any order, so this lets go of all rather than wait for one.
void Mutex::lock_all() {
  while (true) {
    list_mutex.lock();
    Mutex* mutex = first_mutex;
    while (mutex != nullptr && mutex->mutex_.try_lock()) mutex = mutex->next_;
    if (mutex == nullptr) return;
    unlock_until(mutex);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void Mutex::unlock_until(const Mutex* end) {
  for (Mutex* mutex = first_mutex; mutex != end; mutex = mutex->next_) mutex->unlock();
  list_mutex.unlock();
}

}  // namespace foveal
