// What foveal/backend.h asks of both drivers. CUDA's runs on the mock.
#include "driver.h"

#include <numeric>
#include <thread>

namespace {

using Floats = std::vector<float>;

Floats ramp(size_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

/// Two steps, each of which reverses and doubles the floats of two groups of two: from byte 16 of
/// the first buffer to the second, and back.
class Doubling {
 public:
  explicit Doubling(const Driver& driver) {
    source_ = driver.traits.language == FOVEAL_CUDA_C ? R"(
#define GLOBAL
#define KERNEL(threads) extern "C" __global__ void
#define SHARED __shared__
#define BARRIER __syncthreads()
#define THREAD threadIdx.x
#define GROUP blockIdx.y)"
                                                      : R"(
#define GLOBAL __global
#define KERNEL(threads) __kernel void
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD get_local_id(0)
#define GROUP get_group_id(1))";
    source_ += R"(
KERNEL(2) twice(GLOBAL char* x, long x_offset, GLOBAL char* y, long y_offset) {
  SHARED float pair[2];
  pair[THREAD] = ((GLOBAL float*)(x + x_offset))[2 * GROUP + THREAD];
  BARRIER;
  ((GLOBAL float*)(y + y_offset))[2 * GROUP + THREAD] = 2 * pair[1 - THREAD];
})";
    for (int i = 0; i < 2; ++i) {
      steps_[i] = {.name = "twice",
                   .inputs = &arrays_[i],
                   .input_count = 1,
                   .outputs = &arrays_[1 - i],
                   .output_count = 1,
                   .is_kernel = true,
                   .groups = {1, 2, 1},
                   .group_size = {2, 1, 1}};
    }
    program = {.steps = steps_, .step_count = 2, .buffer_count = 2, .source = source_.c_str()};
  }

  foveal_program program{};

 private:
  std::string source_;
  foveal_step_array arrays_[2] = {{.dtype = FOVEAL_FLOAT32, .buffer = 0, .offset = 16},
                                  {.dtype = FOVEAL_FLOAT32, .buffer = 1}};
  foveal_step steps_[2]{};
};

class Drivers : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!driver.absence.empty()) GTEST_SKIP() << driver.absence;
  }

  Driver driver{GetParam()};
  const foveal_backend& backend = driver.backend;
};

TEST_P(Drivers, CopiesBetweenOffsets) {
  void* from = driver.upload(ramp(6));
  void* to = driver.upload(Floats(6));
  const float patch[] = {-1, -2};
  driver.check(backend.upload(driver.stream, patch, from, 8, sizeof patch));
  driver.check(backend.copy(driver.stream, from, 4, to, 8, 16));
  Floats tail(5);
  driver.check(backend.download(driver.stream, to, 4, tail.data(), 20));
  driver.check(backend.finish(driver.stream));
  EXPECT_EQ(tail, (Floats{0, 1, -1, -2, 4}));
}

TEST_P(Drivers, UploadsMoreThanItStages) {
  const Floats values = ramp((5 << 20) + 3);
  EXPECT_TRUE(driver.download(driver.upload(values), values.size()) == values);
}

TEST_P(Drivers, WaitsForAnotherStream) {
  const Floats values = ramp(1 << 16);
  void* buffer = driver.upload(Floats(values.size()));
  void* other = driver.new_stream();
  driver.check(backend.upload(other, values.data(), buffer, 0, 4 * values.size()));
  driver.check(backend.wait_for(driver.stream, other));
  EXPECT_TRUE(driver.download(buffer, values.size()) == values);
}

TEST_P(Drivers, GoesOnWhenTheDeviceIsFull) {
  std::vector<void*> buffers;
  foveal_status status = FOVEAL_OK;
  for (int64_t total = 0; status == FOVEAL_OK && total <= driver.traits.memory_bytes;) {
    const int64_t bytes = driver.traits.largest_allocation / 2 + 1;
    status = backend.allocate(driver.device, bytes, &buffers.emplace_back());
    total += bytes;
  }
  ASSERT_EQ(status, FOVEAL_OUT_OF_MEMORY);
  buffers.pop_back();
  for (void* buffer : buffers) backend.release(driver.device, buffer);
  driver.allocate(driver.traits.largest_allocation / 8);
  EXPECT_EQ(driver.download(driver.upload(ramp(3)), 3), ramp(3));
}

TEST_P(Drivers, RunsEachBindingAgainAndFromAnyThread) {
  void* executable = driver.compile(Doubling(driver).program);
  void* values[] = {driver.upload(ramp(8)), driver.upload(ramp(8))};
  void* between = driver.allocate(4);
  void* first = driver.bind(executable, {values[0], between});
  void* second = driver.bind(executable, {values[1], between});
  for (int run = 0; run < 3; ++run) {
    std::thread([&] { EXPECT_EQ(backend.run(first, nullptr), FOVEAL_OK); }).join();
  }
  int64_t nanoseconds[2] = {};
  driver.check(backend.run(second, nanoseconds));
  EXPECT_GT(std::min(nanoseconds[0], nanoseconds[1]), 0);
  EXPECT_EQ(driver.download(values[0], 8), (Floats{0, 1, 2, 3, 256, 320, 384, 448}));
  EXPECT_EQ(driver.download(values[1], 8), (Floats{0, 1, 2, 3, 16, 20, 24, 28}));
  EXPECT_EQ(driver.download(between, 4), (Floats{10, 8, 14, 12}));
}

TEST_P(Drivers, LoadsWhatItSavedAndCompilesWhenThatIsOfNoUse) {
  const Doubling doubling(driver);
  foveal_program saved = doubling.program;
  driver.check(backend.save(driver.compile(saved), &saved.saved, &saved.saved_bytes));
  saved.source = "#error It is compiled again.";
  foveal_program foreign = doubling.program;
  const std::string junk(100, 'x');
  foreign.saved = junk.data();
  foreign.saved_bytes = junk.size();
  for (const foveal_program& program : {saved, foreign}) {
    void* values = driver.upload(ramp(8));
    driver.check(
        backend.run(driver.bind(driver.compile(program), {values, driver.allocate(4)}), nullptr));
    EXPECT_EQ(driver.download(values, 8).back(), 28);
  }
}

INSTANTIATE_TEST_SUITE_P(, Drivers, testing::Values("opencl", "cuda"),
                         [](const auto& info) { return info.param; });

TEST(OpenCl, GivesTheCompilersLog) {
  Driver driver("opencl");
  if (!driver.absence.empty()) GTEST_SKIP() << driver.absence;
  const Doubling doubling(driver);
  foveal_program program = doubling.program;
  program.source = "#error Words of the source";
  void* executable = nullptr;
  ASSERT_NE(driver.backend.compile(driver.device, &program, &executable), FOVEAL_OK);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "Words of the source", driver.backend.last_error());
}

TEST(Cuda, ReplaysAGraphUnlessTheCaptureFailsAndLeavesNothingBehind) {
  if (const Driver driver("cuda"); !driver.absence.empty()) GTEST_SKIP() << driver.absence;
  const int allocations = mock_count("allocations");
  for (const auto& [fault, graph_launches] : {std::pair("", 3), std::pair("capture", 0)}) {
    const MockFault faulty(fault);
    Driver driver("cuda");
    void* values = driver.upload(ramp(8));
    void* binding =
        driver.bind(driver.compile(Doubling(driver).program), {values, driver.allocate(4)});
    const int before = mock_count("graph launches");
    for (int run = 0; run < 4; ++run) driver.check(driver.backend.run(binding, nullptr));
    driver.check(driver.backend.wait_for(driver.stream, nullptr));
    EXPECT_EQ(driver.download(values, 8).back(), 7 * 256);
    EXPECT_EQ(mock_count("graph launches") - before, graph_launches);
  }
  EXPECT_EQ(mock_count("allocations"), allocations);
  EXPECT_EQ(mock_count("pushed contexts"), 0);
}

}  // namespace
