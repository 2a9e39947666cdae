#include "core/stop_signal.h"

#include <ctime>

namespace foveal {
namespace {

constexpr int64_t ms_between_questions = 50;

thread_local Interrupter thread_interrupter;

/// The coarse clock costs a fifth of the exact one.
int64_t rough_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace

void set_interrupter(Interrupter interrupter) { thread_interrupter = interrupter; }

Interruptible::Interruptible() {
  if (thread_interrupter.should_stop == nullptr || StopSignal::current() != nullptr) return;
  signal_.interrupter_ = &thread_interrupter;
  signal_.next_question_ms_ = rough_ms() + ms_between_questions;
  scope_.emplace(&signal_);
}

bool StopSignal::is_interrupted() {
  if (interrupter_ != &thread_interrupter || rough_ms() < next_question_ms_) return false;
  const Scope own_work(nullptr);  // The interrupter may start a run itself.
  const bool stops =
      interrupter_->should_stop != nullptr && interrupter_->should_stop(interrupter_->context);
  next_question_ms_ = rough_ms() + ms_between_questions;
  return stops;
}

StopSignal::State StopSignal::decide(State wanted) {
  State before = State::open;
  return state_.compare_exchange_strong(before, wanted) ? wanted : before;
}

void StopSignal::check() {
  if (state_.load() == State::open && is_interrupted()) cancel();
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
