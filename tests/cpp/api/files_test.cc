#include "foveal/files.hpp"

#include <array>

#include "tiny_model.h"

namespace foveal::test {
namespace {

TEST(ModelFiles, OutliveTheirModelAndLoadAgain) {
  const ModelFiles files(dense_layer().load());
  ASSERT_EQ(files.list().size(), 1);
  const foveal_file& file = files.list().front();
  EXPECT_EQ(std::string(static_cast<const char*>(file.bytes), file.size), dense_layer().bytes());
  EXPECT_EQ(elements_of<float>(load_files(files.list()).run({floats({1, 2}, {0, 3})}).front()),
            (std::vector<float>{19, 2}));
}

TEST(ModelFiles, ThatMakeNoModelAreRefused) {
  const std::array<foveal_file, 3> files{{{"", "x", 1}, {"w", "y", 1}, {"w", "z", 1}}};
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "the model's own file", [] { load_files({}); }));
  EXPECT_TRUE(fails(FOVEAL_INVALID_ARGUMENT, "named 'w'", [&] { load_files(files); }));
  EXPECT_TRUE(fails(FOVEAL_INVALID_MODEL, "not an ONNX", [&] { load_files({files.data(), 2}); }));
  EXPECT_TRUE(
      fails(FOVEAL_INVALID_ARGUMENT, "no files", [] { ModelFiles(Model::preprocess({})); }));
}

}  // namespace
}  // namespace foveal::test
