#include "files.h"

#include <nanobind/ndarray.h>

#include <deque>
#include <map>

#include "foveal/files.hpp"

namespace foveal::python {

nb::list files_of(const Model& model) {
  auto* const kept = new ModelFiles(unlocked([&] { return ModelFiles(model); }));
  const nb::capsule owner(kept, [](void* held) noexcept { delete static_cast<ModelFiles*>(held); });
  nb::list files;
  std::map<std::pair<const void*, size_t>, nb::list> names;
  for (const foveal_file& file : kept->list()) {
    const auto [entry, is_new] = names.try_emplace({file.bytes, file.size});
    entry->second.append(to_str(file.name));
    if (!is_new) continue;
    const nb::ndarray<nb::memview, const uint8_t> view(file.bytes, {file.size}, owner);
    files.append(nb::make_tuple(entry->second, view));
  }
  return files;
}

Model model_from_files(nb::handle files, const LoadOptions& options) {
  std::vector<nb::object> views;
  std::deque<std::string> names;
  std::vector<foveal_file> list;
  for (const nb::handle file : files) {
    views.push_back(
        checked(PyMemoryView_GetContiguous(nb::object(file[1]).ptr(), PyBUF_READ, 'C')));
    const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(views.back().ptr());
    for (const nb::handle name : nb::object(file[0])) {
      list.push_back({names.emplace_back(c_string(name)).c_str(), buffer.buf,
                      static_cast<size_t>(buffer.len)});
    }
  }
  return unlocked([&] { return load_files(list, options); });
}

}  // namespace foveal::python
