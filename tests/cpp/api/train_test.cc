#include "foveal/train.hpp"

#include <gtest/gtest.h>

#include "foveal/builder.hpp"
#include "foveal/ops.hpp"

namespace foveal {
namespace {

Model line_model() {
  Builder builder;
  const Value x = builder.input("x", FOVEAL_FLOAT32, {"batch", 2});
  const Value weights = builder.constant(Value::zeros(FOVEAL_FLOAT32, {2, 1}), {.name = "w"});
  builder.output("y", ops::matmul(x, weights));
  builder.finish();
  return builder.compile();
}

TEST(Trainer, FitsALine) {
  Trainer trainer(line_model(), {.loss = "mse", .learning_rate = 0.5, .momentum = 0.1});
  std::array<float, 4> points{1, 0, 0, 1};
  std::array<float, 2> targets{3, -2};
  const Value labels = Value::wrap({2}, targets.data());
  const std::array inputs{Value::wrap({2, 2}, points.data())};
  EXPECT_FLOAT_EQ(trainer.step(inputs, labels).loss, 6.5);
  while (trainer.progress().steps < 30) EXPECT_TRUE(trainer.step(inputs, labels).updated);

  const auto weights = trainer.weights();
  ASSERT_EQ(weights.size(), 1);
  EXPECT_EQ(weights[0].first, "w");
  EXPECT_NEAR(weights[0].second.elements<float>()[0], 3, 1e-4);
  EXPECT_NEAR(trainer.predict(inputs)[0].elements<float>()[1], -2, 1e-4);
}

TEST(Trainer, RefusesNullsAndWrongCounts) {
  foveal_trainer* created = nullptr;
  EXPECT_EQ(foveal_trainer_create(nullptr, nullptr, &created), FOVEAL_INVALID_ARGUMENT);
  EXPECT_EQ(foveal_trainer_step(nullptr, nullptr, 0, nullptr, nullptr), FOVEAL_INVALID_ARGUMENT);
  EXPECT_EQ(foveal_trainer_weight_name(nullptr, 0), nullptr);
  EXPECT_THROW(Trainer(line_model()).step({}), Error);
  EXPECT_THROW(Trainer(line_model(), {.optimizer = "adam", .momentum = 0.9}), Error);
}

}  // namespace
}  // namespace foveal
