#include <array>
#include <cfenv>
#include <limits>
#include <thread>

#include "foveal/emit_c.h"
#include "tiny_model.h"

namespace foveal::test {
namespace {

using Floats = std::vector<float>;
using Extents = std::vector<int64_t>;

TEST(Model, DescribesItsPorts) {
  const Model model = dense_layer().load();
  const foveal_port input = model.inputs().at(0);
  EXPECT_STREQ(input.name, "x");
  EXPECT_STREQ(input.type, "float32[n, 2]");
  EXPECT_EQ(Extents(input.shape, input.shape + input.rank), (Extents{-1, 2}));
  EXPECT_STREQ(input.extent_names[0], "n");
  EXPECT_EQ(model.outputs().at(0).rank, -1);
  EXPECT_EQ(model.tensor_names().size(), 2);
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "'z'; it takes 'x'", [&] { model.find_input("z"); }));
}

TEST(Model, RunsAtAnyShape) {
  for (const char* device : {"cpu", "reference"}) {
    const Model model = dense_layer().load({.device = device});
    EXPECT_EQ(elements_of<float>(model.run({floats({1, 2}, {1, 1})})[0]), (Floats{14, 0}));
    EXPECT_EQ(elements_of<float>(model.run({floats({2, 2}, {0, 3, 6, 0})})[0]),
              (Floats{19, 2, 16, 2}));
    EXPECT_EQ(shape_of(model.run({floats({0, 2}, {})})[0]), (Extents{0, 2}));
  }
}

TEST(Model, GivesAnyTensorByNameAndItOutlivesTheModel) {
  const std::array names{"t", "w"};
  const auto outputs = dense_layer().load().run({floats({1, 2}, {1, 1})}, {names});
  EXPECT_EQ(elements_of<float>(outputs[0]), (Floats{14, -4}));
  EXPECT_EQ(elements_of<float>(outputs[1]), (Floats{1, 2, 3, 4}));
}

TEST(Model, WritesIntoTheCallersMemoryEvenOverItsInput) {
  std::array<float, 2> state{1, 1};
  std::array values{Value::wrap({1, 2}, state.data())};
  dense_layer().load().run_into(values, values);
  EXPECT_EQ(state, (std::array<float, 2>{14, 0}));
}

TEST(Model, LeavesTheFloatingPointFlagsAsFound) {
  const Model model = dense_layer().load();
  const std::array inputs{floats({1, 2}, {0.1F, 3e38F})};
  std::feclearexcept(FE_ALL_EXCEPT);
  model.run(inputs);
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
  const volatile float least_normal = std::numeric_limits<float>::min();
  EXPECT_GT(least_normal / 2, 0);
}

TEST(Model, NamesWhatIsWrongWithARun) {
  const Model model = dense_layer().load();
  const auto refused = [&](std::string_view words, List<Value> inputs, Value output = {}) {
    return fails(FOVEAL_INVALID_ARGUMENT, words, [&] { model.run_into(inputs, {&output, 1}); });
  };
  EXPECT_TRUE(refused("expected 1 inputs, got 0", {}));
  EXPECT_TRUE(refused("input 'x' is missing", {Value()}));
  EXPECT_TRUE(refused("got float32[1, 3]", {floats({1, 3}, {1, 2, 3})}));
  EXPECT_TRUE(refused("got int8[1, 2]", {Value::zeros(FOVEAL_INT8, {1, 2})}));
  EXPECT_TRUE(refused("output 'y'", {floats({1, 2}, {1, 1})}, floats({1}, {0})));
}

TEST(Model, HandlesShapesThatDependOnData) {
  const Model model = TinyModel().input("x", {3}).node("NonZero", {"x"}, "y").output("y").load();
  EXPECT_EQ(elements_of<int64_t>(model.run({floats({3}, {1, 0, 1})})[0]), (Extents{0, 2}));
  EXPECT_EQ(elements_of<int64_t>(model.run({floats({3}, {0, 1, 0})})[0]), (Extents{1}));
  EXPECT_NE(model.inspect().find(R"("shape":[1,null],"depends_on_data":true)"), std::string::npos);
}

TEST(Model, PassesStringsAndSequences) {
  const Model model = TinyModel()
                          .input("x", {2}, FOVEAL_STRING)
                          .node("SequenceConstruct", {"x", "x"}, "y")
                          .output("y")
                          .load();
  const auto outputs = model.run({Value::of_strings({2}, {"", std::string("a\0b", 3)})});
  ASSERT_EQ(outputs[0].length(), 2);
  EXPECT_EQ(outputs[0].at(1).string(1), std::string_view("a\0b", 3));
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "index 2", [&] { outputs[0].at(2); }));
}

TEST(Model, NamesTheNodeThatFirstMakesANaN) {
  const Model model = dense_layer().node("Sqrt", {"t"}, "root").output("root").load();
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "'make_root' (Sqrt) produced NaN at [0, 1]",
                    [&] { model.run({floats({1, 2}, {1, 1})}, {.check_finite = true}); }));
}

TEST(Model, RunsFromManyThreadsAtOnce) {
  const Model model = dense_layer().load();
  std::vector<std::jthread> threads;
  for (int64_t rows = 1; rows <= 4; ++rows) {
    threads.emplace_back([&model, rows] {
      for (int run = 0; run < 50; ++run) {
        const Floats x(2 * rows, run);
        EXPECT_EQ(model.run({floats({rows, 2}, x)})[0].elements<float>()[2 * rows - 2],
                  4 * run + 10);
      }
    });
  }
}

TEST(Load, RefusesWhatItCannotHonour) {
  const TinyModel model = dense_layer();
  EXPECT_TRUE(fails(FOVEAL_UNSUPPORTED, "'f8'", [&] { model.load({.precision = "f8"}); }));
  EXPECT_TRUE(fails(FOVEAL_UNSUPPORTED, "'npu'", [&] { model.load({.device = "npu"}); }));
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "-1", [&] { model.load({.threads = -1}); }));
  EXPECT_TRUE(fails(FOVEAL_IO_ERROR, "absent.onnx", [] { Model::load("absent.onnx"); }));
}

TEST(Load, RefusesAFileCutOffAnywhere) {
  const std::string file = dense_layer().bytes();
  for (size_t size = 0; size < file.size(); ++size) {
    foveal_model* model = nullptr;
    EXPECT_EQ(foveal_model_load_bytes(file.data(), size, nullptr, &model), FOVEAL_INVALID_MODEL);
    EXPECT_EQ(model, nullptr);
  }
}

TEST(Load, TakesOptionsOfOlderAndNewerHeaders) {
  const std::string file = dense_layer().bytes();
  struct {
    foveal_load_options known;
    int64_t added;
  } options{};
  const auto status_with_size = [&](size_t size) {
    options.known.struct_size = size;
    foveal_model* model = nullptr;
    const auto status = foveal_model_load_bytes(file.data(), file.size(), &options.known, &model);
    foveal_model_release(model);
    return status;
  };
  EXPECT_EQ(status_with_size(0), FOVEAL_INVALID_ARGUMENT);
  EXPECT_EQ(status_with_size(sizeof options), FOVEAL_OK);
  options.added = 1;
  EXPECT_EQ(status_with_size(sizeof options), FOVEAL_UNSUPPORTED);
  options.known.device = "unread";
  EXPECT_EQ(status_with_size(offsetof(foveal_load_options, device)), FOVEAL_OK);
}

TEST(CInterface, RefusesNullPointers) {
  foveal_model* model = nullptr;
  foveal_value* value = nullptr;
  char* report = nullptr;
  const int64_t extent = 1;
  for (const foveal_status status : {
           foveal_model_load(nullptr, nullptr, &model),
           foveal_model_load("net.onnx", nullptr, nullptr),
           foveal_model_load_bytes(nullptr, 1, nullptr, &model),
           foveal_model_run(nullptr, nullptr, 0, nullptr, 0, nullptr),
           foveal_model_run(dense_layer().load().handle(), nullptr, 1, &value, 1, nullptr),
           foveal_model_inspect(nullptr, nullptr, 0, &report),
           foveal_emit_c(nullptr, "unwritten", nullptr, &report),
           foveal_model_profile(nullptr, nullptr, 0, 1, &report),
           foveal_tensor_wrap(FOVEAL_FLOAT32, &extent, 1, nullptr, &value),
           foveal_tensor_zeros(FOVEAL_FLOAT32, nullptr, 1, &value),
           foveal_read_image(nullptr, nullptr, &value),
           foveal_write_npy("unwritten.npy", nullptr),
       }) {
    EXPECT_EQ(status, FOVEAL_INVALID_ARGUMENT);
  }
  EXPECT_EQ(foveal_model_input(nullptr, 0), nullptr);
  EXPECT_EQ(foveal_value_kind(nullptr), FOVEAL_NOTHING);
}

}  // namespace
}  // namespace foveal::test
