/* Back ends for accelerators. docs/back-ends.md describes them. A back end is a shared library,
 * named libfoveal_backend_NAME.so, that includes this header and needs no link to Foveal:
 *
 *     FOVEAL_BACKEND = {FOVEAL_BACKEND_ABI, .count_devices = count_devices, ...};
 *
 * Foveal fuses and orders the steps, places the arrays, and runs on the CPU whatever a device
 * declines. A function that can fail gives a status, and `last_error` then says why. Functions may
 * be called from any thread, but a stream, and what is bound to it, has one caller at a time.
 */
#ifndef FOVEAL_BACKEND_H_
#define FOVEAL_BACKEND_H_

#include "foveal/calls.h"

/* It rises whenever a struct below, or `foveal_attribute`, changes. */
#define FOVEAL_BACKEND_ABI 1

#ifdef __cplusplus
#define FOVEAL_BACKEND extern "C" FOVEAL_API const foveal_backend foveal_backend_entry
extern "C" {
#else
#define FOVEAL_BACKEND FOVEAL_API const foveal_backend foveal_backend_entry
#endif

/* Devices */

typedef enum foveal_kernel_language {
  FOVEAL_NO_KERNELS = 0, /* The device runs named operations only. */
  FOVEAL_OPENCL_C = 1,
  FOVEAL_CUDA_C = 2
} foveal_kernel_language;

/* The text lasts as long as the process. */
typedef struct foveal_device_traits {
  const char* name;
  const char* kind; /* "gpu", "npu", "cpu" or "other". */
  /* Differs whenever what `save` gave may no longer be loaded, as with another driver. */
  const char* compiler;
  int64_t memory_bytes;
  int64_t largest_allocation;
  int32_t dlpack_type; /* The `DLDeviceType` of what `allocate` gives; 0 if it has none. */

  foveal_kernel_language language;
  int32_t compute_units;
  int32_t largest_group; /* In threads. */
  int32_t group_memory_bytes;
  bool has_float64;
  bool has_tensor_cores; /* For float16, in tiles of 16 x 8 x 8. */
} foveal_device_traits;

/* Steps */

/* A dense row-major array, `offset` bytes into one of the buffers that a program is bound to. */
typedef struct foveal_step_array {
  foveal_dtype dtype; /* FOVEAL_UNKNOWN_DTYPE for an optional operand that is left out. */
  size_t rank;
  const int64_t* shape;
  size_t buffer;
  int64_t offset;
} foveal_step_array;

/* A named operation, such as "conv", or a kernel of the program's source. */
typedef struct foveal_step {
  const char* name;
  const foveal_step_array* inputs;
  size_t input_count;
  const foveal_step_array* outputs;
  size_t output_count;

  /* Of an operation. */
  const foveal_attribute* attributes;
  size_t attribute_count;

  /* A kernel takes two arguments for each input and then each output: the buffer, and the offset
   * as an int64. Steps may share a kernel. */
  bool is_kernel;
  uint32_t groups[3];
  uint32_t group_size[3];
} foveal_step;

/* Nothing in it lasts beyond the call. */
typedef struct foveal_program {
  const foveal_step* steps; /* They run in order. */
  size_t step_count;
  size_t buffer_count;
  const char* source; /* Empty if no step is a kernel. */
  /* What `save` gave for this source and compiler, or null. If it is of no use, compile anew. */
  const void* saved;
  size_t saved_bytes;
} foveal_program;

/* The back end */

/* Handles are the back end's own, and never null. */
typedef struct foveal_backend {
  uint32_t abi; /* FOVEAL_BACKEND_ABI. */
  /* The message of this thread's latest failure. */
  const char* (*last_error)(void);

  /* It is called once and first, and loads the vendor's libraries. If it fails, the message is
   * shown as the reason why the back end is absent. */
  foveal_status (*count_devices)(size_t* count);
  foveal_status (*describe)(size_t index, foveal_device_traits* traits);
  /* It is called at most once for each device, which stays open as long as the process. */
  foveal_status (*open)(size_t index, void** device);

  /* A full device is FOVEAL_OUT_OF_MEMORY, and goes on working. No stream uses what is released. */
  foveal_status (*allocate)(void* device, int64_t bytes, void** buffer);
  void (*release)(void* device, void* buffer);

  /* Work on a stream happens in order, and may outlast the call that queues it: the host's memory
   * stays valid until `finish`. */
  foveal_status (*create_stream)(void* device, void** stream);
  void (*destroy_stream)(void* stream);
  foveal_status (*upload)(void* stream, const void* host, void* buffer, int64_t offset,
                          int64_t bytes);
  foveal_status (*download)(void* stream, void* buffer, int64_t offset, void* host, int64_t bytes);
  foveal_status (*copy)(void* stream, void* from, int64_t from_offset, void* to, int64_t to_offset,
                        int64_t bytes);
  /* Later work on `stream` waits for all that is queued on `other` now. On a CUDA device, `other`
   * may be null for the legacy default stream, where other libraries hand over their tensors. */
  foveal_status (*wait_for)(void* stream, void* other);
  foveal_status (*finish)(void* stream);

  /* Whether the device runs that operation. Its arrays have types but no places yet. A device with
   * a language should take only what it does better than a generated kernel. */
  bool (*supports)(void* device, const foveal_step* operation);
  foveal_status (*compile)(void* device, const foveal_program* program, void** executable);
  /* Gives bytes, which live as long as `executable`, that make the next `compile` quick. It may be
   * null. */
  foveal_status (*save)(void* executable, const void** data, size_t* bytes);
  void (*destroy_executable)(void* executable);

  /* Fixes the stream and the buffers of any number of runs, which can then be recorded once. An
   * executable may have several bindings at once, and outlives them. */
  foveal_status (*bind)(void* executable, void* stream, void* const* buffers, void** binding);
  /* Queues the steps. Given `nanoseconds`, it waits for them and writes the time of each. */
  foveal_status (*run)(void* binding, int64_t* nanoseconds);
  void (*destroy_binding)(void* binding);
} foveal_backend;

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_BACKEND_H_ */
