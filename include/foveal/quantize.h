/* Making an ONNX model smaller and faster. docs/quantization.md describes the modes and the report.
 */
#ifndef FOVEAL_QUANTIZE_H_
#define FOVEAL_QUANTIZE_H_

#include "foveal/foveal.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Sample inputs, and a way to follow the work. Both functions are called on the caller's thread,
 * and return false to stop it with FOVEAL_CANCELLED. */
typedef struct foveal_calibration {
  size_t feed_count;
  /* Stores a new value for each input of the model in `inputs`, which the library then releases. It
   * may be asked for a feed more than once. */
  bool (*read)(void* context, size_t feed, foveal_value** inputs, size_t input_count);
  /* Optional. Each stage counts `done` up from 1, and may end early. */
  bool (*progress)(void* context, const char* stage, size_t done, size_t total);
  void* context;
} foveal_calibration;

typedef struct foveal_quantize_options {
  size_t struct_size;
  /* "int8" by default, for weights and activations; or for weights alone, which need no
   * calibration, "int8-weights", "int4-weights" or the lossless "pruned". */
  const char* mode;
  /* How an activation's range is chosen: "least-error" by default, "min-max" or "percentile". */
  const char* ranges;
  double percentile; /* Of the values that each end of the range takes in; 99.999 by default. */
  /* "uint8" by default, with zero points; or "int8", which is symmetric. */
  const char* activations;
  int64_t block_size; /* Of int4 weights; 32 by default. */
  bool no_bias_correction;
  bool no_ranking; /* Saves the time of finding each layer's sensitivity. */
  /* The most sensitive layers stay in float until no output has a larger relative L2 error. */
  double max_error;
  const char* const* keep_float; /* Names of layers, as in the report. */
  size_t keep_float_count;
  int threads;
} foveal_quantize_options;

/* Writes the file `target` whole, or leaves it as it was. The report is JSON text. */
FOVEAL_API foveal_status foveal_quantize(const char* source, const char* target,
                                         const foveal_calibration* calibration,
                                         const foveal_quantize_options* options, char** report);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_QUANTIZE_H_ */
