#include "formats/model_file.h"

#include <algorithm>

#include "core/memory.h"
#include "formats/onnx/reader.h"
#include "formats/tflite/reader.h"

namespace foveal {
namespace {

constexpr const char* name_in_memory = "the model in memory";

Module read_either(const std::string& name, const HeldBytes& model, onnx::ExternalData external,
                   ModelSource* source) {
  Module module =
      is_tflite(model.bytes) ? read_tflite(name, model) : read_onnx(name, model, external);
  if (source != nullptr) *source = {model, external.by_location()};
  return module;
}

}  // namespace

Module read_model_file(const std::string& path, ModelSource* source) {
  const auto file = std::make_shared<const MappedFile>(path);
  Module module =
      read_either(path, {file->bytes(), file}, onnx::ExternalData::beside(path), source);
  module.files.insert(module.files.begin(), file);
  return module;
}

Module read_model_bytes(std::span<const std::byte> bytes, const std::string& data_dir,
                        ModelSource* source) {
  return read_either(name_in_memory, held_copy(bytes), onnx::ExternalData::in_folder(data_dir),
                     source);
}

Module read_model_source(const ModelSource& source) {
  return read_either(name_in_memory, source.model, onnx::ExternalData::in_memory(source.external),
                     nullptr);
}

HeldBytes held_copy(std::span<const std::byte> bytes) {
  const std::shared_ptr<std::byte> copy = allocate(std::ssize(bytes));
  std::ranges::copy(bytes, copy.get());
  return {{copy.get(), bytes.size()}, copy};
}

}  // namespace foveal
