/* Compiles a model to plain C. foveal.h has the conventions, and docs/generated-c.md the result. */
#ifndef FOVEAL_EMIT_C_H_
#define FOVEAL_EMIT_C_H_

#include "foveal/foveal.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct foveal_emit_c_options {
  size_t struct_size;
  /* Names the files, and starts every public name in them. Null for "net". */
  const char* name;
  /* A hint with a shape fixes that input's extents; without one, only the first may be open, and
   * is 1. A hint with a value builds it in, and that input is then no parameter. */
  const foveal_input_hint* hints;
  size_t hint_count;
  /* Writes the weights to NAME_weights.bin, and not as arrays in C. */
  bool external_weights;
  /* Adds OpenMP directives, at the price of a larger arena. */
  bool openmp;
} foveal_emit_c_options;

/* Writes the files into `directory`, which is made if need be, and reports their RAM, flash and
 * operations as JSON. FOVEAL_UNSUPPORTED comes with a list of the nodes that cannot be emitted. */
FOVEAL_API foveal_status foveal_emit_c(const foveal_model* model, const char* directory,
                                       const foveal_emit_c_options* options, char** report);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_EMIT_C_H_ */
