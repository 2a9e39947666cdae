#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>

#include "foveal/calls.hpp"
#include "foveal/images.hpp"
#include "tiny_model.h"

namespace {

/// By every thread. `operator new` comes through the functions below.
std::atomic<int64_t> allocations = 0;
/// The one of them that fails, by its number.
std::atomic<int64_t> failing_allocation = -1;

}  // namespace

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

// A sanitizer owns the allocator, and calls this. It also allocates for itself when a worker thread
// starts, which may be at any time, so only the main thread counts.
extern "C" [[gnu::visibility("default")]] void __sanitizer_malloc_hook(
    const volatile void* /*block*/, size_t /*size*/) {
  if (gettid() == getpid()) ++allocations;
}

#else

// The program's own definitions come before the C library's, in every library that it loads.
#define COUNT_CALLS(name, next, parameters, arguments)                       \
  extern "C" void* next parameters;                                          \
  extern "C" [[gnu::visibility("default")]] void* name parameters noexcept { \
    return allocations++ == failing_allocation ? nullptr : next arguments;   \
  }
COUNT_CALLS(malloc, __libc_malloc, (size_t size), (size))
COUNT_CALLS(calloc, __libc_calloc, (size_t nmemb, size_t size), (nmemb, size))
COUNT_CALLS(realloc, __libc_realloc, (void* ptr, size_t size), (ptr, size))
COUNT_CALLS(aligned_alloc, __libc_memalign, (size_t alignment, size_t size), (alignment, size))

#endif

namespace foveal::test {
namespace {

int64_t allocations_in(const std::function<void()>& action) {
  const int64_t before = allocations;
  action();
  return allocations - before;
}

/// Large enough that its steps are shared between threads.
TinyModel small_classifier() {
  const std::vector<float> weights(32 * 32 * 3 * 3, 0.01F);
  const auto first = [&](size_t count) { return std::span(weights).first(count); };
  return TinyModel()
      .input("x", {-1, 3, 64, 64})
      .weight("stem", {32, 3, 3, 3}, first(32 * 3 * 3 * 3))
      .weight("body", {32, 32, 3, 3}, weights)
      .weight("head", {32, 10}, first(32 * 10))
      .node("Conv", {"x", "stem"}, "a")
      .node("Relu", {"a"}, "b")
      .node("Conv", {"b", "body"}, "c")
      .node("GlobalAveragePool", {"c"}, "d")
      .node("Flatten", {"d"}, "e")
      .node("MatMul", {"e", "head"}, "f")
      .node("Softmax", {"f"}, "y")
      .output("y");
}

TEST(Allocation, NoneInAWarmRunIntoTheCallersOutputs) {
  for (const int threads : {1, 2}) {
    const Model model = small_classifier().load({.threads = threads});
    const std::vector<float> pixels(3 * 64 * 64, 1);
    std::array<float, 10> scores{};
    const std::array inputs{floats({1, 3, 64, 64}, pixels)};
    std::array outputs{Value::wrap({1, 10}, scores.data())};
    const auto run = [&] { model.run_into(inputs, outputs); };

    EXPECT_GT(allocations_in(run), 0) << "the first run compiles, so the count must see it";
    scores = {};
    for (int i = 0; i < 10; ++i) EXPECT_EQ(allocations_in(run), 0) << threads << " threads";
    for (const float score : scores) EXPECT_NEAR(score, 0.1, 1e-5);
  }
}

TEST(Allocation, AFailureAnywhereIsAnErrorAfterWhichTheModelRuns) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "the sanitizer owns the allocator";
#endif
  const std::string file = small_classifier().bytes();
  const std::array inputs{floats({1, 3, 64, 64}, std::vector<float>(3 * 64 * 64, 1))};
  const foveal_value* const input = inputs[0].handle();
  std::array<float, 10> scores{};
  const Value result = Value::wrap({1, 10}, scores.data());
  foveal_value* output = result.handle();
  foveal_model* model = nullptr;
  const auto load_and_run = [&] {
    const foveal_status status =
        model != nullptr ? FOVEAL_OK
                         : foveal_model_load_bytes(file.data(), file.size(), nullptr, &model);
    return status != FOVEAL_OK ? status : foveal_model_run(model, &input, 1, &output, 1, nullptr);
  };
  ASSERT_EQ(load_and_run(), FOVEAL_OK);  // Tables and threads are made once.
  foveal_model_release(std::exchange(model, nullptr));
  const int64_t count = allocations_in(load_and_run);
  ASSERT_GT(count, 100);
  for (int64_t spared = 0; spared < count; ++spared) {
    foveal_model_release(std::exchange(model, nullptr));
    scores = {};
    failing_allocation = allocations + spared;
    const foveal_status status = load_and_run();
    failing_allocation = -1;
    if (status != FOVEAL_OK) {
      ASSERT_EQ(status, FOVEAL_OUT_OF_MEMORY) << spared << ": " << foveal_last_error();
      ASSERT_EQ(load_and_run(), FOVEAL_OK) << spared << ": " << foveal_last_error();
    }
    for (const float score : scores) ASSERT_NEAR(score, 0.1, 1e-5) << spared;
  }
  foveal_model_release(model);
}

TEST(Allocation, FramesWithOtherSettingsNeedNoNewPlan) {
  PreprocessOptions fixed{.format = "nv12", .interpolation = "antialias"};
  const Model model = small_classifier().load({.preprocess = sized(fixed)});
  const Value pixels = Value::zeros(FOVEAL_UINT8, {300, 320});
  std::array outputs{Value::zeros(FOVEAL_FLOAT32, {1, 10})};
  const auto allocations_with = [&](PreprocessOptions own) {
    Frame frame = frame_of(model, pixels);
    frame.options = sized(own);
    const std::array inputs{wrap_frames(model, {frame})};
    return allocations_in([&] { model.run_into(inputs, outputs); });
  };
  // A run copies the list of planes, and making a plan takes far more.
  EXPECT_GT(allocations_with({}), 1);
  EXPECT_EQ(allocations_with({.crop = {3, 4, 20, 9}, .rotate = 90}), 1);
  EXPECT_EQ(allocations_with({.fit = "letterbox", .border = "mirror", .color = "bt709"}), 1);
}

TEST(Allocation, NoneInAPlanWithTheCallersOutputsAndWorkspace) {
  const Value x = Value::zeros(FOVEAL_FLOAT32, {64, 64});
  const Plan plan = Operator("matmul").plan({x, x}, {}, {.in_place = true});
  std::vector<std::byte> workspace(plan.workspace_bytes());
  const auto execute = [&] { plan.execute({x, x}, {x}, workspace); };
  execute();  // It may start a thread.
  EXPECT_EQ(allocations_in([&] { execute(); }), 0);
}

}  // namespace
}  // namespace foveal::test
