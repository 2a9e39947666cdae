#include "formats/onnx/reader.h"

#include <protozero/exception.hpp>

#include "formats/onnx/graph_reader.h"
#include "formats/onnx/reader_limits.h"

namespace foveal {
namespace {

/// Why `bytes` hold no model that can be read.
std::string_view diagnosis(onnx::Bytes bytes) {
  if (bytes.empty()) return "the file is empty";
  if (bytes.starts_with("version https://git-lfs")) {
    return "this is a Git LFS pointer, not an ONNX model: fetch the model with `git lfs pull`";
  }
  // Every writer puts the IR version first.
  constexpr char ir_version_field = 0x08;
  return bytes.front() == ir_version_field ? "the ONNX model is cut off or damaged"
                                           : "this is not an ONNX model, nor a TFLite one";
}

void read_model(onnx::Bytes bytes, onnx::TensorReader& tensors, Module& module) {
  require(std::ssize(bytes) <= limits::onnx_file_bytes,
          "the file is past the limit of {} bytes: save its weights as external data",
          limits::onnx_file_bytes);
  try {
    const auto model = onnx::ModelProto::parse(bytes);
    require(model.graph.has_value(), "{}", diagnosis(bytes));
    onnx::read_graph(model, tensors, module);
    module.metadata.assign(model.metadata.begin(), model.metadata.end());
  } catch (const protozero::exception&) {
    fail("{}", diagnosis(bytes));
  }
}

Module read_module(std::string name, std::span<const std::byte> bytes,
                   std::shared_ptr<const void> owner, onnx::ExternalData external) {
  Module module{.name = std::move(name)};
  onnx::TensorReader tensors(std::move(owner), external);
  try {
    read_model({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, tensors, module);
  } catch (const Error& error) {
    throw as_fault_of_model(error, module.name);
  }
  module.files = external.files();
  return module;
}

}  // namespace

Module read_onnx(const std::string& path) {
  return read_onnx(std::make_shared<const MappedFile>(path));
}

Module read_onnx(const std::shared_ptr<const MappedFile>& file) {
  const std::string& path = file->path();
  Module module = read_module(path, file->bytes(), file, onnx::ExternalData::beside(path));
  module.files.insert(module.files.begin(), file);
  return module;
}

Module read_onnx(std::span<const std::byte> bytes, const std::string& data_dir) {
  const Tensor copy = Tensor::copy_of({DType::u8, {std::ssize(bytes)}}, bytes.data());
  return read_module("the model in memory", copy.elements<const std::byte>(), copy.storage(),
                     onnx::ExternalData::in_folder(data_dir));
}

}  // namespace foveal
