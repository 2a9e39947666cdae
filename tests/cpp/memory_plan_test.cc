#include "passes/memory_plan.h"

#include <gtest/gtest.h>

#include "trial.h"

namespace foveal {
namespace {

TEST(MemoryPlan, BlocksThatLiveTogetherNeverOverlap) {
  for (int seed = 0; seed < 50; ++seed) {
    Trial t(seed);
    std::vector<Lifetime> blocks(40);
    for (Lifetime& block : blocks) {
      const auto first = static_cast<int>(t.between(0, 30));
      block = {t.between(1, 5000), first, first + static_cast<int>(t.between(0, 6))};
    }
    const MemoryPlan plan = plan_memory(blocks, 64);
    for (size_t i = 0; i < blocks.size(); ++i) {
      ASSERT_EQ(plan.offsets[i] % 64, 0);
      ASSERT_LE(plan.offsets[i] + blocks[i].bytes, plan.bytes);
      for (size_t j = 0; j < i; ++j) {
        if (blocks[i].last < blocks[j].first || blocks[j].last < blocks[i].first) continue;
        ASSERT_TRUE(plan.offsets[i] + blocks[i].bytes <= plan.offsets[j] ||
                    plan.offsets[j] + blocks[j].bytes <= plan.offsets[i]);
      }
    }
  }
}

TEST(MemoryPlan, AChainNeedsRoomForTwo) {
  std::vector<Lifetime> blocks;
  for (int step = 0; step < 100; ++step) blocks.push_back({640, step, step + 1});
  EXPECT_EQ(plan_memory(blocks, 64).bytes, 2 * 640);
}

}  // namespace
}  // namespace foveal
