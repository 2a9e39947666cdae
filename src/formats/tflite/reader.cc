#include "formats/tflite/reader.h"

#include "formats/reading.h"
#include "formats/tflite/flatbuffer.h"
#include "formats/tflite/subgraph_reader.h"

namespace foveal {

bool is_tflite(std::span<const std::byte> bytes) {
  return bytes.size() >= sizeof(flatbuffers::uoffset_t) + flatbuffers::kFileIdentifierLength &&
         flatbuffers::BufferHasIdentifier(bytes.data(), "TFL3");
}

Module read_tflite(std::string name, const HeldBytes& model) {
  Module module{.name = std::move(name)};
  try {
    tflite::FlatFile file(model.bytes);
    tflite::read_subgraphs(file, model.owner, module);
  } catch (const Error& error) {
    throw as_fault_of_model(error, module.name);
  }
  return module;
}

}  // namespace foveal
