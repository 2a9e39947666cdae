/* What the harness knows of each generated model. */
#ifndef FOVEAL_HARNESS_H_
#define FOVEAL_HARNESS_H_

#include <stddef.h>
#include <stdint.h>

struct model {
  const char* name;
  int (*run)(void* arena, void** arrays);
  size_t arena_bytes;
  int inputs;
  int arrays;          /* The inputs, then the outputs. */
  const size_t* bytes; /* Of each array. */
};

/* Ends with a null. */
extern const struct model* const models[];

struct cost {
  unsigned long instructions;
  unsigned long stack_bytes;
};

/* Runs a model. The cost stays 0 on a machine that cannot count. */
int measured_run(const struct model* model, void* arena, void** arrays, struct cost* cost);

#endif
