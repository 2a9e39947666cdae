/* Users' own operators. docs/custom-operators.md describes them. A plug-in is a shared library that
 * includes this header, and needs no link to Foveal:
 *
 *     FOVEAL_PLUGIN(Swish) = {FOVEAL_PLUGIN_ABI, "com.example", "Swish", .input_count = 1,
 *                             .output_count = 1, .infer = infer, .compute = compute};
 */
#ifndef FOVEAL_PLUGIN_H_
#define FOVEAL_PLUGIN_H_

#include "foveal/calls.h"

/* It rises whenever a struct below, or `foveal_attribute`, changes. */
#define FOVEAL_PLUGIN_ABI 1
#define FOVEAL_MAX_RANK 12

#ifdef __cplusplus
#define FOVEAL_PLUGIN(name) \
  extern "C" FOVEAL_API const foveal_operator_definition foveal_plugin_##name
extern "C" {
#else
#define FOVEAL_PLUGIN(name) FOVEAL_API const foveal_operator_definition foveal_plugin_##name
#endif

/* A dense row-major array of numbers. An input that is left out is all zeros. */
typedef struct foveal_buffer {
  foveal_dtype dtype;
  size_t rank;
  int64_t shape[FOVEAL_MAX_RANK];
  void* data; /* Null for the shape function. Inputs must not be written. */
} foveal_buffer;

/* Nothing in it lasts beyond the call. The counts and orders are those of the definition. */
typedef struct foveal_kernel_call {
  void* context;
  const foveal_buffer* inputs;
  size_t input_count;
  foveal_buffer* outputs;
  size_t output_count;
  const foveal_attribute* attributes;
  size_t attribute_count;
} foveal_kernel_call;

/* Gives null, or the message of a failure, which is copied at once. It may be called from any
 * thread, and from many at once. */
typedef const char* (*foveal_kernel)(const foveal_kernel_call* call);

typedef struct foveal_operator_definition {
  uint32_t abi; /* FOVEAL_PLUGIN_ABI. */
  /* As in ONNX files. The operator's full name is "domain.name". */
  const char* domain;
  const char* name;
  size_t input_count;
  size_t optional_input_count; /* The last so many may be left out. */
  size_t output_count;
  /* Each gives a name, a kind and a default; but the first `required_attribute_count` have none. */
  const foveal_attribute* attributes;
  size_t attribute_count;
  size_t required_attribute_count;
  foveal_kernel infer;   /* Sets the type, rank and shape of each output. */
  foveal_kernel compute; /* Fills the outputs, which come as zeros. */
  void* context;
} foveal_operator_definition;

/* Models that are loaded from now on may use the operator, and `foveal_operator_find` knows its
 * full name. It lasts as long as the process; registering the name again affects only later models
 * and look-ups. The definition is copied. `op` may be null. */
FOVEAL_API foveal_status foveal_operator_register(const foveal_operator_definition* definition,
                                                  const foveal_operator** op);
/* Registers the FOVEAL_PLUGIN(name) of the library at `path`, whose code this runs. A missing
 * library or operator, or another ABI, is FOVEAL_UNSUPPORTED, and affects no other operator. */
FOVEAL_API foveal_status foveal_operator_load(const char* path, const char* name,
                                              const foveal_operator** op);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_PLUGIN_H_ */
