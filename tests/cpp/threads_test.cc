#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <thread>

#include "core/cpu_count.h"
#include "core/error.h"
#include "core/thread_pool.h"

namespace foveal {
namespace {

TEST(ThreadPool, RunsEveryShareOnceWhoeverCalls) {
  const auto call_often = [] {
    for (int round = 0; round < 500; ++round) {
      std::array<int, 4> calls{};
      const int count = 1 + round % 4;
      parallel_for(count, [&](Share share) { ++calls[share.index]; });
      for (int i = 0; i < 4; ++i) ASSERT_EQ(calls[i], i < count ? 1 : 0);
    }
  };
  const std::jthread other(call_often);
  call_often();
}

TEST(ThreadPool, PassesAnErrorOnAndGoesOn) {
  for (int failing = 0; failing < 3; ++failing) {
    EXPECT_THROW(parallel_for(3, [=](Share share) { require(share.index != failing, "share"); }),
                 Error);
    std::atomic<int> calls = 0;
    parallel_for(3, [&](Share) { parallel_for(2, [&](Share) { ++calls; }); });
    EXPECT_EQ(calls, 6);
  }
}

TEST(ThreadPool, SleepsWhenIdle) {
  constexpr std::chrono::milliseconds pause{200};
  parallel_for(3, [](Share) {});
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(pause);
  // Spinning workers would use the whole pause each.
  EXPECT_LT((std::clock() - before) * 1000 / CLOCKS_PER_SEC, pause.count() / 2);
}

TEST(CpuQuota, IsTheTightestOnTheWayUp) {
  const std::string root = testing::TempDir() + "foveal-groups-" + std::to_string(getpid());
  std::filesystem::create_directories(root + "/pod/container");
  std::filesystem::create_directories(root + "/first-version");
  EXPECT_EQ(cpu_quota(root, "/pod/container"), std::nullopt);
  std::ofstream(root + "/pod/container/cpu.max") << "max 100000\n";
  std::ofstream(root + "/pod/cpu.max") << "250000 100000\n";
  EXPECT_EQ(cpu_quota(root, "/pod/container"), 3);
  std::ofstream(root + "/first-version/cpu.cfs_quota_us") << "-1\n";
  std::ofstream(root + "/first-version/cpu.cfs_period_us") << "100000\n";
  EXPECT_EQ(cpu_quota(root, "/first-version"), std::nullopt);
  std::ofstream(root + "/first-version/cpu.cfs_quota_us") << "50000\n";
  EXPECT_EQ(cpu_quota(root, "/first-version"), 1);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace foveal
