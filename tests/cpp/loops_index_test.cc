#include <gtest/gtest.h>

#include "backends/loops/index.h"
#include "trial.h"

namespace foveal::loops {
namespace {

TEST(LoopIndex, WhatIsTakenApartJoinsUpAgain) {
  for (int seed = 0; seed < 200; ++seed) {
    Trial t(seed);
    Shape shape;
    for (int64_t axes = t.between(1, 5); axes > 0; --axes) shape.push_back(t.between(1, 6));
    const Index position = Index::variable("i", 0, shape.product() - 1);
    EXPECT_EQ(flatten(unflatten(position, shape), shape).text(), position.text())
        << to_string(shape);
  }
}

TEST(LoopIndex, DividesOnlyWhereBoundsLeaveADoubt) {
  const Index row = Index::variable("row", 0, 9);
  const Index column = Index::variable("column", 0, 3);
  EXPECT_EQ(((row * 8 + column + 4) / 8).text(), "row");
  EXPECT_EQ(((row * 8 + column + 4) % 8).text(), "column + 4");
  EXPECT_EQ(((row * 8 + column + 5) / 8).text(), "row + ((column + 5) / 8)");
  // C's division would round the negative part the wrong way.
  EXPECT_EQ(((row * 8 - column + 16) / 8).text(), "((row * 8 - column + 16) / 8)");
}

TEST(LoopIndex, NeighboursShareTheirDivision) {
  const Index quad = Index::variable("quad", 0, 99);
  EXPECT_EQ(((quad * 4 + 3) / 24).text(), "(quad / 6)");
  EXPECT_EQ(((quad * 4 + 3) % 24).text(), "(quad % 6) * 4 + 3");
  EXPECT_EQ(((quad * 4 + 3) % 7).text(), "((quad * 4 + 3) % 7)");
}

}  // namespace
}  // namespace foveal::loops
