/* Operators, called directly. docs/operators.md lists them, and foveal.h has the conventions.
 *
 *     const foveal_operand inputs[] = {{FOVEAL_OPERAND_VALUE, .value = x},
 *                                      {FOVEAL_OPERAND_FLOAT, .number = 0.5}};
 *     foveal_call call = {.struct_size = sizeof call, .inputs = inputs, .input_count = 2};
 *     foveal_value* y = NULL;
 *     size_t count = 1;
 *     foveal_operator_find("add", &call.op);
 *     foveal_invoke(&call, &y, &count);
 */
#ifndef FOVEAL_CALLS_H_
#define FOVEAL_CALLS_H_

#include "foveal/foveal.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Operators */

/* One of the library's operators, or a function of them that `foveal_fuse` made. */
typedef struct foveal_operator foveal_operator;
/* See builder.h. */
typedef struct foveal_builder foveal_builder;

/* The library's operators last as long as the process, and are not released. */
FOVEAL_API foveal_status foveal_operator_find(const char* name, const foveal_operator** op);
FOVEAL_API size_t foveal_operator_count(void);
FOVEAL_API const foveal_operator* foveal_operator_at(size_t index);
FOVEAL_API const char* foveal_operator_name(const foveal_operator* op);
/* Its family, meaning, inputs, outputs and attributes, as a report. */
FOVEAL_API foveal_status foveal_operator_describe(const foveal_operator* op, char** report);

/* Calls */

typedef enum foveal_operand_kind {
  FOVEAL_OPERAND_NONE = 0, /* An optional input that is left out. */
  FOVEAL_OPERAND_VALUE = 1,
  FOVEAL_OPERAND_ARRAY = 2,
  /* Plain numbers. An integer takes the type of the call's first tensor of numbers, and a float
   * that of its first tensor of floats. Without one, they are int64 and float32. An index,
   * and an integer that is handed on to a subgraph, are always int64. */
  FOVEAL_OPERAND_BOOL = 3,
  FOVEAL_OPERAND_INTEGER = 4,
  FOVEAL_OPERAND_FLOAT = 5
} foveal_operand_kind;

typedef struct foveal_operand {
  foveal_operand_kind kind;
  /* Its numbers become part of the plan, which may then pack them once. */
  bool is_constant;
  const foveal_value* value;
  /* An array is in the caller's memory. `byte_strides` is null for a dense one; they may be zero or
   * negative. To plan or infer, `data` may be null unless the array is constant. */
  foveal_dtype dtype;
  size_t rank;
  const int64_t* shape;
  const int64_t* byte_strides;
  void* data;
  int64_t integer; /* Or a bool. */
  double number;
} foveal_operand;

typedef enum foveal_attribute_kind {
  FOVEAL_ATTRIBUTE_NONE = 0,    /* As if it were left out. */
  FOVEAL_ATTRIBUTE_INTEGER = 1, /* Also a flag, an element type, a number or a list of one. */
  FOVEAL_ATTRIBUTE_FLOAT = 2,
  FOVEAL_ATTRIBUTE_TEXT = 3,
  FOVEAL_ATTRIBUTE_INTEGERS = 4,
  FOVEAL_ATTRIBUTE_FLOATS = 5,
  FOVEAL_ATTRIBUTE_SUBGRAPH = 6 /* What `function` makes of the inputs that are handed on to it. */
} foveal_attribute_kind;

typedef struct foveal_attribute {
  const char* name;
  foveal_attribute_kind kind;
  int64_t integer;
  double number;
  const char* text;
  const int64_t* integers;
  const double* numbers;
  size_t count; /* Of either list. */
  const foveal_operator* function;
} foveal_attribute;

/* output = alpha * result + beta * output. With a beta of 0, the output is never read. */
typedef struct foveal_accumulation {
  double alpha;
  double beta;
} foveal_accumulation;

typedef struct foveal_call {
  size_t struct_size;
  const foveal_operator* op;
  const foveal_operand* inputs;
  size_t input_count;
  const foveal_attribute* attributes;
  size_t attribute_count;
  /* One array for each result, of its very type and shape; by default the results are new values.
   * They may have any strides, and overlap the inputs. */
  const foveal_operand* outputs;
  size_t output_count;
  const foveal_accumulation* accumulate;
  /* For a plan whose outputs will overlap its inputs, though those given here do not. */
  bool in_place;
  /* The graph that the call is added to, in place of running. By default that of its symbols. */
  foveal_builder* builder;
  const char* name; /* Of that node, and of its first result. */
  /* Where it runs: by default on the device of its first tensor that has one, or else on the CPU.
   * New results lie there if any input lies on a device, and otherwise on the host. */
  const char* device;
} foveal_call;

/* Runs a call, with a plan from a bounded cache; or, on symbols, adds it to their graph. `count`
 * comes as the room in `results`, and leaves as the number of new values: none if the call has
 * outputs. If it leaves as more than it came, the call failed for lack of that room. */
FOVEAL_API foveal_status foveal_invoke(const foveal_call* call, foveal_value** results,
                                       size_t* count);
/* The same without running: the results are symbols, which have types and shapes alone. */
FOVEAL_API foveal_status foveal_infer(const foveal_call* call, foveal_value** results,
                                      size_t* count);
/* A symbol's name, and what is known of its type and shape. Null for any other value. */
FOVEAL_API const foveal_port* foveal_symbol_port(const foveal_value* symbol);

/* Calls in two phases */

/* A call that is compiled for its types, shapes and strides. Many threads may execute it at once,
 * each with its own workspace. */
typedef struct foveal_plan foveal_plan;

typedef struct foveal_execution {
  size_t struct_size;
  /* Those of the call that were not constants, plain numbers or left out. */
  const foveal_operand* inputs;
  size_t input_count;
  const foveal_operand* outputs;
  size_t output_count;
  void* workspace; /* At any address. By default the library lends one. */
  size_t workspace_bytes;
} foveal_execution;

/* A call on strings or lists, or one whose shapes or branches depend on data, is unsupported. */
FOVEAL_API foveal_status foveal_plan_create(const foveal_call* call, foveal_plan** plan);
FOVEAL_API void foveal_plan_release(foveal_plan* plan);
FOVEAL_API size_t foveal_plan_workspace_bytes(const foveal_plan* plan);
FOVEAL_API size_t foveal_plan_output_count(const foveal_plan* plan);
FOVEAL_API const foveal_port* foveal_plan_output(const foveal_plan* plan, size_t index);
/* With no outputs in `execution`, `results` receives a new value for each of the plan's. With
 * outputs and a workspace, nothing is allocated. */
FOVEAL_API foveal_status foveal_plan_execute(const foveal_plan* plan,
                                             const foveal_execution* execution,
                                             foveal_value** results);

/* Functions of operators */

/* Invokes operators on the symbols `inputs`, and hands its results to `foveal_trace_return`. It
 * releases neither the inputs nor the builder. If a call fails, it returns that status. */
typedef foveal_status (*foveal_trace)(void* context, foveal_builder* builder,
                                      const foveal_value* const* inputs, size_t input_count);
FOVEAL_API foveal_status foveal_trace_return(foveal_builder* builder, const foveal_operand* results,
                                             size_t count);

/* An operator that is traced once for each set of types and shapes, and then runs as one plan. */
FOVEAL_API foveal_status foveal_fuse(const char* name, foveal_trace trace, void* context,
                                     foveal_operator** function);
FOVEAL_API void foveal_fused_release(foveal_operator* function);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_CALLS_H_ */
