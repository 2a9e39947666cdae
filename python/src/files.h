#pragma once

#include "bindings.h"

/// In Python, a model's files are a list of (names, buffer), with each buffer in it once.
namespace foveal::python {

/// The buffers are read-only views, which keep the bytes alive.
nb::list files_of(const Model& model);
Model model_from_files(nb::handle files, const LoadOptions& options);

}  // namespace foveal::python
