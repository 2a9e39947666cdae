#include "formats/tflite/reader.h"

#include "formats/reading.h"
#include "formats/tflite/flatbuffer.h"
#include "formats/tflite/subgraph_reader.h"

namespace foveal {
namespace {

Module read_flat_model(std::string name, std::span<const std::byte> bytes,
                       std::shared_ptr<const void> owner) {
  Module module{.name = std::move(name)};
  try {
    tflite::FlatFile file(bytes);
    tflite::read_subgraphs(file, std::move(owner), module);
  } catch (const Error& error) {
    throw as_fault_of_model(error, module.name);
  }
  return module;
}

}  // namespace

bool is_tflite(std::span<const std::byte> bytes) {
  return bytes.size() >= sizeof(flatbuffers::uoffset_t) + flatbuffers::kFileIdentifierLength &&
         flatbuffers::BufferHasIdentifier(bytes.data(), "TFL3");
}

Module read_tflite(const std::shared_ptr<const MappedFile>& file) {
  Module module = read_flat_model(file->path(), file->bytes(), file);
  module.files = {file};
  return module;
}

Module read_tflite(std::span<const std::byte> bytes) {
  const Tensor copy = Tensor::copy_of({DType::u8, {std::ssize(bytes)}}, bytes.data());
  return read_flat_model("the model in memory", copy.elements<const std::byte>(), copy.storage());
}

}  // namespace foveal
