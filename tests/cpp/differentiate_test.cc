#include "passes/differentiate.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "ir/evaluate.h"
#include "ops/arithmetic.h"
#include "ops/batch_statistics.h"
#include "ops/composites.h"
#include "trial.h"

namespace foveal {
namespace {

using Fn = ScalarFn;
using Operands = std::span<const Value>;
using Formula = std::function<Value(Operands)>;

struct Case {
  std::string name;
  std::vector<Shape> shapes;
  Formula formula;
};

std::vector<Value> gradients_of(const Formula& formula, Operands point, Value cotangent) {
  const auto function = [&](Program&, Operands x) { return std::vector{formula(x)}; };
  return vjp(point.front().program(), function, point, {{cotangent}});
}

std::vector<Value> inputs_like(Program& program, std::span<const Tensor> tensors) {
  std::vector<Value> inputs;
  for (const Tensor& tensor : tensors) inputs.push_back(program.input(tensor.type()));
  return inputs;
}

void expect_finite_differences(const Formula& formula, const std::vector<Tensor>& point) {
  Program program;
  const std::vector<Value> x = inputs_like(program, point);
  const Value y = formula(x);
  const Value cotangent = program.constant(Trial(1).noise(y.shape(), DType::f64));
  program.set_outputs(gradients_of(formula, x, cotangent));
  const std::vector<Tensor> gradients = evaluate(program, point);

  program.set_outputs({{reduce(Fn::add, y * cotangent, Dims::range(0, y.rank()))}});
  constexpr double step = 1e-6;
  for (size_t i = 0; i < point.size(); ++i) {
    ASSERT_EQ(gradients[i].type(), point[i].type());
    const double* actual = gradients[i].elements<double>().data();
    for (double& element : point[i].elements<double>()) {
      const double centre = element;
      const auto total_at = [&](double offset) {
        element = centre + offset;
        return evaluate(program, point).front().to_doubles().front();
      };
      const double above = total_at(step);
      const double expected = (above - total_at(-step)) / (2 * step);
      element = centre;
      ASSERT_NEAR(*actual++, expected, 1e-6 * (1 + std::abs(expected))) << "variable " << i;
    }
  }
}

void expect_finite_differences(const Case& test) {
  Trial trial(0);
  std::vector<Tensor> point;
  for (const Shape& shape : test.shapes) point.push_back(trial.noise(shape, DType::f64));
  expect_finite_differences(test.formula, point);
}

void expect_cpu_agrees(const Case& test, int seed) {
  Trial trial(seed);
  std::vector<Value> x;
  for (const Shape& shape : test.shapes) x.push_back(trial.input(shape));
  trial.check(gradients_of(test.formula, x, trial.input(test.formula(x).shape())), 1 + seed % 2,
              1e-4);
}

Value indices(Value beside, const Shape& shape, const std::vector<int64_t>& values) {
  return beside.program().constant(Tensor::of(shape, values));
}

/// Spreads noise over a part of the function's domain, with every branch of it.
Value in_domain(Fn fn, Value x) {
  switch (fn) {
    case Fn::sqrt:
    case Fn::log:
    case Fn::log1p:
    case Fn::acosh:
    case Fn::pow: return x + 3;
    case Fn::asin:
    case Fn::acos:
    case Fn::atanh:
    case Fn::tan: return x / 2;
    default: return x * 3;
  }
}

std::vector<Case> scalar_cases() {
  std::vector<Case> cases;
  for (int number = 0; number < static_cast<int>(Fn::select); ++number) {
    const auto fn = static_cast<Fn>(number);
    if (info(fn).domain == ScalarDomain::bits) continue;
    const auto formula = [fn](Operands x) {
      const Value a = in_domain(fn, x[0]);
      return cast(info(fn).arity == 1 ? pointwise(fn, a) : pointwise(fn, a, x[1]), a.dtype());
    };
    cases.push_back({std::string(to_string(fn)), {{4, 1, 5}, {3, 1}}, formula});
  }
  return cases;
}

std::vector<Case> combining_cases() {
  std::vector<Case> cases;
  for (const Fn fn : {Fn::add, Fn::mul, Fn::min, Fn::max}) {
    const std::string name(to_string(fn));
    cases.push_back(
        {"reduce_" + name, {{3, 2, 4}}, [fn](Operands x) { return reduce(fn, x[0], {0, 2}); }});
    cases.push_back({"scatter_" + name, {{4, 3}, {5, 3}}, [fn](Operands x) {
                       return scatter(x[0], indices(x[0], {5}, {3, 0, -1, 3, 1}), x[1], fn);
                     }});
    cases.push_back({"pool_" + name, {{2, 5, 4, 2}}, [fn](Operands x) {
                       return ops::pool(fn, x[0], {{3, 2, 1, 1, 1}, {2, 1, 2, 0, 1}});
                     }});
  }
  return cases;
}

std::vector<Case> other_cases() {
  return {
      {"identity", {{3}}, [](Operands x) { return x[0]; }},
      {"empty", {{0, 2}, {3, 2}}, [](Operands x) { return concat(x, 0); }},
      {"scalar", {{}, {2, 3}}, [](Operands x) { return x[0] * x[1] * x[0]; }},
      {"reshape", {{2, 6}}, [](Operands x) { return reshape(x[0], {3, 4}); }},
      {"transpose", {{2, 3, 4}}, [](Operands x) { return transpose(x[0], {1, 2, 0}); }},
      {"broadcast", {{3, 1}}, [](Operands x) { return broadcast(x[0], {2, 3, 4}); }},
      {"slice",
       {{6, 7, 2}},
       [](Operands x) { return slice(x[0], {1, 5, 1}, {2, 3, 1}, {3, -2, 1}); }},
      {"windows",
       {{2, 7, 6, 2}},
       [](Operands x) { return windows(x[0], 1, {{3, 2, 1}, {2, 1, 3}}); }},
      {"pad", {{2, 3}, {}}, [](Operands x) { return pad(x[0], x[1], {1, 0}, {2, 1}, {1, 3}); }},
      {"concat", {{2, 1}, {2, 3}}, [](Operands x) { return concat({{x[0], x[1], x[0]}}, 1); }},
      {"gather",
       {{2, 4, 3}},
       [](Operands x) { return gather(x[0], indices(x[0], {2, 2}, {3, 0, -1, 2}), 1); }},
      {"scatter",
       {{4, 3}, {4, 3}},
       [](Operands x) { return scatter(x[0], indices(x[0], {4}, {3, 0, -1, 1}), x[1]); }},
      {"sort", {{6}}, [](Operands x) { return gather(x[0], top_k(x[0], 0, 4, true), 0); }},
      {"select", {{3, 4}, {4}}, [](Operands x) { return select(x[0] > 0, x[0], x[1]); }},
      {"cumulative", {{2, 5, 3}}, [](Operands x) { return cumulative(Fn::add, x[0], 1); }},
      {"dot", {{2, 3, 4}, {4, 5}}, [](Operands x) { return dot(x[0], x[1]); }},
      {"batched_dot", {{2, 1, 3, 4}, {3, 4, 2}}, [](Operands x) { return dot(x[0], x[1]); }},
      {"fft", {{2, 6, 2}}, [](Operands x) { return fft(x[0], false); }},
      {"inverse_fft", {{5, 2}}, [](Operands x) { return fft(x[0], true); }},
      {"softmax", {{2, 4, 3}}, [](Operands x) { return ops::softmax(x[0], 1); }},
      {"normalize",
       {{3, 2, 4}},
       [](Operands x) { return ops::normalize(x[0], {0, 2}, 1e-3, true); }},
      {"layer_norm",
       {{3, 2, 4}},
       [](Operands x) { return ops::normalize(x[0], {1, 2}, 1e-3, true); }},
      {"rms_norm", {{3, 21}}, [](Operands x) { return ops::normalize(x[0], {1}, 1e-3, false); }},
      {"batch_norm",
       {{3, 4, 5}, {5}, {5}},
       [](Operands x) {
         return ops::batch_norm_by(x[0], ops::batch_statistics(x[0], 1e-3), x[1], x[2], {0, 1});
       }},
      {"masked_attention",
       {{2, 3, 4}, {2, 4, 5}, {2, 5, 2}},
       [](Operands x) {
         const Value mask = x[0].program().constant(Tensor::of<double>({5}, {0, -9, 0, 1, 0}));
         return ops::attention(x[0], x[1], x[2], cast(mask, x[0].dtype()), 0.5);
       }},
      {"resample",
       {{2, 3, 2}},
       [](Operands x) {
         return ops::resample(x[0], 1, Tensor::of<int64_t>({2, 2}, {0, 1, 1, 2}),
                              Tensor::of<double>({2, 2}, {0.25, 0.75, 0.5, 0.5}));
       }},
      {"attention",
       {{2, 3, 4}, {2, 4, 5}, {2, 5, 2}, {5}},
       [](Operands x) { return ops::attention(x[0], x[1], x[2], x[3], 0.5); }},
      {"self_attention",
       {{3, 4}},
       [](Operands x) { return ops::attention(x[0], transpose(x[0], {1, 0}), x[0], {}, 0.5); }},
      {"overflow_in_a_branch_not_taken",
       {{8}},
       [](Operands x) { return select(x[0] > 0, x[0], ops::exp(ops::maximum(x[0], 0) * 1e9)); }},
      {"loop",
       {{2}, {2}, {4, 2}},
       [](Operands x) {
         const auto trip = [&](Value number, Operands carried) {
           const Value next = ops::tanh(carried[0] * x[1] + gather(x[2], number, 0));
           return LoopStep{{}, {next}, {next * x[1]}};
         };
         const LoopResults run = loop(x[0].program(), 4, x.first(1), trip);
         return run.stacked[0] + run.carried[0];
       }},
      {"loop_that_stops",
       {{2}, {2}},
       [](Operands x) {
         const auto trip = [&](Value number, Operands carried) {
           return LoopStep{
               number < 2, {ops::exp(carried[0]) * x[1]}, {ops::log(carried[0] * carried[0])}};
         };
         const LoopResults run = loop(x[0].program(), 5, x.first(1), trip);
         return run.stacked[0] * run.carried[0];
       }},
      {"second_order",
       {{2, 3}, {3, 2}},
       [](Operands x) {
         const auto inner = [](Operands v) { return ops::tanh(dot(v[0], v[1])); };
         return gradients_of(inner, x, scalar_like(x[0], 1)).front();
       }},
  };
}

TEST(Gradient, MatchesFiniteDifferencesOnEveryBackEnd) {
  for (const auto& cases : {scalar_cases(), combining_cases(), other_cases()}) {
    for (const Case& test : cases) {
      SCOPED_TRACE(test.name);
      expect_finite_differences(test);
      expect_cpu_agrees(test, 0);
    }
  }
}

TEST(Gradient, OfConvolutionsOfAnyGeometry) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Trial trial(seed);
    const int axes = 1 + seed % 3;
    const int64_t groups = trial.between(1, 3), channels = trial.between(1, 2);
    Shape input{trial.between(1, 2)}, weights;
    Window window(axes);
    for (WindowAxis& along : window) {
      const int64_t most = axes == 3 ? 2 : 3;
      along = {trial.between(1, most), trial.between(1, 3),    trial.between(1, 2),
               trial.between(0, most), trial.between(0, most), trial.one_of({1, 1, 2})};
      input.push_back(along.span() + trial.between(0, 3 - axes));
      weights.push_back(along.size);
    }
    const Case test{
        "conv",
        {input + Shape{groups * channels}, weights + Shape{channels, groups * trial.between(1, 2)}},
        [&](Operands x) { return conv(x[0], x[1], window, groups); }};
    expect_finite_differences(test);
    expect_cpu_agrees(test, seed);
  }
}

TEST(Gradient, OfProductsWithZerosToTheSecondOrder) {
  const Formula product = [](Operands x) { return reduce(Fn::mul, x[0], {1}); };
  const Tensor point = Tensor::of<double>({3, 3}, {2, 0, 3, 0, 5, 0, 0, 0, 0});
  expect_finite_differences(product, {point});
  expect_finite_differences([](Operands x) { return cumulative(Fn::mul, x[0], 1); }, {point});
  expect_finite_differences(
      [&](Operands x) { return gradients_of(product, x, scalar_like(x[0], 1)).front(); }, {point});
}

/// Of the sum of the results.
std::vector<double> gradient_at(const Formula& formula, const std::vector<double>& numbers,
                                DType dtype = DType::f64) {
  const Tensor point = Tensor::of({std::ssize(numbers)}, numbers).converted(dtype);
  Program program;
  const Value x = program.input(point.type());
  program.set_outputs(gradients_of(formula, {{x}}, scalar_like(x, 1)));
  const Tensor gradient = evaluate(program, {{point}}).front();
  EXPECT_EQ(gradient.type(), point.type());
  return gradient.to_doubles();
}

TEST(Gradient, IsSharedBetweenTies) {
  EXPECT_EQ(gradient_at([](Operands x) { return ops::maximum(x[0], x[0] * 0); }, {-1, 0, 1}),
            (std::vector{0.0, 0.5, 1.0}));
  EXPECT_EQ(gradient_at([](Operands x) { return reduce(Fn::max, x[0], {0}); }, {2, 1, 2}),
            (std::vector{0.5, 0.0, 0.5}));
}

TEST(Gradient, IsZeroAtALiteralBound) {
  EXPECT_EQ(gradient_at([](Operands x) { return ops::maximum(x[0], 0); }, {-1, 0, 1}),
            (std::vector{0.0, 0.0, 1.0}));
  EXPECT_EQ(gradient_at([](Operands x) { return ops::clip(x[0], 0, 6); }, {0, 3, 6, 7}),
            (std::vector{0.0, 1.0, 0.0, 0.0}));
}

TEST(Gradient, PassesThroughEveryWidthOfFloat) {
  const auto formula = [](Operands x) {
    return cast(select(x[0] > 0, x[0] * x[0], x[0]), DType::f64);
  };
  for (const DType dtype : {DType::f8e4m3fn, DType::f16, DType::bf16, DType::f32})
    EXPECT_EQ(gradient_at(formula, {-2, 0.5, 3}, dtype), (std::vector{1.0, 1.0, 6.0}));
}

TEST(Gradient, IsZeroForAQueryThatIsMaskedWhole) {
  const auto formula = [](Operands x) {
    const Value rows = reshape(x[0], {2, 1});
    const Value mask = scalar_like(rows, -std::numeric_limits<double>::infinity());
    return ops::attention(rows, transpose(rows, {1, 0}), rows, mask, 1, true);
  };
  EXPECT_EQ(gradient_at(formula, {1, 2}), (std::vector{0.0, 0.0}));
}

Value on_host(Value x, const std::string& name) {
  const auto negate = [](std::span<const Tensor> operands, std::span<const Tensor> results) {
    results[0].elements<double>()[0] = -operands[0].elements<double>()[0];
  };
  return host(x.program(), name, negate, {{x}}, {x.type()}).front();
}

TEST(Gradient, IsNotNeededOffThePathOrBehindAStep) {
  const auto formula = [](Operands x) {
    on_host(x[0], "unused");
    const Value fixed = on_host(scalar_like(x[0], 2), "fixed");
    return x[0] * fixed * ops::floor(on_host(x[0], "rounded"));
  };
  EXPECT_EQ(gradient_at(formula, {2.5}), std::vector{6.0});
}

TEST(Gradient, ListsAllThatHasNone) {
  const std::string first = "node 'a'", second = "node 'b'";
  const auto formula = [&](Operands x) {
    Program& program = x[0].program();
    program.set_origin(&first);
    const Value running = cumulative(Fn::max, on_host(x[0], "lookup"), 0);
    program.set_origin(&second);
    const auto trip = [](Value, Operands carried) { return LoopStep{.carried = {-carried[0]}}; };
    const Value looped = loop(program, INT64_MAX, {{running}}, trip).carried.front();
    return bitcast(bitcast(looped, DType::u64) | 1, DType::f64);
  };
  try {
    gradient_at(formula, {1});
    FAIL() << "expected an error";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::unsupported);
    EXPECT_STREQ(error.what(),
                 "no gradient for bit_or in node 'b'; cumulative in node 'a'; "
                 "lookup in node 'a'; loop in node 'b'");
  }
}

}  // namespace
}  // namespace foveal
