#pragma once

#include <span>
#include <string>

#include "backends/c/emit.h"
#include "runtime/inspector.h"

namespace foveal {

/// Compiles `module` to C, and writes the files into `directory`. There is one hint for each input:
/// a value is built in, and without a shape only the first extent may be open, and is 1.
/// What cannot be emitted is an error that lists every such node, and then nothing is written.
c::Report export_c(const Module& module, std::span<const InputHint> hints,
                   const c::Options& options, const std::string& directory);

}  // namespace foveal
