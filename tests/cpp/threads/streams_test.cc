#include "foveal/streams.hpp"

#include <atomic>
#include <future>
#include <thread>

#include "../api/tiny_model.h"
#include "foveal/builder.hpp"
#include "foveal/memory.hpp"
#include "foveal/plugin.hpp"

namespace foveal::test {
namespace {

using namespace std::chrono_literals;
using Floats = std::vector<float>;

/// A model whose first step holds its run until the gate is opened, and whose second counts.
class Gate {
 public:
  Gate() {
    const Operator hold = identity("Hold", [state = state_] {
      state->reached.set_value();
      state->opened.get_future().wait();
    });
    const Operator count = identity("Count", [state = state_] { ++state->passes; });
    Builder builder;
    builder.output("y", count(hold(builder.input("x", FOVEAL_FLOAT32, {1}))));
    builder.finish();
    model_ = builder.compile();
  }

  /// Returns once the run is held.
  Future enter(const AsyncOptions& options = {}, float* output = nullptr) const {
    Future run = run_into_async(*model_, {floats({1}, {7})},
                                {output != nullptr ? Value::wrap({1}, output) : Value()}, options);
    const std::future<void> reached = state_->reached.get_future();
    while (reached.wait_for(1ms) != std::future_status::ready && !run.is_done()) continue;
    return run;
  }
  void open() const { state_->opened.set_value(); }
  int passes() const { return state_->passes; }

 private:
  struct State {
    std::promise<void> reached;
    std::promise<void> opened;
    std::atomic<int> passes = 0;
  };

  static Operator identity(const std::string& name, const std::function<void()>& effect) {
    return register_operator(
        {.domain = "test",
         .name = name,
         .infer = [](const foveal_kernel_call& call) { call.outputs[0] = call.inputs[0]; },
         .compute =
             [effect](const foveal_kernel_call& call) {
               effect();
               elements<float>(call.outputs[0])[0] = elements<const float>(call.inputs[0])[0];
             }});
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
  std::optional<Model> model_;
};

/// The shared queue has one thread, so that a gate holds up all of it.
class Streams : public testing::Test {
 protected:
  void SetUp() override { set_threads(1); }
  void TearDown() override { set_threads(threads_); }

  Future run_dense(const AsyncOptions& options, int priority = 0) const {
    return run_async(dense_layer().load({.priority = priority}), {floats({1, 2}, {1, 1})}, options);
  }

 private:
  int threads_ = foveal_threads();
};

TEST_F(Streams, RunPlansInOrderInTheCallersWorkspace) {
  const Value sum = floats({3}, {0, 1, 2});
  const Plan twice = Operator("add").plan({sum, sum}, {}, {.out = {sum}});
  std::vector<std::byte> workspace(twice.workspace_bytes());
  const Stream stream;
  const Future start = stream.record();
  for (int i = 0; i < 10; ++i) execute_async(twice, {sum, sum}, {sum}, {&stream}, workspace);
  const Future last = execute_async(twice, {sum, sum}, {}, {&stream});
  stream.synchronize();
  EXPECT_EQ(elements_of<float>(sum), (Floats{0, 1024, 2048}));
  EXPECT_EQ(elements_of<float>(last.get().at(0)), (Floats{0, 2048, 4096}));
  EXPECT_GT(last.since(start), 0s);
}

TEST_F(Streams, WaitForEachOthersEvents) {
  const Gate gate;
  const Stream first;
  const Stream second;
  float passed = 0;
  gate.enter({&first}, &passed);
  second.wait(first.record());
  float seen = 0;
  const Future after = second.record([&](const Future&) { seen = passed; });
  EXPECT_FALSE(after.wait_for(20ms));
  gate.open();
  second.synchronize();
  EXPECT_EQ(seen, 7);
}

TEST_F(Streams, HandTheTokenToACallbackInC) {
  const Model model = dense_layer().load();
  const Value input = floats({1, 2}, {1, 1});
  std::promise<Floats> answer;
  foveal_async_options options = {.token = &answer};
  options.on_completion = [](void* token, foveal_status status, foveal_event* event) {
    check(status);
    const Value output = Value::from(foveal_event_output, event, 0);
    static_cast<std::promise<Floats>*>(token)->set_value(elements_of<float>(output));
  };
  foveal_event* event = nullptr;
  check(foveal_model_run_async(model.handle(), Value::handles({&input, 1}), 1, nullptr, 1, nullptr,
                               sized(options), &event));
  EXPECT_EQ(answer.get_future().get(), (Floats{14, 0}));
  EXPECT_EQ(foveal_event_wait(event), FOVEAL_OK);
  EXPECT_FALSE(foveal_event_cancel(event));
  foveal_event_release(event);
}

TEST_F(Streams, StopARunAtItsNextStepAndLeaveItsOutputAlone) {
  for (const bool times_out : {false, true}) {
    const Gate gate;
    float output = -1;
    const Future run = gate.enter({.timeout = times_out ? 100ms : 1h}, &output);
    if (times_out) {
      std::this_thread::sleep_for(100ms);
    } else {
      EXPECT_TRUE(run.cancel());
    }
    gate.open();
    EXPECT_TRUE(
        fails(times_out ? FOVEAL_TIMED_OUT : FOVEAL_CANCELLED, "the run", [&] { run.get(); }));
    EXPECT_EQ(gate.passes(), 0);
    EXPECT_EQ(output, -1);
  }
}

TEST_F(Streams, EndStoppedWorkInTheSharedQueueWithoutItsTurn) {
  const Gate gate;
  const Future held = gate.enter();
  const Future late = run_dense({.timeout = 10ms});
  const Future cancelled = run_dense({});
  EXPECT_TRUE(cancelled.cancel());
  EXPECT_TRUE(fails(FOVEAL_TIMED_OUT, "timed out", [&] { late.get(); }));
  EXPECT_TRUE(fails(FOVEAL_CANCELLED, "cancelled", [&] { cancelled.get(); }));
  gate.open();
  EXPECT_EQ(elements_of<float>(held.get().at(0)), Floats{7});
}

TEST_F(Streams, GoByPriorityOnlyInTheSharedQueue) {
  const Stream stream;
  for (const Stream* where : {static_cast<const Stream*>(nullptr), &stream}) {
    const Gate gate;
    gate.enter({where});
    std::string order;
    std::vector<Future> runs;
    for (const int priority : {0, -1, 5, 0}) {
      const char name = static_cast<char>('a' + runs.size());
      runs.push_back(
          run_dense({where, {}, [&order, name](const Future&) { order += name; }}, priority));
    }
    gate.open();
    for (const Future& run : runs) run.get();
    EXPECT_EQ(order, where == nullptr ? "cadb" : "abcd");
  }
}

TEST_F(Streams, ReportAFailureOnceAndGoOn) {
  const Model model = dense_layer().load();
  const Stream stream;
  run_into_async(model, {floats({1, 2}, {1, 1})}, {floats({1}, {0})}, {&stream});
  const Future next = run_dense({&stream});
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "output 'y': expected float32[1, 2]",
                    [&] { stream.synchronize(); }));
  stream.synchronize();
  EXPECT_EQ(elements_of<float>(next.get().at(0)), (Floats{14, 0}));
}

TEST_F(Streams, RefuseBadArgumentsWithoutACallback) {
  const auto never = [](const Future&) { ADD_FAILURE(); };
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "input 'x'", [&] {
    run_async(dense_layer().load(), {floats({1}, {1})}, {.on_completion = never});
  }));
  EXPECT_TRUE(
      fails(FOVEAL_INVALID_ARGUMENT, "0 seconds or more", [&] { run_dense({{}, -1s, never}); }));
  EXPECT_EQ(foveal_event_record(nullptr, nullptr), FOVEAL_INVALID_ARGUMENT);
}

TEST_F(Streams, RefuseAWaitThatCouldNeverEnd) {
  const Stream stream;
  stream
      .record([&](const Future&) {
        const Future later = stream.record();
        EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "cannot wait", [&] { later.get(); }));
      })
      .get();
}

TEST_F(Streams, HoldWhatIsReleasedWithWorkPending) {
  const Gate gate;
  auto numbers = std::make_shared<Floats>(Floats{1, 1});
  const std::weak_ptr<Floats> watched = numbers;
  const Future run = [&] {
    const Stream stream;
    gate.enter({&stream});
    return run_async(dense_layer().load(),
                     {adopt_tensor(FOVEAL_FLOAT32, {1, 2}, numbers->data(), numbers)}, {&stream});
  }();
  numbers.reset();
  EXPECT_FALSE(watched.expired());
  gate.open();
  EXPECT_EQ(elements_of<float>(run.get().at(0)), (Floats{14, 0}));
  EXPECT_TRUE(watched.expired());
}

TEST_F(Streams, EndBeforeTheProcessDoes) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [this] {
    const Stream stream;
    stream.record([](const Future&) { std::this_thread::sleep_for(200ms); });
    run_dense({&stream, {}, [](const Future& run) {
                 std::fputs(run.cancel() ? "cancelled" : "ran", stderr);
               }});
    std::exit(0);
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(0), "cancelled|ran");
}

}  // namespace
}  // namespace foveal::test
