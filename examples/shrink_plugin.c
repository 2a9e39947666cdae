/* The operator com.example.Shrink, which moves each number towards zero by `amount`.
 *
 *     cc -shared -fPIC -Iinclude examples/shrink_plugin.c -o libshrink_plugin.so
 */
#include <foveal/plugin.h>

static const char* infer(const foveal_kernel_call* call) {
  if (call->inputs[0].dtype != FOVEAL_FLOAT32) return "expected float32";
  call->outputs[0] = call->inputs[0];
  return NULL;
}

static const char* compute(const foveal_kernel_call* call) {
  const foveal_buffer* input = &call->inputs[0];
  const float amount = (float)call->attributes[0].number;
  const float* x = input->data;
  float* y = call->outputs[0].data;
  int64_t size = 1;
  for (size_t axis = 0; axis < input->rank; ++axis) size *= input->shape[axis];
  for (int64_t i = 0; i < size; ++i) {
    if (x[i] > amount) y[i] = x[i] - amount;
    if (x[i] < -amount) y[i] = x[i] + amount;
  }
  return NULL;
}

static const foveal_attribute attributes[] = {
    {.name = "amount", .kind = FOVEAL_ATTRIBUTE_FLOAT, .number = 0.5},
};

FOVEAL_PLUGIN(Shrink) = {
    .abi = FOVEAL_PLUGIN_ABI,
    .domain = "com.example",
    .name = "Shrink",
    .input_count = 1,
    .output_count = 1,
    .attributes = attributes,
    .attribute_count = 1,
    .infer = infer,
    .compute = compute,
};
