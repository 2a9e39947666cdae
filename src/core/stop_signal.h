#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>

namespace foveal {

/// Unwinds a run that was told to stop. It is no `Error`, since no node is to blame.
class Stopped : public std::runtime_error {
 public:
  explicit Stopped(bool timed_out)
      : std::runtime_error(timed_out ? "the run timed out" : "the run was cancelled"),
        timed_out_(timed_out) {}

  bool timed_out() const { return timed_out_; }

 private:
  bool timed_out_;
};

/// Says whether a thread's work should stop, as after Ctrl-C.
struct Interrupter {
  bool (*should_stop)(void* context) = nullptr;
  void* context = nullptr;
};

/// For this thread's `Interruptible` work.
void set_interrupter(Interrupter interrupter);

/// The race between a piece of work, its deadline and whoever cancels it. The first of the three
/// decides how it ends.
class StopSignal {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point never = Clock::time_point::max();

  explicit StopSignal(Clock::time_point deadline) : deadline_(deadline) {}

  Clock::time_point deadline() const { return deadline_; }
  /// Whether the work ends as cancelled.
  bool cancel() { return decide(State::cancelled) == State::cancelled; }
  /// Throws `Stopped` if the work is to stop.
  void check();
  /// The same, but if it returns, the work can no longer be stopped.
  void commit();

  /// The signal of the work that this thread does; null in an ordinary run.
  static StopSignal* current() { return current_; }

  /// Makes a signal, or none, this thread's current one while it lives.
  class Scope {
   public:
    explicit Scope(StopSignal* signal) : outer_(std::exchange(current_, signal)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { current_ = outer_; }

   private:
    StopSignal* outer_;
  };

 private:
  friend class Interruptible;

  enum class State : uint8_t { open, cancelled, timed_out, committed };

  /// Gives the state that holds from now on.
  State decide(State wanted);
  bool is_interrupted();

  static inline thread_local StopSignal* current_ = nullptr;
  Clock::time_point deadline_;
  std::atomic<State> state_ = State::open;
  /// Only the thread that it belongs to may ask it.
  const Interrupter* interrupter_ = nullptr;
  int64_t next_question_ms_ = 0;
};

/// While it lives, the thread's interrupter can stop its work, if there is one and no signal yet.
class Interruptible {
 public:
  Interruptible();

 private:
  /// Workers read it at each step, so it shares no cache line with this thread's stack.
  alignas(64) StopSignal signal_{StopSignal::never};
  alignas(64) std::optional<StopSignal::Scope> scope_;
};

/// A place where a run may stop.
inline void check_stop(StopSignal* signal = StopSignal::current()) {
  if (signal != nullptr) [[unlikely]]
    signal->check();
}

}  // namespace foveal
