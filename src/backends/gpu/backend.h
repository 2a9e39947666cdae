#pragma once

#include "backends/backend.h"
#include "backends/cpu/backend.h"
#include "foveal/backend.h"

/// The one back end for accelerators, over the drivers of foveal/backend.h.
namespace foveal::gpu {

/// The precision and `cache_dir` are those of `options`, with which the CPU runs the steps that the
/// device cannot.
std::unique_ptr<Backend> make_backend(const Device& device, const cpu::BackendOptions& options);
/// The same, but it plans as if the device had `traits`. Tests thus run a large GPU's kernels on
/// any.
std::unique_ptr<Backend> make_backend(const Device& device, const cpu::BackendOptions& options,
                                      const foveal_device_traits& traits);

}  // namespace foveal::gpu
