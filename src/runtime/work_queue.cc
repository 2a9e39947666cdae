#include "runtime/work_queue.h"

#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_set>

#include "core/thread_pool.h"

namespace foveal {
namespace {

using Clock = Job::Clock;
using Lock = std::unique_lock<std::mutex>;

/// How long an idle thread stays for more work.
constexpr std::chrono::seconds linger{2};

thread_local bool is_queue_thread = false;

void start_thread(std::function<void()> body) {
  std::thread([body = std::move(body)] {
    pthread_setname_np(pthread_self(), "foveal queue");
    is_queue_thread = true;
    body();
  }).detach();
}

bool is_cancellation(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Stopped& stopped) {
    return !stopped.timed_out();
  } catch (...) {
    return false;
  }
}

}  // namespace

/// What the queues of one process share. It is never destroyed. Jobs hold users' tensors, whose
/// release may run users' code, so none is ever run or destroyed under the lock.
struct Scheduler {
  static Scheduler*& instance() {
    static Scheduler* scheduler = [] {
      // A forked child has none of its parent's threads, so it starts afresh.
      pthread_atfork(nullptr, nullptr, [] { instance() = new Scheduler; });
      std::atexit(shut_down_queues);
      return new Scheduler;
    }();
    return scheduler;
  }

  Lock lock() {
    require(this == instance(), "a stream or event of the parent process was used after a fork");
    return Lock(mutex);
  }

  /// Has the sweeper look at the shared queue again.
  void wake_sweeper() {
    if (!has_sweeper) start_thread([this] { sweep(); });
    has_sweeper = true;
    alarms_changed.notify_one();
  }

  /// Ends the jobs that are stopped while they wait in the shared queue.
  void sweep() {
    Lock held(mutex);
    while (alarms_changed.wait_for(held, linger, [this] { return !alarms.empty(); })) {
      const auto [time, turn] = *alarms.begin();
      if (Clock::now() < time) {
        alarms_changed.wait_until(held, std::min(time, Clock::now() + linger));
      } else {
        run_next(held, *shared, turn);
      }
    }
    has_sweeper = false;
  }

  void run_next(Lock& held, WorkQueue& queue, Job::Turn turn) {
    std::shared_ptr<Job> job = std::move(queue.waiting_.extract(turn).mapped());
    alarms.erase({job->stop_.deadline(), turn});
    alarms.erase({Clock::time_point::min(), turn});
    held.unlock();
    job->run();
    job.reset();
    held.lock();
    if (--pending == 0) drained.notify_all();
  }

  bool cancel(Job& job) {
    if (!job.stop_.cancel()) return false;
    if (job.queue_ == shared && shared->waiting_.contains(job.turn_)) {
      alarms.emplace(Clock::time_point::min(), job.turn_);
      wake_sweeper();
    }
    return true;
  }

  std::mutex mutex;
  const std::shared_ptr<WorkQueue> shared = std::make_shared<WorkQueue>(*this, false);
  uint64_t submitted = 0;
  std::unordered_set<Job*> unsettled;
  size_t pending = 0;  ///< Jobs that the queues still hold.
  std::condition_variable drained;
  bool is_shut_down = false;

  /// When each job that waits in the shared queue is due to be stopped.
  std::set<std::pair<Clock::time_point, Job::Turn>> alarms;
  std::condition_variable alarms_changed;
  bool has_sweeper = false;
};

Job::Job(JobSpec spec, std::shared_ptr<WorkQueue> queue)
    : spec_(std::move(spec)), stop_(spec_.deadline), queue_(std::move(queue)) {}

bool Job::cancel() {
  const Lock held = queue_->scheduler_.lock();
  return queue_->scheduler_.cancel(*this);
}

bool Job::wait_until(Clock::time_point limit) const {
  Lock held = queue_->scheduler_.lock();
  if (limit <= Clock::now()) return is_queue_thread ? is_settled_ : has_ended_;
  if (!is_queue_thread) return ended_.wait_until(held, limit, [this] { return has_ended_; });
  require(is_settled_, "a callback or kernel cannot wait for queued work");
  return true;
}

const std::vector<Datum>& Job::results() const {
  if (error_) std::rethrow_exception(error_);
  return results_;
}

void Job::run() {
  try {
    stop_.check();
    results_ = spec_.work(stop_);
  } catch (...) {
    error_ = std::current_exception();
  }
  try {
    stop_.commit();
  } catch (...) {
    error_ = std::current_exception();
    results_.clear();
  }
  end_time_ = Clock::now();
  spec_.work = nullptr;
  const bool has_failed = error_ && !is_cancellation(error_);

  Scheduler& scheduler = queue_->scheduler_;
  Lock held(scheduler.mutex);
  is_settled_ = true;
  scheduler.unsettled.erase(this);
  if (has_failed && queue_->is_stream_ && !queue_->first_error_) queue_->first_error_ = error_;
  held.unlock();
  if (spec_.on_completion) std::exchange(spec_.on_completion, nullptr)(shared_from_this());
  held.lock();
  has_ended_ = true;
  ended_.notify_all();
}

std::shared_ptr<WorkQueue> WorkQueue::make_stream() {
  return std::make_shared<WorkQueue>(*Scheduler::instance(), true);
}

std::shared_ptr<WorkQueue> WorkQueue::shared() { return Scheduler::instance()->shared; }

std::shared_ptr<Job> WorkQueue::submit(JobSpec spec) {
  const int64_t priority = is_stream_ ? 0 : spec.priority;
  auto job = std::make_shared<Job>(std::move(spec), shared_from_this());
  const size_t most_threads = is_stream_ ? 1 : default_threads();

  const Lock held = scheduler_.lock();
  require(!scheduler_.is_shut_down, "no work can be queued, since the process is ending");
  job->turn_ = {-priority, ++scheduler_.submitted};
  try {
    waiting_.emplace(job->turn_, job);
    scheduler_.unsettled.insert(job.get());
    if (threads_ < std::min(most_threads, running_ + waiting_.size())) {
      start_thread([self = shared_from_this()] { self->serve(); });
      ++threads_;
    }
    if (!is_stream_ && job->stop_.deadline() != StopSignal::never) {
      scheduler_.wake_sweeper();
      scheduler_.alarms.emplace(job->stop_.deadline(), job->turn_);
    }
  } catch (...) {
    waiting_.erase(job->turn_);
    scheduler_.unsettled.erase(job.get());
    throw;
  }
  ++scheduler_.pending;
  last_ = job;
  has_work_.notify_one();
  return job;
}

void WorkQueue::serve() {
  Lock held(scheduler_.mutex);
  while (true) {
    has_work_.wait_for(held, linger, [this] { return !waiting_.empty() || is_closed_; });
    if (waiting_.empty()) break;
    if (std::cmp_greater(threads_, default_threads())) {  // The count was lowered.
      has_work_.notify_one();
      break;
    }
    ++running_;
    scheduler_.run_next(held, *this, waiting_.begin()->first);
    --running_;
  }
  --threads_;
}

void WorkQueue::wait_for(std::shared_ptr<const Job> other) {
  other->wait_until(Clock::time_point::min());  // Refuses one from before a fork.
  submit({[this, other = std::move(other)](StopSignal&) {
    Lock held(scheduler_.mutex);
    other->ended_.wait(held, [&] { return other->has_ended_; });
    return std::vector<Datum>();
  }});
}

void WorkQueue::synchronize() {
  std::shared_ptr<const Job> last;
  {
    const Lock held = scheduler_.lock();
    last = last_.lock();
  }
  constexpr std::chrono::milliseconds spell{50};
  while (last && !last->wait_until(Clock::now() + spell)) check_stop();
  const Lock held = scheduler_.lock();
  if (first_error_) std::rethrow_exception(std::exchange(first_error_, nullptr));
}

void WorkQueue::close() {
  if (&scheduler_ != Scheduler::instance()) return;
  const Lock held(scheduler_.mutex);
  is_closed_ = true;
  has_work_.notify_one();
}

void shut_down_queues() {
  Scheduler& scheduler = *Scheduler::instance();
  Lock held(scheduler.mutex);
  scheduler.is_shut_down = true;
  for (Job* job : scheduler.unsettled) job->stop_.cancel();
  // A callback that calls `exit` would wait for itself.
  if (!is_queue_thread) scheduler.drained.wait(held, [&] { return scheduler.pending == 0; });
}

Clock::time_point seconds_from_now(double seconds) {
  constexpr double a_century = 100 * 365 * 86400.0;
  require(seconds >= 0, "expected a time of 0 seconds or more, got {}", seconds);
  if (seconds > a_century) return StopSignal::never;
  return Clock::now() + std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(seconds));
}

}  // namespace foveal
