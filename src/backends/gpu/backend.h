#pragma once

#include "backends/backend.h"
#include "backends/cpu/backend.h"

/// The one back end for accelerators, over the drivers of foveal/backend.h.
namespace foveal::gpu {

/// The precision and `cache_dir` are those of `options`, with which the CPU runs the steps that the
/// device cannot.
std::unique_ptr<Backend> make_backend(const Device& device, cpu::BackendOptions options);

}  // namespace foveal::gpu
