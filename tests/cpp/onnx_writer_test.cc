#include <gtest/gtest.h>

#include <unistd.h>
#include <algorithm>
#include <filesystem>
#include <numeric>

#include "formats/model_file.h"
#include "formats/onnx/operator_table.h"
#include "formats/onnx/writer.h"
#include "graph/nodes.h"

namespace foveal {
namespace {

/// y = (x + first) + second, where the two weights have the same name.
Module two_sums() {
  std::vector<float> values(1000);
  std::iota(values.begin(), values.end(), 0);
  const Tensor first = Tensor::of({1000}, values);
  std::ranges::reverse(values);
  const Operator* add = onnx::find_operator("", "Add");
  return {.name = "sums",
          .graph = {.inputs = {{0, "x", DType::f32}},
                    .outputs = {{4, "y", DType::f32}},
                    .constants = {{1, first}, {2, Tensor::of({1000}, values)}},
                    .nodes = {{"node 'sum' (Add)", add, 14, {0, 1}, {3}},
                              {"node 'sum' (Add)", add, 14, {3, 2}, {4}}}},
          .symbol_names = {"x", "w", "w", "partial", "y"},
          .metadata = {{"labels", "a,b"}}};
}

TEST(OnnxWriter, KeepsWeightsInTheFileOrBesideIt) {
  const Module original = two_sums();
  for (const int64_t inline_bytes : {8000, 7999}) {
    const std::string path = testing::TempDir() + fmt::format("sums-{}.onnx", getpid());
    write_onnx(original, path, inline_bytes);
    const Module saved = read_model_file(path);
    std::filesystem::remove(path);
    EXPECT_EQ(std::filesystem::remove(path + ".data"), inline_bytes < 8000);
    EXPECT_EQ(saved.metadata, original.metadata);
    for (int i = 0; i < 2; ++i) {
      const auto& [symbol, weight] = saved.graph.constants.at(i);
      EXPECT_EQ(weight.aligned().to_doubles(), original.graph.constants[i].second.to_doubles());
      EXPECT_EQ(saved.graph.nodes.at(i).inputs.at(1), symbol);
      EXPECT_EQ(saved.graph.nodes[i].version, 14);
    }
    EXPECT_NE(node_name(saved.graph.nodes[0]), node_name(saved.graph.nodes[1]));
  }
}

TEST(OnnxWriter, KeepsExternalDataInMemory) {
  const Module original = two_sums();
  const ModelSource source = write_onnx_in_memory(original, 7999);
  EXPECT_EQ(source.external.size(), 1);
  const Module saved = read_model_source(source);
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(saved.graph.constants.at(i).second.to_doubles(),
              original.graph.constants[i].second.to_doubles());
  }
}

}  // namespace
}  // namespace foveal
