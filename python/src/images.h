#pragma once

#include <vector>

#include "bindings.h"

namespace foveal::python {

/// From a `foveal.Model`.
const Model& model_from(nb::handle model);

/// The name of the input that takes images; empty if the model has no preprocessing.
std::string image_input_of(const Model& model);
/// The value for that input, from an array, a `foveal.Frame` or a list of either. It points into
/// arrays, which are added to `owners`.
Value images_from(nb::handle images, const Model& model, const foveal_port& port,
                  std::vector<nb::object>& owners);

}  // namespace foveal::python
