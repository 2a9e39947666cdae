#include "formats/onnx/metadata.h"

#include <filesystem>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "core/atomic_file.h"
#include "formats/onnx/reader.h"

namespace foveal {

void set_onnx_metadata(const std::string& source, const std::string& target, std::string_view key,
                       std::string_view value) {
  enum Field : uint8_t { entry_key = 1, entry_value = 2, metadata_props = 14 };
  const auto file = std::make_shared<const MappedFile>(source);
  const auto folder_of = [](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path).parent_path());
  };
  auto external = onnx::ExternalData::beside(source);
  require(read_onnx(source, {file->bytes(), file}, external).files.empty() ||
              folder_of(source) == folder_of(target),
          "{} has external data, so its copy must lie beside it", source);

  std::string bytes;
  protozero::pbf_reader model(reinterpret_cast<const char*>(file->bytes().data()),
                              file->bytes().size());
  for (const char* start = model.data().data(); model.next(); start = model.data().data()) {
    if (model.tag() == metadata_props &&
        model.wire_type() == protozero::pbf_wire_type::length_delimited) {
      protozero::pbf_reader entry = model.get_message();
      if (entry.next(entry_key, protozero::pbf_wire_type::length_delimited) &&
          entry.get_string() == key) {
        continue;
      }
    } else {
      model.skip();
    }
    bytes.append(start, model.data().data());
  }
  std::string entry;
  protozero::pbf_writer(entry).add_string(entry_key, key.data(), key.size());
  protozero::pbf_writer(entry).add_string(entry_value, value.data(), value.size());
  protozero::pbf_writer(bytes).add_message(metadata_props, entry);
  write_atomically(target, {std::as_bytes(std::span(bytes))});
}

}  // namespace foveal
