#include "core/stop_signal.h"

namespace foveal {

StopSignal::State StopSignal::decide(State wanted) {
  State before = State::open;
  return state_.compare_exchange_strong(before, wanted) ? wanted : before;
}

void StopSignal::check() {
  const bool is_late = deadline_ != never && Clock::now() >= deadline_;
  const State state = is_late ? decide(State::timed_out) : state_.load();
  if (state == State::cancelled || state == State::timed_out) {
    throw Stopped(state == State::timed_out);
  }
}

void StopSignal::commit() {
  check();
  if (decide(State::committed) != State::committed) check();
}

}  // namespace foveal
