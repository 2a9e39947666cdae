#include <map>

#include "api/boundary.h"
#include "api/handles.h"
#include "formats/model_file.h"
#include "formats/onnx/writer.h"
#include "foveal/files.h"
#include "runtime/preprocessing.h"

using namespace foveal;
using namespace foveal::api;

struct foveal_files {
  explicit foveal_files(ModelSource given) : source(std::move(given)) {
    list.push_back({"", source.model.bytes.data(), source.model.bytes.size()});
    for (const auto& [name, file] : source.external) {
      list.push_back({name.c_str(), file.bytes.data(), file.bytes.size()});
    }
  }

  ModelSource source;
  std::vector<foveal_file> list;
};

namespace {

ModelSource copy_of_files(std::span<const foveal_file> files) {
  require(!files.empty(), "expected at least the model's own file");
  ModelSource source{held_copy(bytes_of(files[0].bytes, files[0].size))};
  std::map<std::pair<const void*, size_t>, HeldBytes> copies;
  for (const foveal_file& file : files.subspan(1)) {
    const auto [copy, is_new] = copies.try_emplace({file.bytes, file.size});
    if (is_new) copy->second = held_copy(bytes_of(file.bytes, file.size));
    require(source.external.emplace(not_null(file.name, "name"), copy->second).second,
            "two files are named '{}'", file.name);
  }
  return source;
}

}  // namespace

foveal_status foveal_model_files(const foveal_model* model, foveal_files** files) {
  return give(files, [&] {
    const Module& module = readable_module(model);
    if (!model->source.model.bytes.empty()) return new foveal_files(model->source);
    require(preprocessing_of(module) == nullptr,
            "preprocessing has no files, whether alone or in a model from the builder");
    return new foveal_files(write_onnx_in_memory(module));
  });
}

size_t foveal_files_count(const foveal_files* files) {
  return files != nullptr ? files->list.size() : 0;
}

const foveal_file* foveal_files_data(const foveal_files* files) {
  return files != nullptr ? files->list.data() : nullptr;
}

void foveal_files_release(foveal_files* files) { delete files; }

foveal_status foveal_model_load_files(const foveal_file* files, size_t count,
                                      const foveal_load_options* options, foveal_model** model) {
  return give(model, [&] {
    const foveal_load_options given = read_options(options);
    require(given.data_dir == nullptr, "data_dir has no use: the files hold the external data");
    return new_model(given, [&](ModelSource& source) {
      source = copy_of_files(array_of(files, count, "files"));
      return read_model_source(source);
    });
  });
}
