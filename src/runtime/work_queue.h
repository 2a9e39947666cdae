#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "core/stop_signal.h"
#include "runtime/staged_run.h"

/// Work that runs later, on threads that start when they are needed and leave when they are idle.
namespace foveal {

class Job;
class WorkQueue;
struct Scheduler;

struct JobSpec {
  /// Gives the results. It holds what it needs, and is destroyed before `on_completion` is called.
  std::function<std::vector<Datum>(StopSignal& stop)> work;
  /// Called once, however the job ends. It must not throw.
  std::function<void(const std::shared_ptr<Job>& job)> on_completion = {};
  StopSignal::Clock::time_point deadline = StopSignal::never;
  int priority = 0;
};

/// A piece of queued work. Its outcome is settled first; it ends once its callback has returned.
class Job : public std::enable_shared_from_this<Job> {
 public:
  using Clock = StopSignal::Clock;

  Job(JobSpec spec, std::shared_ptr<WorkQueue> queue);

  /// Whether it ends as cancelled: false if it has failed, timed out or begun to deliver.
  bool cancel();
  /// Whether it has ended by `limit`. To a callback or kernel, a settled job counts as ended, and
  /// waiting for any other is refused, since that job may need the very thread that waits.
  bool wait_until(Clock::time_point limit) const;

  // Of a job that is settled.
  /// Throws what the work threw, or `Stopped`.
  const std::vector<Datum>& results() const;
  Clock::time_point end_time() const { return end_time_; }

 private:
  friend class WorkQueue;
  friend struct Scheduler;
  friend void shut_down_queues();

  /// The order in which waiting jobs start: by falling priority, then as they came.
  using Turn = std::pair<int64_t, uint64_t>;

  /// Does the work unless it was stopped, and ends the job.
  void run();

  JobSpec spec_;
  StopSignal stop_;
  const std::shared_ptr<WorkQueue> queue_;
  Turn turn_;
  std::vector<Datum> results_;
  std::exception_ptr error_;
  Clock::time_point end_time_;

  // Under the scheduler's lock.
  bool is_settled_ = false;
  bool has_ended_ = false;
  mutable std::condition_variable ended_;
};

class WorkQueue : public std::enable_shared_from_this<WorkQueue> {
 public:
  /// A stream does one job at a time, and all end in the order in which they came.
  static std::shared_ptr<WorkQueue> make_stream();
  /// The queue of work that names no stream. It does `default_threads()` jobs at a time, by
  /// priority, and a job that is stopped while it waits ends at once.
  static std::shared_ptr<WorkQueue> shared();

  WorkQueue(Scheduler& scheduler, bool is_stream) : scheduler_(scheduler), is_stream_(is_stream) {}

  /// If it throws, nothing is queued and the callback is never called.
  std::shared_ptr<Job> submit(JobSpec spec);

  // Of a stream.
  /// Later jobs start after `other` has ended, in whatever way.
  void wait_for(std::shared_ptr<const Job> other);
  /// Waits for the jobs so far, and throws the first failure or timeout since it was last called.
  void synchronize();
  /// No more jobs will come, so the thread need not linger after the last.
  void close();

 private:
  friend class Job;
  friend struct Scheduler;

  void serve();

  Scheduler& scheduler_;
  const bool is_stream_;

  // Under the scheduler's lock.
  std::map<Job::Turn, std::shared_ptr<Job>> waiting_;
  std::condition_variable has_work_;
  size_t threads_ = 0;
  size_t running_ = 0;
  bool is_closed_ = false;
  std::weak_ptr<Job> last_;
  std::exception_ptr first_error_;
};

/// Cancels every job, waits until all have ended, and refuses new ones. `exit` does this too.
void shut_down_queues();

/// `StopSignal::never` for a span that is too long to matter. Throws if it is negative or NaN.
StopSignal::Clock::time_point seconds_from_now(double seconds);

}  // namespace foveal
