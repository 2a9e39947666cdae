#include "core/thread_pool.h"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "core/cpu_count.h"
#include "core/error.h"
#include "core/limits.h"
#include "core/memory.h"
#include "core/scope_exit.h"

namespace foveal {
namespace {

/// Long enough to bridge the serial steps of a run, short enough to cost nothing between runs.
constexpr std::chrono::microseconds spin_time{200};

template <class Condition>
bool spin_until(const Condition& condition) {
  constexpr int spins_per_clock_read = 64;
  std::chrono::steady_clock::time_point deadline;
  for (int round = 0;; ++round) {
    for (int spin = 0; spin < spins_per_clock_read; ++spin) {
      if (condition()) return true;
      hwy::Pause();
    }
    const auto now = std::chrono::steady_clock::now();
    if (round == 0) deadline = now + spin_time;
    if (now > deadline) return false;
  }
}

/// A thread with a mailbox for one share. Whoever takes the share out of the mailbox runs it.
class alignas(cache_line_bytes) Worker {
 public:
  Worker() {
    std::thread([this] { serve(); }).detach();
  }

  void post(const FunctionRef<void(Share)>& task, Share share) {
    task_ = &task;
    share_ = share;
    if (state_.exchange(posted, std::memory_order_release) == asleep) state_.notify_one();
  }

  void try_to_run() {
    int expected = posted;
    if (state_.load(std::memory_order_relaxed) != posted ||
        !state_.compare_exchange_strong(expected, running, std::memory_order_acquire)) {
      return;
    }
    try {
      (*task_)(share_);
    } catch (...) {
      error_ = std::current_exception();
    }
    state_.store(idle, std::memory_order_release);
  }

  std::exception_ptr finish() {
    const auto done = [this] { return state_.load(std::memory_order_acquire) != running; };
    if (!spin_until(done)) {
      while (!done()) std::this_thread::yield();
    }
    return error_ ? std::exchange(error_, nullptr) : nullptr;
  }

 private:
  static constexpr int idle = 0;
  static constexpr int asleep = 1;
  static constexpr int posted = 2;
  static constexpr int running = 3;

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "foveal");
    while (true) {
      if (!spin_until([this] { return state_.load(std::memory_order_relaxed) == posted; })) {
        int expected = idle;
        if (state_.compare_exchange_strong(expected, asleep)) state_.wait(asleep);
      }
      try_to_run();
    }
  }

  std::atomic<int> state_ = idle;
  const FunctionRef<void(Share)>* task_ = nullptr;
  Share share_;
  std::exception_ptr error_;
};

/// Workers start when first needed and are never destroyed, so that exit waits for nothing.
class Pool {
 public:
  Pool() { pthread_atfork(nullptr, nullptr, forget_workers); }

  static Pool& instance() {
    static Pool pool;
    return pool;
  }

  bool try_to_run(int count, const FunctionRef<void(Share)>& task) {
    if (busy_.test_and_set(std::memory_order_acquire)) return false;
    const ScopeExit release([this] { busy_.clear(std::memory_order_release); });
    for (; started_ < count - 1; ++started_) workers_[started_] = new Worker;

    for (int i = 1; i < count; ++i) workers_[i - 1]->post(task, {i, count});
    std::exception_ptr error;
    try {
      task({0, count});
    } catch (...) {
      error = std::current_exception();
    }
    for (int i = 1; i < count; ++i) workers_[i - 1]->try_to_run();
    for (int i = 1; i < count; ++i) {
      const std::exception_ptr worker_error = workers_[i - 1]->finish();
      if (!error) error = worker_error;
    }
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  /// A forked child has none of its parent's threads.
  static void forget_workers() {
    instance().started_ = 0;
    instance().busy_.clear();
  }

  std::atomic_flag busy_;
  int started_ = 0;
  std::array<Worker*, limits::threads> workers_{};
};

std::atomic<int>& default_thread_count() {
  static std::atomic<int> count = available_cpus();
  return count;
}

}  // namespace

int default_threads() { return default_thread_count(); }

void set_default_threads(int threads) {
  require(threads >= 1 && threads <= limits::threads, "expected 1 to {} threads, got {}",
          limits::threads, threads);
  default_thread_count() = threads;
}

void parallel_for(int count, FunctionRef<void(Share)> task) {
  if (count > 1 && Pool::instance().try_to_run(count, task)) return;
  for (int index = 0; index < count; ++index) task({index, count});
}

}  // namespace foveal
