/* A model as files in memory, with which another process or machine can load it. */
#ifndef FOVEAL_FILES_H_
#define FOVEAL_FILES_H_

#include "foveal/foveal.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The first of a model's files is the ONNX or TFLite file, whose name is empty. The others are its
 * external data, named as the model names them; those that are one file share their bytes. */
typedef struct foveal_file {
  const char* name;
  const void* bytes;
  size_t size;
} foveal_file;

typedef struct foveal_files foveal_files;

/* What the model was read from, without copying it, even if the files are gone. A model from the
 * builder is written as ONNX. Load options and preprocessing are no part of the files. */
FOVEAL_API foveal_status foveal_model_files(const foveal_model* model, foveal_files** files);
FOVEAL_API size_t foveal_files_count(const foveal_files* files);
FOVEAL_API const foveal_file* foveal_files_data(const foveal_files* files);
FOVEAL_API void foveal_files_release(foveal_files* files);

/* What an ONNX file says of itself, as a report with "producer_name", "domain", "description",
 * "graph_name", "graph_description" and "version". What is not stated is empty, or null. */
FOVEAL_API foveal_status foveal_model_header(const foveal_model* model, char** report);

/* Copies the bytes, and reads nothing from disk. */
FOVEAL_API foveal_status foveal_model_load_files(const foveal_file* files, size_t count,
                                                 const foveal_load_options* options,
                                                 foveal_model** model);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_FILES_H_ */
