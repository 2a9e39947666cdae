/* Foveal's C interface.
 *
 * A function that can fail returns a status, and `foveal_last_error` then says why. Nothing aborts
 * or throws. A handle that comes back through a `**` argument is the caller's to release; other
 * pointers that the library gives live as long as the handle that they came from. Accessors give
 * zero for a null handle or an index out of range.
 *
 * An options struct starts with its own size, so that later versions can add to it. Zero is the
 * default of every other field, and a null pointer stands for all defaults:
 *
 *     foveal_load_options options = {.struct_size = sizeof options, .threads = 2};
 */
#ifndef FOVEAL_FOVEAL_H_
#define FOVEAL_FOVEAL_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FOVEAL_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Errors */

typedef enum foveal_status {
  FOVEAL_OK = 0,
  FOVEAL_INVALID_ARGUMENT = 1,
  FOVEAL_INVALID_MODEL = 2,
  FOVEAL_UNSUPPORTED = 3,
  FOVEAL_IO_ERROR = 4,
  FOVEAL_OUT_OF_MEMORY = 5,
  FOVEAL_INTERNAL_ERROR = 6,
  /* Of queued work: see streams.h. */
  FOVEAL_CANCELLED = 7,
  FOVEAL_TIMED_OUT = 8
} foveal_status;

/* The message of this thread's latest failure. It is valid until the next one. */
FOVEAL_API const char* foveal_last_error(void);

/* The library and the machine */

typedef struct foveal_device {
  const char* name;        /* Its id, such as "cuda:0": what `foveal_load_options.device` takes. */
  const char* description; /* Of an accelerator, the name that its maker gives. */
  const char* kind;        /* "cpu", "gpu", "npu" or "other". */
  int64_t memory_bytes;
} foveal_device;

FOVEAL_API const char* foveal_version(void);
/* The CPU kernels' instruction set: "avx512", "avx2" or "baseline"; Arm: "neon_dot" or "neon". */
FOVEAL_API foveal_status foveal_cpu_target(const char** name);
/* The first call of either loads every back end. devices.h has more. */
FOVEAL_API size_t foveal_device_count(void);
FOVEAL_API const foveal_device* foveal_device_at(size_t index);
/* The thread count of models that name none. It starts as the number of CPUs that the process's
 * affinity mask and CPU quota allow. */
FOVEAL_API int foveal_threads(void);
FOVEAL_API foveal_status foveal_set_threads(int threads);

/* Values */

/* An element type, numbered as in ONNX. Types of under 8 bits take a byte each, in its low bits. */
typedef int32_t foveal_dtype;
enum {
  FOVEAL_UNKNOWN_DTYPE = 0,
  FOVEAL_FLOAT32 = 1,
  FOVEAL_UINT8 = 2,
  FOVEAL_INT8 = 3,
  FOVEAL_UINT16 = 4,
  FOVEAL_INT16 = 5,
  FOVEAL_INT32 = 6,
  FOVEAL_INT64 = 7,
  FOVEAL_STRING = 8,
  FOVEAL_BOOL = 9,
  FOVEAL_FLOAT16 = 10,
  FOVEAL_FLOAT64 = 11,
  FOVEAL_UINT32 = 12,
  FOVEAL_UINT64 = 13,
  FOVEAL_COMPLEX64 = 14,
  FOVEAL_COMPLEX128 = 15,
  FOVEAL_BFLOAT16 = 16,
  FOVEAL_FLOAT8_E4M3FN = 17,
  FOVEAL_FLOAT8_E4M3FNUZ = 18,
  FOVEAL_FLOAT8_E5M2 = 19,
  FOVEAL_FLOAT8_E5M2FNUZ = 20,
  FOVEAL_UINT4 = 21,
  FOVEAL_INT4 = 22,
  FOVEAL_FLOAT4_E2M1FN = 23,
  FOVEAL_FLOAT8_E8M0FNU = 24,
  FOVEAL_UINT2 = 25,
  FOVEAL_INT2 = 26,
  FOVEAL_FLOAT6_E2M3FN = 27,
  FOVEAL_FLOAT6_E3M2FN = 28
};

/* Names are spelt as in NumPy and ml_dtypes. */
FOVEAL_API const char* foveal_dtype_name(foveal_dtype dtype);
FOVEAL_API foveal_dtype foveal_dtype_from_name(const char* name);

/* A dense row-major tensor, a sequence of tensors, or nothing, as in an empty optional. A symbol
 * (see calls.h) stands for a tensor that has a type and a shape, but no data. */
typedef struct foveal_value foveal_value;
typedef enum foveal_kind {
  FOVEAL_NOTHING = 0,
  FOVEAL_TENSOR = 1,
  FOVEAL_SEQUENCE = 2,
  FOVEAL_SYMBOL = 3
} foveal_kind;

typedef struct foveal_string {
  const char* data; /* Not terminated. */
  size_t size;
} foveal_string;

/* A tensor of numbers over the caller's memory, which must outlive it. */
FOVEAL_API foveal_status foveal_tensor_wrap(foveal_dtype dtype, const int64_t* shape, size_t rank,
                                            void* data, foveal_value** tensor);
/* A tensor of numbers with its own copy of an array. `byte_strides` is null for a dense one. */
FOVEAL_API foveal_status foveal_tensor_copy(foveal_dtype dtype, const int64_t* shape, size_t rank,
                                            const void* data, const int64_t* byte_strides,
                                            foveal_value** tensor);
FOVEAL_API foveal_status foveal_tensor_zeros(foveal_dtype dtype, const int64_t* shape, size_t rank,
                                             foveal_value** tensor);
/* Copies the text. */
FOVEAL_API foveal_status foveal_tensor_of_strings(const int64_t* shape, size_t rank,
                                                  const foveal_string* strings, size_t count,
                                                  foveal_value** tensor);
/* Rounds floats to nearest, and shares the memory if the type is the same. */
FOVEAL_API foveal_status foveal_tensor_convert(const foveal_value* tensor, foveal_dtype dtype,
                                               foveal_value** converted);
/* Shares the memory of `tensors`, whose handles may then be released. */
FOVEAL_API foveal_status foveal_sequence_of(const foveal_value* const* tensors, size_t count,
                                            foveal_value** sequence);
/* Another handle to the same memory, or symbol. */
FOVEAL_API foveal_status foveal_value_share(const foveal_value* value, foveal_value** shared);
FOVEAL_API void foveal_value_release(foveal_value* value);

FOVEAL_API foveal_kind foveal_value_kind(const foveal_value* value);
FOVEAL_API foveal_dtype foveal_tensor_dtype(const foveal_value* tensor);
FOVEAL_API size_t foveal_tensor_rank(const foveal_value* tensor);
FOVEAL_API const int64_t* foveal_tensor_shape(const foveal_value* tensor);
/* The number of elements. */
FOVEAL_API size_t foveal_tensor_size(const foveal_value* tensor);
/* Null for a tensor on an accelerator, and for strings, which `foveal_tensor_string` gives in
 * row-major order. */
FOVEAL_API void* foveal_tensor_data(const foveal_value* tensor);
FOVEAL_API foveal_string foveal_tensor_string(const foveal_value* tensor, size_t index);
FOVEAL_API size_t foveal_sequence_length(const foveal_value* sequence);
FOVEAL_API foveal_status foveal_sequence_at(const foveal_value* sequence, size_t index,
                                            foveal_value** tensor);

/* Models */

/* It runs at any input shapes, and from many threads at once. */
typedef struct foveal_model foveal_model;

typedef struct foveal_preprocess_options foveal_preprocess_options;

typedef struct foveal_load_options {
  size_t struct_size;
  int threads;           /* `foveal_threads()` by default. */
  const char* precision; /* "f32" by default, or "fast". */
  const char* device;    /* "cpu" by default. */
  const char* cache_dir; /* Where packed weights may be kept between processes. */
  const char* data_dir;  /* Where a model that is loaded from bytes has its external data. */
  /* "latency" by default; or "power", in which no thread spins while it waits, and `threads` is 1
   * by default. */
  const char* mode;
  int priority; /* Among runs that wait their turn, those with a higher one go first. */
  /* Makes an input take uint8 images. The options that are not set follow that input. */
  const foveal_preprocess_options* preprocess;
} foveal_load_options;

/* An input or output, as the model declares it. */
typedef struct foveal_port {
  const char* name;
  const char* type; /* All that follows as text, such as "float32[batch, 3, ?, ?]". */
  foveal_dtype dtype;
  int rank;                        /* -1 if the shape is not declared. */
  const int64_t* shape;            /* -1 for an extent that is known only at run time. */
  const char* const* extent_names; /* Empty for an extent that has none. */
  bool is_sequence;                /* The type and shape are then those of its elements. */
  bool is_optional;
  /* An integer q of a quantized port stands for (q - zero_point) * scale. Others have scale 0. */
  float scale;
  int32_t zero_point;
} foveal_port;

typedef struct foveal_run_options {
  size_t struct_size;
  /* One name for each output, of any tensor in the model. By default, the model's outputs. */
  const char* const* output_names;
  /* For debugging, and slow: fails at the first NaN or infinity, naming the node that made it. */
  bool check_finite;
  const char* output_device; /* Where new outputs lie: on the "cpu" by default. */
} foveal_run_options;

/* A large file stays mapped: replace it by renaming, not by writing into it. */
FOVEAL_API foveal_status foveal_model_load(const char* path, const foveal_load_options* options,
                                           foveal_model** model);
/* Copies the bytes. */
FOVEAL_API foveal_status foveal_model_load_bytes(const void* bytes, size_t size,
                                                 const foveal_load_options* options,
                                                 foveal_model** model);
FOVEAL_API void foveal_model_release(foveal_model* model);

FOVEAL_API size_t foveal_model_input_count(const foveal_model* model);
FOVEAL_API const foveal_port* foveal_model_input(const foveal_model* model, size_t index);
FOVEAL_API foveal_status foveal_model_find_input(const foveal_model* model, const char* name,
                                                 size_t* index);
FOVEAL_API size_t foveal_model_output_count(const foveal_model* model);
FOVEAL_API const foveal_port* foveal_model_output(const foveal_model* model, size_t index);
/* What the model's nodes compute, in the order in which they run. */
FOVEAL_API size_t foveal_model_tensor_count(const foveal_model* model);
FOVEAL_API const char* foveal_model_tensor_name(const foveal_model* model, size_t index);
FOVEAL_API size_t foveal_model_metadata_count(const foveal_model* model);
FOVEAL_API const char* foveal_model_metadata_key(const foveal_model* model, size_t index);
FOVEAL_API const char* foveal_model_metadata_value(const foveal_model* model, size_t index);

/* `inputs` come in the model's order, with null for an optional one that is left out. An element of
 * `outputs` that holds a tensor is checked and written in place; a null one receives a new value.
 * When all hold tensors, a run at shapes that this thread has run before allocates nothing. */
FOVEAL_API foveal_status foveal_model_run(const foveal_model* model,
                                          const foveal_value* const* inputs, size_t input_count,
                                          foveal_value** outputs, size_t output_count,
                                          const foveal_run_options* options);

/* Reports. They are JSON text, which docs/command-line.md describes. */

/* What is known of an input that is not run. */
typedef struct foveal_input_hint {
  const char* name;
  const int64_t* shape;
  size_t rank;
  /* In place of the shape. Its numbers are read only where a shape or branch depends on them. */
  const foveal_value* value;
} foveal_input_hint;

/* Every tensor's type and shape, operation counts and memory sizes, found without running. An
 * input without a hint has its declared shape, with 1 for each open extent. */
FOVEAL_API foveal_status foveal_model_inspect(const foveal_model* model,
                                              const foveal_input_hint* hints, size_t hint_count,
                                              char** report);
/* Each step's median time over `runs` runs. The report is also a Chrome trace of the last run. */
FOVEAL_API foveal_status foveal_model_profile(const foveal_model* model,
                                              const foveal_value* const* inputs, size_t input_count,
                                              int runs, char** report);
FOVEAL_API void foveal_report_release(char* report);

/* Files */

FOVEAL_API foveal_status foveal_read_npy(const char* path, foveal_value** tensor);
/* The writers put the whole file in place at once, or leave `path` as it was. */
FOVEAL_API foveal_status foveal_write_npy(const char* path, const foveal_value* tensor);
FOVEAL_API foveal_status foveal_write_file(const char* path, const void* bytes, size_t size);

/* Images */

typedef struct foveal_image_options {
  size_t struct_size;
  int64_t max_pixels; /* A larger image is refused unread. 2^28 by default. */
  bool keep_depth;    /* Gives uint16 for a file of 16 bits, rather than scaling it to 8. */
  /* If either is set, a JPEG is decoded at the least of 1/8, 1/4, 1/2 and its whole size that is
   * this high and wide. */
  int64_t min_height;
  int64_t min_width;
} foveal_image_options;

/* A JPEG, PNG or WebP, as upright uint8 RGB of shape [height, width, 3]. Alpha is dropped. */
FOVEAL_API foveal_status foveal_read_image(const char* path, const foveal_image_options* options,
                                           foveal_value** image);
FOVEAL_API foveal_status foveal_read_image_bytes(const void* bytes, size_t size,
                                                 const foveal_image_options* options,
                                                 foveal_value** image);

/* docs/preprocessing.md explains each setting, and images.h has more that concerns them. */
struct foveal_preprocess_options {
  size_t struct_size;
  /* "rgb" by default, "bgr", "grey", "rgba", "bgra", "argb", "nv12", "nv21", "nv16", "i420",
   * "yuyv" or "ayuv". */
  const char* format;
  const char* to; /* The result's channels: "rgb" by default, "bgr", or "grey" as for "grey". */
  int64_t height; /* Of the result, with `width`; by default the image is not resized. */
  int64_t width;
  const char* fit;    /* "stretch" by default, "crop" or "letterbox". */
  const char* layout; /* "nchw" by default, "nhwc", "chw" or "hwc". */
  /* The result is (pixel - mean) / std, for pixels of 0 to 255. These have one number, or one for
   * each of the result's channels. */
  const double* mean;
  size_t mean_count;
  const double* std;
  size_t std_count;
  const double* fill; /* The pixel that pads. */
  size_t fill_count;
  const char* border;        /* "constant" by default, "edge" or "mirror". */
  int64_t pad[4];            /* Top, bottom, left and right, within the result. */
  const char* interpolation; /* "nearest", "bilinear", "area", "antialias" or "bicubic". */
  int64_t resize_to[2];      /* The height and width to fit, before the result is cut out. */
  const char* anchor;        /* "centre" by default, "centre_floor" or "corner". */
  double crop[4];            /* Left, top, right and bottom, in the image. */
  int rotate;                /* Clockwise, by a multiple of 90 degrees. */
  bool flip;                 /* Left for right, after rotating. */
  bool swap_channels;        /* The image's red and blue, or its U and V. */
  const char* color;         /* "bt601" by default, "bt709", "bt601_full" or "bt709_full". */
  /* In place of `color`: RGB is matrix . (pixel - input_bias) + output_bias. */
  double matrix[9];
  double input_bias[3];
  double output_bias[3];
  /* FOVEAL_FLOAT32 by default. The result is divided by `scale` and added to `zero_point`, and
   * integers round and saturate. */
  foveal_dtype dtype;
  double scale;
  int32_t zero_point;
  const char* input; /* The model's input that takes the images, if that is in doubt. */
  /* Settings for the fields that are left zero, as an object with the names that Python has, or as
   * the text of a Hugging Face preprocessor_config.json. */
  const char* json;
  int threads;        /* Of preprocessing that runs alone; `foveal_threads()` by default. */
  const char* device; /* Likewise; "cpu" by default. */
};

/* A model that turns a uint8 image of any size into a batch of one. */
FOVEAL_API foveal_status foveal_preprocess_create(const foveal_preprocess_options* options,
                                                  foveal_model** model);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_FOVEAL_H_ */
