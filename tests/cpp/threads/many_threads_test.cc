#include <atomic>
#include <cmath>
#include <latch>
#include <thread>

#include "../api/tiny_model.h"
#include "foveal/streams.hpp"

namespace foveal::test {
namespace {

constexpr int callers = 4;
constexpr int64_t channels = 32;

std::vector<float> waves(int64_t count) {
  std::vector<float> values;
  for (int64_t i = 0; i < count; ++i) values.push_back(std::sin(static_cast<float>(i)) / 4);
  return values;
}

/// Large enough that its steps are shared out to the thread pool.
TinyModel network() {
  return TinyModel()
      .input("x", {1, channels, -1, 20})
      .weight("w", {channels, channels, 3, 3}, waves(channels * channels * 9))
      .weight("v", {channels, channels, 1, 1}, waves(channels * channels))
      .node("Conv", {"x", "w"}, "a")
      .node("Relu", {"a"}, "b")
      .node("Conv", {"b", "v"}, "c")
      .node("Softmax", {"c"}, "y")
      .output("y");
}

Value image(int index) {
  const int64_t height = 12 + 2 * index;
  return floats({1, channels, height, 20}, waves(channels * height * 20));
}

/// Starts them all at the same moment.
void on_many_threads(const std::function<void(int caller)>& work) {
  std::latch start(callers);
  std::vector<std::jthread> threads;
  for (int caller = 0; caller < callers; ++caller) {
    threads.emplace_back([&, caller] {
      start.arrive_and_wait();
      work(caller);
    });
  }
}

TEST(ManyThreads, MakeTheFirstRunsOfOneModelAtDifferentShapes) {
  const Model alone = network().load({.threads = 3});
  std::vector<std::vector<float>> expected;
  for (int i = 0; i < callers; ++i)
    expected.push_back(elements_of<float>(alone.run({image(i)})[0]));

  for (const char* mode : {"latency", "power"}) {
    const Model model = network().load({.threads = 3, .mode = mode});
    on_many_threads([&](int caller) {
      // Pairs start on the same shape, and later meet the plans of the others.
      for (int turn = 0; turn < 3; ++turn) {
        const int i = (caller / 2 + turn) % callers;
        EXPECT_EQ(elements_of<float>(model.run({image(i)})[0]), expected[i]);
      }
    });
  }
}

TEST(ManyThreads, OverflowTheCacheOfPlans) {
  const Model model = dense_layer().load();
  on_many_threads([&](int caller) {
    for (int64_t rows = 1 + caller; rows < 80; rows += 3) {
      const auto y =
          elements_of<float>(model.run({floats({rows, 2}, std::vector(2 * rows, 1.0F))})[0]);
      EXPECT_EQ(std::ranges::count(y, 14.0F), rows);
    }
  });
}

TEST(ManyThreads, CallOperatorsThroughOneCache) {
  on_many_threads([](int caller) {
    for (const int64_t size : {5, 100 + caller, 1 << 17}) {
      const Value x = floats({size}, std::vector(size, 1.5F));
      EXPECT_EQ(std::ranges::count(elements_of<float>(x + x), 3.0F), size);
    }
  });
}

TEST(ManyThreads, RaceToCancelAndEachRunEndsOnce) {
  const Model model = dense_layer().load();
  const Stream stream;
  constexpr int rounds = 50;
  std::atomic<int> completions = 0;
  on_many_threads([&](int caller) {
    for (int round = 0; round < rounds; ++round) {
      const Future run = run_async(model, {floats({1, 2}, {1, 1})},
                                   {caller % 2 == 0 ? &stream : nullptr, std::chrono::hours(1),
                                    [&](const Future&) { ++completions; }});
      std::this_thread::sleep_for(std::chrono::microseconds(10 * round));
      if (run.cancel()) {
        EXPECT_EQ(foveal_event_wait(run.handle()), FOVEAL_CANCELLED);
      } else {
        EXPECT_EQ(elements_of<float>(run.get().at(0)), (std::vector<float>{14, 0}));
      }
    }
  });
  EXPECT_EQ(completions, callers * rounds);
}

}  // namespace
}  // namespace foveal::test
