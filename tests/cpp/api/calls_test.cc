#include <unistd.h>

#include <array>
#include <cstdio>
#include <stdexcept>

#include "foveal/builder.hpp"
#include "foveal/ops.hpp"
#include "tiny_model.h"

namespace foveal::test {
namespace {

using Floats = std::vector<float>;
using Extents = std::vector<int64_t>;

TEST(Calls, InC) {
  std::array<float, 3> numbers{1, 2, 3};
  const int64_t extent = 3;
  const int64_t backwards = -4;
  const std::array<foveal_operand, 2> inputs{{{.kind = FOVEAL_OPERAND_ARRAY,
                                               .dtype = FOVEAL_FLOAT32,
                                               .rank = 1,
                                               .shape = &extent,
                                               .byte_strides = &backwards,
                                               .data = &numbers.back()},
                                              {.kind = FOVEAL_OPERAND_INTEGER, .integer = 10}}};
  const foveal_attribute alpha = {.name = "alpha", .kind = FOVEAL_ATTRIBUTE_FLOAT, .number = 0.5};
  foveal_call call = {sizeof call, nullptr, inputs.data(), inputs.size(), &alpha, 1};
  Value sum;
  foveal_value** results = Value::handles({&sum, 1});
  size_t count = 0;
  EXPECT_EQ(foveal_invoke(nullptr, results, &count), FOVEAL_INVALID_ARGUMENT);
  EXPECT_EQ(foveal_invoke(&call, results, &count), FOVEAL_INVALID_ARGUMENT);
  EXPECT_EQ(foveal_operator_find("plus", &call.op), FOVEAL_UNSUPPORTED);
  ASSERT_EQ(foveal_operator_find("add", &call.op), FOVEAL_OK);

  EXPECT_EQ(foveal_invoke(&call, results, &count), FOVEAL_INVALID_ARGUMENT);
  EXPECT_EQ(count, 1) << "the room that it needs";
  ASSERT_EQ(foveal_invoke(&call, results, &count), FOVEAL_OK);
  EXPECT_EQ(elements_of<float>(sum), (Floats{8, 7, 6}));
}

TEST(Calls, NamedFunctionsTakeAttributesOfEveryKind) {
  const Value x = floats({2, 2}, {1, -2, 3, -4});
  EXPECT_EQ(elements_of<float>(ops::add(x, 1, {.alpha = 2})), (Floats{3, 0, 5, -2}));
  EXPECT_EQ(shape_of(ops::reshape(x, {.shape = {4, 1}})), (Extents{4, 1}));
  EXPECT_EQ(shape_of(ops::reshape(x, {.shape = -1})), (Extents{4}));
  EXPECT_EQ(ops::cast(x, {}, {.dtype = FOVEAL_INT8}).dtype(), FOVEAL_INT8);
  EXPECT_EQ(elements_of<float>(ops::pad(x, {.low = {0, 1}, .mode = "edge"})),
            (Floats{1, 1, -2, 3, 3, -4}));
  EXPECT_EQ(shape_of(ops::concat({x, x, x}, {.axis = 1})), (Extents{2, 6}));
  EXPECT_EQ(shape_of(Operator("reduce_sum").call_one({x}, {{"axes", {0}}})), (Extents{2}));
  EXPECT_EQ(ops::unstack(Value::zeros(FOVEAL_INT32, {40})).size(), 40);
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "reshape: attribute 'shape' is missing",
                    [&] { ops::reshape(x); }));
}

TEST(Calls, WriteAndAccumulateInViews) {
  std::array<float, 6> memory{1, 2, 3, 4, 5, 6};
  const View even{FOVEAL_FLOAT32, {3}, memory.data(), {8}};
  const View odd{FOVEAL_FLOAT32, {3}, &memory.back(), {-8}};
  ops::mul(even, odd, {.out = odd, .accumulate = {2, -1}});
  EXPECT_EQ(memory, (std::array<float, 6>{1, 18, 3, 20, 5, 6}));
}

TEST(Calls, InferWithoutData) {
  const View huge{FOVEAL_FLOAT32, {1 << 15, 1 << 15}};
  const std::vector<Value> results = Operator("less").infer({huge, 0});
  EXPECT_EQ(results.at(0).kind(), FOVEAL_SYMBOL);
  EXPECT_EQ(results.at(0).dtype(), FOVEAL_BOOL);
  EXPECT_EQ(shape_of(results.at(0)), huge.shape);
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "no data", [&] { ops::logical_not(results[0]); }));
}

TEST(Calls, APlanOutlivesItsConstantsAndNeedsOnlyItsWorkspace) {
  const Plan plan = Operator("conv").plan(
      {View{FOVEAL_FLOAT32, {1, 1, 2, 3}}, constant(floats({1, 1, 2, 2}, {1, 2, 3, 4}))});
  ASSERT_STREQ(plan.outputs().at(0).type, "float32[1, 1, 1, 2]");
  std::vector<std::byte> workspace(plan.workspace_bytes());
  const Value x = floats({1, 1, 2, 3}, {1, 0, 0, 0, 1, 2});
  const Value y = Value::zeros(FOVEAL_FLOAT32, {1, 1, 1, 2});
  plan.execute({x}, {y}, workspace);
  EXPECT_EQ(elements_of<float>(y), (Floats{5, 11}));
  EXPECT_EQ(elements_of<float>(plan.execute({x}).at(0)), (Floats{5, 11}));
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "conv: expected a workspace",
                    [&] { plan.execute({x}, {y}, std::span(workspace).subspan(1)); }));
}

TEST(Fuse, TracesOnceForEachSetOfShapes) {
  int traces = 0;
  const Operator blend = fuse([&](const Value& a, const Value& b) {
    ++traces;
    return ops::relu(-a * 0.5 + b);
  });
  const Value x = floats({3}, {2, 4, 8});
  EXPECT_EQ(elements_of<float>(blend(x, 3)), (Floats{2, 1, 0}));
  EXPECT_EQ(elements_of<float>(blend(x, 1.5)), (Floats{0.5, 0, 0}));
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(elements_of<float>(blend(x, x)), (Floats{1, 2, 4}));
  EXPECT_EQ(traces, 2);
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "takes 2 inputs, got 1", [&] { blend(x); }));
}

TEST(Fuse, PassesOnWhatTheFunctionThrows) {
  const Operator broken = fuse([](const Value&) -> Value { throw std::domain_error("no"); });
  EXPECT_THROW(broken(1.0), std::domain_error);
  EXPECT_EQ(elements_of<int64_t>(ops::add(1, 2)).at(0), 3);
}

TEST(Builder, RunsSavesAndLoadsALoop) {
  Builder builder;
  const Value x = builder.input("x", FOVEAL_FLOAT32, {"batch", 2});
  const std::array<int8_t, 2> quantized{3, 5};
  const Value step =
      builder.constant(Value::copy({2}, quantized.data()), {.scale = 0.5, .zero_point = 1});
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "add: ", [&] { x + floats({3}, {1, 2, 3}); }));
  const std::vector<Value> results =
      ops::while_loop({builder.constant(0), x},
                      {.condition = fuse([](const Value& trip, const Value&) { return trip < 3; }),
                       .body = fuse([&](const Value& trip, const Value& sum) {
                         return std::array{trip + 1, sum + step};
                       })});
  EXPECT_EQ(shape_of(results.at(1)), (Extents{-1, 2}));
  builder.output("y", results[1]);
  builder.finish();
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "finished", [&] { ops::relu(x); }));
  for (const auto& [name, is_supported] : builder.supported_nodes("cpu")) {
    EXPECT_TRUE(is_supported) << name;
  }

  const std::string path = testing::TempDir() + "built-" + std::to_string(getpid()) + ".onnx";
  builder.save(path);
  for (const Model& model : {builder.compile({.threads = 2, .mode = "power"}), Model::load(path)}) {
    EXPECT_STREQ(model.inputs().at(0).type, "float32[batch, 2]");
    EXPECT_EQ(elements_of<float>(model.run({floats({1, 2}, {1, 1})})[0]), (Floats{4, 7}));
  }
  std::remove(path.c_str());
}

TEST(Builder, ItsSymbolsOutliveItAndAreNoTensors) {
  const Value x = Builder().input("x", FOVEAL_FLOAT32, {1, 2});
  const Value y = ops::relu(x);
  EXPECT_STREQ(foveal_symbol_port(y.handle())->type, "float32[1, 2]");
  EXPECT_EQ(y.data(), nullptr);
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "a symbol has no data",
                    [&] { dense_layer().load().run({y.shared()}); }));
}

}  // namespace
}  // namespace foveal::test
