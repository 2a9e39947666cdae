// A plug-in with one sound operator among faulty ones.
#include "foveal/plugin.h"

namespace {

const char* same_type(const foveal_kernel_call* call) {
  call->outputs[0] = call->inputs[0];
  return nullptr;
}

const char* nothing(const foveal_kernel_call* /*call*/) { return nullptr; }

constexpr foveal_operator_definition define(uint32_t abi, const char* name,
                                            foveal_kernel infer) noexcept {
  return {abi, "faulty", name, 1, 0, 1, nullptr, 0, 0, infer, nothing, nullptr};
}

}  // namespace

FOVEAL_PLUGIN(Zeros) = define(FOVEAL_PLUGIN_ABI, "Zeros", same_type);
FOVEAL_PLUGIN(Newer) = define(FOVEAL_PLUGIN_ABI + 1, "Newer", same_type);
FOVEAL_PLUGIN(Shapeless) = define(FOVEAL_PLUGIN_ABI, "Shapeless", nothing);
