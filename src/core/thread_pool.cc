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
#include "core/power_saving.h"
#include "core/scope_exit.h"

namespace foveal {
namespace {

/// Long enough to bridge the serial steps of a run, short enough to cost nothing between runs.
constexpr std::chrono::microseconds spin_time{150};
/// A worker that has not started its share after this is asleep or has no core.
constexpr std::chrono::microseconds patience{3};

void pause_spinning() {
#if defined(__aarch64__)
  // Most cores take no time over `yield`, and so would hammer the line that they wait for.
  asm volatile("isb");
#else
  hwy::Pause();
#endif
}

template <class Condition>
bool spin_until(std::chrono::microseconds most, const Condition& condition) {
  constexpr int spins_per_clock_read = 32;
  std::chrono::steady_clock::time_point deadline;
  for (int round = 0;; ++round) {
    for (int spin = 0; spin < spins_per_clock_read; ++spin) {
      if (condition()) return true;
      pause_spinning();
    }
    const auto now = std::chrono::steady_clock::now();
    if (round == 0) deadline = now + most;
    if (now > deadline) return false;
  }
}

/// A thread with a mailbox for one share. Whoever claims the share runs it. Moving a cache line
/// between cores can take as long as a small step, so a share costs one line out and one line back.
class Worker {
 public:
  Worker() {
    std::thread([this] { serve(); }).detach();
  }

  void post(const ShareTask& task, Share share) {
    task_ = task;
    share_ = share;
    spins_.store(!PowerSaving::is_on(), std::memory_order_relaxed);
    posted_.store(++ticket_, std::memory_order_release);
    // Without a fence, which would stall the caller, this can miss a worker that is just falling
    // asleep. Then `finish` runs the share, and the next post wakes the worker.
    if (asleep_.load(std::memory_order_relaxed) != 0) {
      asleep_.store(0);
      asleep_.notify_one();
    }
  }

  std::exception_ptr finish() {
    const auto done = [this] { return done_.load(std::memory_order_acquire) == ticket_; };
    if (!spin_until(patience, done)) try_to_run(ticket_);
    if (PowerSaving::is_on()) {
      done_.wait(ticket_ - 1, std::memory_order_acquire);
    } else if (!spin_until(spin_time, done)) {
      while (!done()) std::this_thread::yield();
    }
    return error_ ? std::exchange(error_, nullptr) : nullptr;
  }

 private:
  void try_to_run(uint64_t ticket) {
    uint64_t before = ticket - 1;
    if (claimed_.load(std::memory_order_relaxed) != before ||
        !claimed_.compare_exchange_strong(before, ticket))
      return;
    const bool is_awaited = !spins_.load(std::memory_order_relaxed);
    try {
      task_(share_);
    } catch (...) {
      error_ = std::current_exception();
    }
    if (!is_awaited) return done_.store(ticket, std::memory_order_release);
    done_.store(ticket);
    done_.notify_one();
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "foveal");
    for (uint64_t seen = 0;;) {
      const auto has_mail = [&] { return posted_.load(std::memory_order_acquire) != seen; };
      if (spins_.load(std::memory_order_relaxed) ? spin_until(spin_time, has_mail) : has_mail()) {
        seen = posted_.load(std::memory_order_acquire);
        try_to_run(seen);
      } else {
        asleep_.store(1);
        if (!has_mail()) asleep_.wait(1);
        asleep_.store(0);
      }
    }
  }

  // Two lines apart, since cores fetch lines in pairs.
  static constexpr size_t apart = 2 * cache_line_bytes;

  alignas(apart) std::atomic<uint64_t> posted_ = 0;
  ShareTask task_;
  Share share_;
  std::atomic<bool> spins_ = false;  // While it waits for the share after this one.
  alignas(apart) std::atomic<uint64_t> done_ = 0;
  std::exception_ptr error_;
  alignas(apart) std::atomic<uint64_t> claimed_ = 0;
  alignas(apart) std::atomic<int> asleep_ = 0;
  alignas(apart) uint64_t ticket_ = 0;  // The caller's own copy of `posted_`.
};

/// Workers start when first needed and are never destroyed, so that exit waits for nothing.
class Pool {
 public:
  Pool() { pthread_atfork(nullptr, nullptr, forget_workers); }

  static Pool& instance() {
    static Pool pool;
    return pool;
  }

  bool try_to_run(int count, const ShareTask& task) {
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

void parallel_for(int count, const ShareTask& task) {
  if (count > 1 && Pool::instance().try_to_run(count, task)) return;
  for (int index = 0; index < count; ++index) task({index, count});
}

}  // namespace foveal
