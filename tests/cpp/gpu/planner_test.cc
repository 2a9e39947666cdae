#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>

#include "core/stop_signal.h"
#include "gpu_trial.h"
#include "ops/arithmetic.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;
using GpuPlanner = GpuTest;

Value reversed_on_host(Value x) {
  const auto reverse = [](std::span<const Tensor> operands, std::span<const Tensor> results) {
    std::ranges::reverse_copy(operands[0].elements<float>(), results[0].elements<float>().begin());
  };
  return host(x.program(), "reverse", reverse, {{x}}, {x.type()}).front();
}

/// The same kernel in every test, which a driver may then compile once.
std::unique_ptr<Plan> lookup_plan(RandomProgram& r, Backend& backend,
                                  const std::vector<int64_t>& rows) {
  static const std::string node = "the lookup";
  const Value table = r.constant(r.noise({9, 4}));
  const Value indices = r.input(Tensor::of<int64_t>({3}, rows));
  r.program().set_origin(&node);
  return r.compile(backend, {gather(table, indices, 0)});
}

void expect_right(const RandomProgram& r, const Plan& plan) {
  EXPECT_EQ(first_difference(r.run_plan(plan, nullptr, nullptr)[0], r.evaluated()[0], 0),
            std::nullopt);
}

TEST_F(GpuPlanner, WhatTheDeviceLacksGoesToTheCpuInOneTurn) {
  traits.has_float64 = false;
  RandomProgram r(0);
  const Value x = r.input({12}), wide = r.input({5}, DType::f64);
  const Value a = reversed_on_host(-x), b = reversed_on_host(-a);
  const std::string host = "cpu: it is a host function";
  EXPECT_EQ(check(r, {-b, a, wide * wide, x, r.constant(r.noise({20})), r.input({0})}),
            "elements, " + host + ", cpu: the device has no kernels for float64[5], elements, " +
                host + ", elements");
}

TEST_F(GpuPlanner, PartsOfAConcatAreComputedInPlace) {
  RandomProgram r(0);
  std::vector<Value> parts;
  for (int i = 0; i < 5; ++i) parts.push_back(reduce(ScalarFn::max, r.input({4, 9}), {1}));
  parts.insert(parts.end(), {r.input({3, 1}), parts[0]});
  EXPECT_EQ(check(r, {concat(parts, 0)}), "reduce, reduce, reduce, reduce, reduce, concat, concat");
}

TEST_F(GpuPlanner, NoKernelTakesTooManyArrays) {
  RandomProgram r(0);
  Value sum = r.input({3});
  for (int i = 0; i < 69; ++i) sum = sum + r.input({3});
  EXPECT_EQ(check(r, {sum}), "elements, elements, elements");
}

TEST_F(GpuPlanner, ALongChainOfViewsIsOneSmallKernel) {
  RandomProgram r(0);
  Value x = r.input({5, 7, 3});
  for (int i = 0; i < 15; ++i) x = reshape(transpose(reshape(x, {3, 5, 7}), {2, 1, 0}), {5, 7, 3});
  EXPECT_EQ(check(r, {x}, 0), "elements");
}

TEST_F(GpuPlanner, ALoopThatMakesEveryTripStaysOnTheDevice) {
  RandomProgram r(0);
  const Value x = r.input({3, 5});
  const LoopResults results =
      loop(r.program(), 3, {{r.input({5})}}, [&](Value trip, std::span<const Value> state) {
        const Value next = state[0] * gather(x, trip, 0);
        return LoopStep{{}, {next}, {next}};
      });
  EXPECT_EQ(check(r, {results.trips, results.carried[0], results.stacked[0]}),
            "elements, elements, elements, elements");
}

TEST_F(GpuPlanner, LateInputsArriveWhileEarlierStepsRun) {
  RandomProgram r(0);
  std::vector<Value> outputs;
  for (int i = 0; i < 3; ++i)
    outputs.push_back(-slice(r.input({1 << 18}), Dims{0}, Dims{64}, Dims{4096}));
  check(r, outputs, 0);
}

TEST_F(GpuPlanner, ABadIndexIsNamedAndTheNextRunIsRight) {
  const auto planner = backend();
  RandomProgram bad(0), good(0);
  const auto plan = lookup_plan(bad, *planner, {0, -10, 8});
  lookup_plan(good, *planner, {0, -9, 8});
  try {
    bad.run_plan(*plan, nullptr, nullptr);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "the lookup: index -10 is out of range for an axis of extent 9");
  }
  expect_right(good, *plan);
}

TEST_F(GpuPlanner, RunsOnManyThreadsKeepApart) {
  const auto planner = backend();
  RandomProgram first(0);
  const auto shared = lookup_plan(first, *planner, {0, 0, 0});
  std::vector<std::jthread> threads;
  for (int64_t row = 0; row < 4; ++row) {
    threads.emplace_back([&, row] {
      RandomProgram r(0);
      const auto own = lookup_plan(r, *planner, {row, row + 1, -row});
      for (int i = 0; i < 20; ++i) expect_right(r, i % 2 == 0 ? *shared : *own);
    });
  }
}

TEST_F(GpuPlanner, ARunStopsWhenItIsTold) {
  const auto planner = backend();
  RandomProgram r(0);
  const auto plan = lookup_plan(r, *planner, {0, 1, 2});
  {
    StopSignal signal(StopSignal::never);
    const StopSignal::Scope scope(&signal);
    signal.cancel();
    EXPECT_THROW(r.run_plan(*plan, nullptr, nullptr), Stopped);
  }
  Profile profile;
  r.run_plan(*plan, nullptr, &profile);
  ASSERT_EQ(profile.size(), 1);
  EXPECT_EQ(profile[0].node, "the lookup");
}

TEST_F(GpuPlanner, AFullDeviceIsAnErrorAndGoesOnWorking) {
  const auto planner = backend();
  RandomProgram huge(0), small(0);
  const Value x = huge.input({1 << 15});
  std::vector<Value> squares;  // Of 4 GiB each.
  for (int64_t i = 0; i <= traits.largest_allocation >> 32; ++i)
    squares.push_back(reshape(x, {1 << 15, 1}) * slice(x, 0, 0, (1 << 15) - i));
  const auto plan = huge.compile(*planner, squares);
  try {
    plan->run({}, {}, nullptr, nullptr);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::out_of_memory) << error.what();
  }
  expect_right(small, *lookup_plan(small, *planner, {0, 1, 2}));
}

TEST_F(GpuPlanner, KernelsAreKeptAndADamagedFileIsMadeAgain) {
  options.cache_dir = testing::TempDir() + "/foveal-kernels-" + std::to_string(getpid());
  const auto run = [&] {
    RandomProgram r(0);
    const auto planner = backend();
    expect_right(r, *lookup_plan(r, *planner, {3, 1, 2}));
    return fs::directory_iterator(options.cache_dir)->path();
  };
  const fs::path file = run();
  const auto written = fs::last_write_time(file);
  EXPECT_EQ(fs::last_write_time(run()), written);
  std::ofstream(file) << "not what was compiled";
  EXPECT_GT(fs::file_size(run()), 100);
  EXPECT_EQ(fs::remove_all(options.cache_dir), 2);
}

}  // namespace
}  // namespace foveal
