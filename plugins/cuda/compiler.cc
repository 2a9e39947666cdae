#include "cuda/compiler.h"

#include <nvrtc.h>

#include <algorithm>

#include "cuda/api.h"

namespace foveal::plugin::cuda {
namespace {

struct Nvrtc {
  Nvrtc() {
    int major = 0;
    int minor = 0;
    call(nvrtcVersion, &major, &minor);
    version = std::to_string(major) + "." + std::to_string(minor);
    // NVRTC loads its other half by name, and does not look beside itself, where a wheel has it.
    Dl_info found;
    if (dladdr(library.find(nvrtcVersion.name), &found) != 0) {
      const std::string path = found.dli_fname;
      const std::string folder = path.substr(0, path.rfind('/') + 1);
      dlopen((folder + "libnvrtc-builtins.so." + version).c_str(), RTLD_NOW | RTLD_LOCAL);
    }
  }

  void check(nvrtcResult status, const std::string& what) const {
    if (status == NVRTC_SUCCESS) return;
    throw Failure(
        status == NVRTC_ERROR_OUT_OF_MEMORY ? FOVEAL_OUT_OF_MEMORY : FOVEAL_INTERNAL_ERROR,
        nvrtcGetErrorString.unchecked(status) + (" from " + what));
  }

  void call(const auto& function, auto... arguments) const {
    check(function.unchecked(arguments...), function.name);
  }

  std::string text(nvrtcProgram program, const auto& get_size, const auto& get) const {
    size_t bytes = 0;
    call(get_size, program, &bytes);
    std::string result(bytes, '\0');
    call(get, program, result.data());
    return result;
  }

  VendorLibrary library{toolkit_files("libnvrtc"), "NVRTC, of the CUDA toolkit"};
  FOVEAL_VENDOR_FUNCTION(nvrtcCompileProgram);
  FOVEAL_VENDOR_FUNCTION(nvrtcCreateProgram);
  FOVEAL_VENDOR_FUNCTION(nvrtcDestroyProgram);
  FOVEAL_VENDOR_FUNCTION(nvrtcGetCUBIN);
  FOVEAL_VENDOR_FUNCTION(nvrtcGetCUBINSize);
  FOVEAL_VENDOR_FUNCTION(nvrtcGetErrorString);
  FOVEAL_VENDOR_FUNCTION(nvrtcGetNumSupportedArchs);
  FOVEAL_VENDOR_FUNCTION(nvrtcGetPTX);
  FOVEAL_VENDOR_FUNCTION(nvrtcGetPTXSize);
  FOVEAL_VENDOR_FUNCTION(nvrtcGetProgramLog);
  FOVEAL_VENDOR_FUNCTION(nvrtcGetProgramLogSize);
  FOVEAL_VENDOR_FUNCTION(nvrtcGetSupportedArchs);
  FOVEAL_VENDOR_FUNCTION(nvrtcVersion);
  std::string version;
};

}  // namespace

Compiler::Compiler(int capability) {
  const auto& nvrtc = loaded<Nvrtc>();
  int count = 0;
  nvrtc.call(nvrtc.nvrtcGetNumSupportedArchs, &count);
  std::vector<int> known(count);
  nvrtc.call(nvrtc.nvrtcGetSupportedArchs, known.data());
  // They ascend. A device older than all of them keeps its own name, for NVRTC to refuse.
  const auto later = std::ranges::upper_bound(known, capability);
  const int target = later == known.begin() ? capability : later[-1];
  knows_device_ = target == capability;
  architecture_ = (knows_device_ ? "sm_" : "compute_") + std::to_string(target);
  name_ = "NVRTC " + nvrtc.version + " for " + architecture_;
}

std::string Compiler::compile(const char* source) const {
  const auto& nvrtc = loaded<Nvrtc>();
  nvrtcProgram program = nullptr;
  nvrtc.call(nvrtc.nvrtcCreateProgram, &program, source, "kernels.cu", 0, nullptr, nullptr);
  const std::unique_ptr<nvrtcProgram, decltype(&::nvrtcDestroyProgram)> owner(
      &program, nvrtc.nvrtcDestroyProgram.unchecked);

  // By default, division and roots are correctly rounded and subnormal numbers are kept.
  const std::string architecture = "--gpu-architecture=" + architecture_;
  const char* const options[] = {architecture.c_str(), "--std=c++17", "--disable-warnings"};
  const nvrtcResult status =
      nvrtc.nvrtcCompileProgram.unchecked(program, std::size(options), options);
  if (status != NVRTC_SUCCESS) {
    nvrtc.check(status,
                name_ + ":\n" +
                    nvrtc.text(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog));
  }
  return knows_device_ ? nvrtc.text(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
                       : nvrtc.text(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX);
}

}  // namespace foveal::plugin::cuda
