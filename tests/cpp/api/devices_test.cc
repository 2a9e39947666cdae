#include "foveal/devices.hpp"

#include <cstdlib>

#include "foveal/calls.hpp"
#include "tiny_model.h"

namespace foveal::test {
namespace {

class ToyDevice : public testing::Test {
 protected:
  ToyDevice() { setenv("FOVEAL_BACKEND_PATH", TOY_BACKEND_FOLDER, 1); }
  ~ToyDevice() override { unsetenv("FOVEAL_BACKEND_PATH"); }

  static std::vector<float> downloaded(const Value& tensor) {
    EXPECT_EQ(device_of(tensor), "toy:0");
    return elements_of<float>(to_device(tensor, "cpu"));
  }
};

TEST_F(ToyDevice, ItsTensorsCannotBeReadOnTheHost) {
  const Value x = to_device(floats({2}, {1, 2}), "toy");
  EXPECT_EQ(x.data(), nullptr);
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "host's memory", [&] { x.elements<float>(); }));
  EXPECT_EQ(downloaded(x.converted(FOVEAL_INT8).converted(FOVEAL_FLOAT32)),
            (std::vector<float>{1, 2}));
}

TEST_F(ToyDevice, AnyModelWritesOutputsWhereTheyLie) {
  for (const char* device : {"toy", "cpu"}) {
    const Model model = dense_layer().load({.device = device});
    std::vector<Value> state = model.run({floats({1, 2}, {1, 1})}, {.output_device = "toy"});
    EXPECT_EQ(downloaded(state[0]), (std::vector<float>{14, 0}));
    model.run_into(state, state);
    EXPECT_EQ(downloaded(state[0]), (std::vector<float>{24, 18}));
  }
}

TEST_F(ToyDevice, CallsFollowTheirTensors) {
  const Value x = floats({2}, {1, 2});
  EXPECT_EQ(downloaded(to_device(x, "toy") * x + x), (std::vector<float>{2, 6}));
  EXPECT_EQ(device_of(Operator("add").call_one({x, x}, {}, {.device = "toy"})), "cpu");
}

}  // namespace
}  // namespace foveal::test
