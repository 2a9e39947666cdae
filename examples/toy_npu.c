/* A back end for a pretend NPU, "toy", whose 64 MiB are the host's. It has no kernel language, and
 * takes float32 products by a matrix, sums and products of arrays. The CPU does the rest.
 *
 *     cc -shared -fPIC -Iinclude examples/toy_npu.c -o libfoveal_backend_toy.so
 */
#include <foveal/backend.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static _Thread_local const char* message = "";

static const char* last_error(void) { return message; }

static foveal_status give(void* handle, void** result) {
  *result = handle;
  if (handle != NULL) return FOVEAL_OK;
  message = "the toy is out of memory";
  return FOVEAL_OUT_OF_MEMORY;
}

/* The device */

enum { memory_bytes = 64 << 20, alignment = 256 };

typedef struct Device {
  atomic_llong used_bytes;
} Device;

static foveal_status count_devices(size_t* count) {
  *count = 1;
  return FOVEAL_OK;
}

static foveal_status describe(size_t index, foveal_device_traits* traits) {
  (void)index;
  *traits = (foveal_device_traits){.name = "Toy NPU",
                                   .kind = "npu",
                                   .compiler = "toy 1",
                                   .memory_bytes = memory_bytes,
                                   .largest_allocation = memory_bytes,
                                   .language = FOVEAL_NO_KERNELS};
  return FOVEAL_OK;
}

static foveal_status open_device(size_t index, void** device) {
  static Device devices[1];
  return give(&devices[index], device);
}

/* Memory. A buffer's size lies before it. */

static foveal_status allocate(void* device, int64_t bytes, void** buffer) {
  atomic_llong* used = &((Device*)device)->used_bytes;
  const bool fits = atomic_fetch_add(used, bytes) + bytes <= memory_bytes;
  char* block = fits ? aligned_alloc(alignment, (bytes / alignment + 2) * alignment) : NULL;
  if (block == NULL) {
    atomic_fetch_sub(used, bytes);
    return give(NULL, buffer);
  }
  memcpy(block, &bytes, sizeof bytes);
  return give(block + alignment, buffer);
}

static void release(void* device, void* buffer) {
  int64_t* block = (int64_t*)((char*)buffer - alignment);
  atomic_fetch_sub(&((Device*)device)->used_bytes, *block);
  free(block);
}

/* Streams. All work is done at once, so they have nothing to hold or to wait for. */

static foveal_status create_stream(void* device, void** stream) { return give(device, stream); }

static void destroy_stream(void* stream) { (void)stream; }

static foveal_status copy(void* stream, void* from, int64_t from_offset, void* to,
                          int64_t to_offset, int64_t bytes) {
  (void)stream;
  memcpy((char*)to + to_offset, (char*)from + from_offset, bytes);
  return FOVEAL_OK;
}

static foveal_status upload(void* stream, const void* host, void* buffer, int64_t offset,
                            int64_t bytes) {
  return copy(stream, (void*)host, 0, buffer, offset, bytes);
}

static foveal_status download(void* stream, void* buffer, int64_t offset, void* host,
                              int64_t bytes) {
  return copy(stream, buffer, offset, host, 0, bytes);
}

static foveal_status finish(void* stream) {
  (void)stream;
  return FOVEAL_OK;
}

static foveal_status wait_for(void* stream, void* other) {
  (void)other;
  return finish(stream);
}

/* Steps */

enum { a, b, bias, residual, result, array_count };

typedef struct Step {
  enum { matmul, add, mul } kind;
  int64_t size, depth, columns;
  float low, high;
  struct {
    bool is_given;
    size_t buffer;
    int64_t offset;
  } arrays[array_count];
} Step;

typedef struct Executable {
  size_t buffer_count, step_count;
  Step steps[];
} Executable;

typedef struct Binding {
  const Executable* executable;
  void* buffers[];
} Binding;

static int64_t size_of(const foveal_step_array* array) {
  int64_t size = 1;
  for (size_t axis = 0; axis < array->rank; ++axis) size *= array->shape[axis];
  return size;
}

/* An operation has all the attributes that docs/back-ends.md lists. */
static const foveal_attribute* attribute(const foveal_step* step, const char* name) {
  const foveal_attribute* found = step->attributes;
  while (strcmp(found->name, name) != 0) ++found;
  return found;
}

static bool supports(void* device, const foveal_step* step) {
  (void)device;
  if (step->outputs[0].dtype != FOVEAL_FLOAT32 || step->inputs[a].dtype != FOVEAL_FLOAT32) {
    return false;
  }
  if (strcmp(step->name, "matmul") == 0) {
    return step->inputs[b].rank == 2 && !attribute(step, "transpose_a")->integer &&
           !attribute(step, "transpose_b")->integer;
  }
  const int64_t size = size_of(&step->outputs[0]);
  return (strcmp(step->name, "add") == 0 || strcmp(step->name, "mul") == 0) &&
         size_of(&step->inputs[a]) == size && size_of(&step->inputs[b]) == size;
}

static Step compile_step(const foveal_step* given) {
  Step step = {.kind = strcmp(given->name, "add") == 0 ? add : mul,
               .size = size_of(given->outputs)};
  if (strcmp(given->name, "matmul") == 0) {
    step.kind = matmul;
    step.depth = given->inputs[b].shape[0];
    step.columns = given->inputs[b].shape[1];
    step.low = (float)attribute(given, "low")->number;
    step.high = (float)attribute(given, "high")->number;
  }
  for (size_t i = 0; i < array_count; ++i) {
    if (i >= given->input_count && i != result) continue;
    const foveal_step_array* array = i == result ? given->outputs : &given->inputs[i];
    step.arrays[i].is_given = array->dtype != FOVEAL_UNKNOWN_DTYPE;
    step.arrays[i].buffer = array->buffer;
    step.arrays[i].offset = array->offset;
  }
  return step;
}

static foveal_status compile(void* device, const foveal_program* program, void** executable) {
  (void)device;
  Executable* made = malloc(sizeof(Executable) + program->step_count * sizeof(Step));
  if (made != NULL) {
    made->buffer_count = program->buffer_count;
    made->step_count = program->step_count;
    for (size_t i = 0; i < made->step_count; ++i) made->steps[i] = compile_step(&program->steps[i]);
  }
  return give(made, executable);
}

static foveal_status bind(void* executable, void* stream, void* const* buffers, void** binding) {
  (void)stream;
  const size_t count = ((const Executable*)executable)->buffer_count;
  Binding* made = malloc(sizeof(Binding) + count * sizeof(void*));
  if (made != NULL) {
    made->executable = executable;
    for (size_t i = 0; i < count; ++i) made->buffers[i] = buffers[i];
  }
  return give(made, binding);
}

static float element(const Step* step, float* const* x, int64_t i) {
  if (step->kind != matmul) return step->kind == add ? x[a][i] + x[b][i] : x[a][i] * x[b][i];
  const int64_t row = i / step->columns, column = i % step->columns;
  float sum = (x[bias] != NULL ? x[bias][column] : 0) + (x[residual] != NULL ? x[residual][i] : 0);
  for (int64_t k = 0; k < step->depth; ++k) {
    sum += x[a][row * step->depth + k] * x[b][k * step->columns + column];
  }
  return sum < step->low ? step->low : sum > step->high ? step->high : sum;
}

static int64_t now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static foveal_status run(void* binding, int64_t* nanoseconds) {
  const Binding* bound = binding;
  for (size_t index = 0; index < bound->executable->step_count; ++index) {
    const Step* step = &bound->executable->steps[index];
    const int64_t start = now();
    float* x[array_count] = {NULL};
    for (int i = 0; i < array_count; ++i) {
      if (!step->arrays[i].is_given) continue;
      x[i] = (float*)((char*)bound->buffers[step->arrays[i].buffer] + step->arrays[i].offset);
    }
    for (int64_t i = 0; i < step->size; ++i) x[result][i] = element(step, x, i);
    if (nanoseconds != NULL) nanoseconds[index] = now() - start;
  }
  return FOVEAL_OK;
}

FOVEAL_BACKEND = {FOVEAL_BACKEND_ABI,
                  .last_error = last_error,
                  .count_devices = count_devices,
                  .describe = describe,
                  .open = open_device,
                  .allocate = allocate,
                  .release = release,
                  .create_stream = create_stream,
                  .destroy_stream = destroy_stream,
                  .upload = upload,
                  .download = download,
                  .copy = copy,
                  .wait_for = wait_for,
                  .finish = finish,
                  .supports = supports,
                  .compile = compile,
                  .destroy_executable = free,
                  .bind = bind,
                  .run = run,
                  .destroy_binding = free};
