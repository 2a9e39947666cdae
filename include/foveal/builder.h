/* Models that are built in code. Operations are added with `foveal_invoke`, on the symbols that
 * come from here. Each step is checked as it comes, and one that fails leaves the graph as it was.
 * A builder and its symbols are for one thread at a time. */
#ifndef FOVEAL_BUILDER_H_
#define FOVEAL_BUILDER_H_

#include "foveal/calls.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct foveal_input_options {
  size_t struct_size;
  const char* const* extent_names; /* One for each axis, or null for one that has none. */
  /* A shape that the input may have, for a graph that takes only special open extents. */
  const int64_t* example;
} foveal_input_options;

/* Declares what is not certain of an output's type and shape, as after a shape that depends on
 * data. A graph can be saved only if the type and the rank of each output are known. */
typedef struct foveal_output_options {
  size_t struct_size;
  foveal_dtype dtype; /* Without it, nothing is declared. */
  const int64_t* shape;
  size_t rank;
  const char* const* extent_names;
} foveal_output_options;

typedef struct foveal_constant_options {
  size_t struct_size;
  const char* name;
  /* With a scale, the symbol stands for (tensor - zero_point) * scale. Each has one number, or one
   * for each index of `axis`. */
  foveal_operand scale;
  foveal_operand zero_point;
  int64_t axis;
} foveal_constant_options;

/* Its symbols and models may outlive it. */
FOVEAL_API foveal_status foveal_builder_create(foveal_builder** builder);
FOVEAL_API void foveal_builder_release(foveal_builder* builder);

/* An extent of -1 is open: it is known only at run time. */
FOVEAL_API foveal_status foveal_builder_input(foveal_builder* builder, const char* name,
                                              foveal_dtype dtype, const int64_t* shape, size_t rank,
                                              const foveal_input_options* options,
                                              foveal_value** symbol);
/* Copies the tensor. */
FOVEAL_API foveal_status foveal_builder_constant(foveal_builder* builder,
                                                 const foveal_operand* tensor,
                                                 const foveal_constant_options* options,
                                                 foveal_value** symbol);
FOVEAL_API foveal_status foveal_builder_output(foveal_builder* builder, const char* name,
                                               const foveal_value* symbol,
                                               const foveal_output_options* options);
/* Edits are refused from here on. The functions below are for a finished graph. */
FOVEAL_API foveal_status foveal_builder_finish(foveal_builder* builder);

FOVEAL_API foveal_status foveal_builder_compile(const foveal_builder* builder,
                                                const foveal_load_options* options,
                                                foveal_model** model);
/* As ONNX, with the operators in the domain "foveal". `foveal_model_load` reads it. */
FOVEAL_API foveal_status foveal_builder_save(const foveal_builder* builder, const char* path);

/* The nodes of the main graph, in the order in which they were added. */
FOVEAL_API size_t foveal_builder_node_count(const foveal_builder* builder);
FOVEAL_API const char* foveal_builder_node_name(const foveal_builder* builder, size_t index);
/* Sets one flag for each node: whether `device` can run it. */
FOVEAL_API foveal_status foveal_builder_supported_nodes(const foveal_builder* builder,
                                                        const char* device, bool* supported,
                                                        size_t count);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_BUILDER_H_ */
