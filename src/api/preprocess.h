#pragma once

#include "foveal/foveal.h"
#include "graph/graph.h"

namespace foveal::api {

/// The module as it is if `options` is null.
Module attach_preprocess(Module module, const foveal_preprocess_options* options);

}  // namespace foveal::api
