#pragma once

#include "backends/c/emit.h"
#include "backends/loops/spelling.h"

namespace foveal::c {

/// A program that runs the model on files or tests it against the plain evaluator, and its
/// Makefile.
std::vector<File> example_files(const Program& program, const Report& report,
                                const Options& options, const loops::Spelling& spelling);

}  // namespace foveal::c
