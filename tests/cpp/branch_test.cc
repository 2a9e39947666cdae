#include "ops/branch.h"

#include <gtest/gtest.h>

#include "ir/evaluate.h"

namespace foveal {
namespace {

TEST(Branch, TellsHostFunctionsOfOneNameApart) {
  Program program;
  const Value condition = program.input({DType::boolean, {}});
  const Value x = program.input({DType::f32, {}});
  const auto adding = [&](float term) {
    const auto add = [term](std::span<const Tensor> operands, std::span<const Tensor> results) {
      results[0].elements<float>()[0] = operands[0].elements<float>()[0] + term;
    };
    const auto side = [&](Program& into, bool is_true) {
      return is_true ? host(into, "add", add, {{x}}, {x.type()}) : std::vector{x};
    };
    return ops::branch(program, condition, side).front();
  };
  program.set_outputs({{adding(1), adding(2)}});

  const std::vector<Tensor> sums =
      evaluate(program, {{Tensor::scalar(1, DType::boolean), Tensor::scalar(10, DType::f32)}});
  EXPECT_EQ(sums[0].to_doubles().front(), 11);
  EXPECT_EQ(sums[1].to_doubles().front(), 12);
}

}  // namespace
}  // namespace foveal
