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

}  // namespace

Module read_onnx(std::string name, const HeldBytes& model, onnx::ExternalData& external) {
  Module module{.name = std::move(name)};
  onnx::TensorReader tensors(model.owner, external);
  try {
    read_model({reinterpret_cast<const char*>(model.bytes.data()), model.bytes.size()}, tensors,
               module);
  } catch (const Error& error) {
    throw as_fault_of_model(error, module.name);
  }
  module.files = external.files();
  return module;
}

}  // namespace foveal
