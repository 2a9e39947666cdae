#include "passes/memory_plan.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "passes/arena_plan.h"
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

TEST(ArenaPlan, AChainShiftsToAndFro) {
  std::vector<Lifetime> blocks{{640, 0, 1}};
  std::vector<SharedBlocks> shared;
  for (int step = 1; step < 20; ++step) {
    shared.push_back({blocks.size() - 1, blocks.size(), {.forwards = 32, .backwards = 32}});
    blocks.push_back({640, step, step + 1});
  }
  EXPECT_EQ(plan_arena(blocks, shared, 16).bytes, 640 + 32);
}

TEST(ArenaPlan, BlocksOverlapOnlyAsAllowed) {
  for (int seed = 0; seed < 30; ++seed) {
    Trial t(seed);
    std::vector<Lifetime> blocks;
    std::vector<SharedBlocks> shared;
    for (int step = 0; step < 12; ++step) {
      blocks.push_back({t.between(1, 900), step, step + static_cast<int>(t.between(1, 2))});
      if (step == 0 || blocks[step - 1].last != step) continue;
      shared.push_back(
          {blocks.size() - 2, blocks.size() - 1, {t.between(0, 300), t.between(0, 300)}});
    }
    const MemoryPlan plan = plan_arena(blocks, shared, 16);
    EXPECT_LE(plan.bytes, plan_memory(blocks, 16).bytes);
    for (size_t i = 0; i < blocks.size(); ++i) {
      ASSERT_EQ(plan.offsets[i] % 16, 0);
      ASSERT_LE(plan.offsets[i] + blocks[i].bytes, plan.bytes);
      for (size_t j = 0; j < i; ++j) {
        const int64_t lead = plan.offsets[j] - plan.offsets[i];
        if (blocks[j].last < blocks[i].first || lead >= blocks[i].bytes || -lead >= blocks[j].bytes)
          continue;
        const auto pair = std::ranges::find(shared, i, &SharedBlocks::result);
        ASSERT_TRUE(pair != shared.end() && pair->operand == j);
        ASSERT_TRUE(lead >= pair->overlap.forwards || -lead >= pair->overlap.backwards);
      }
    }
  }
}

}  // namespace
}  // namespace foveal
