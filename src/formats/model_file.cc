#include "formats/model_file.h"

#include "formats/onnx/reader.h"
#include "formats/tflite/reader.h"

namespace foveal {

Module read_model_file(const std::string& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  return is_tflite(file->bytes()) ? read_tflite(file) : read_onnx(file);
}

Module read_model_bytes(std::span<const std::byte> bytes, const std::string& data_dir) {
  return is_tflite(bytes) ? read_tflite(bytes) : read_onnx(bytes, data_dir);
}

}  // namespace foveal
