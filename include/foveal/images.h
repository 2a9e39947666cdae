/* Frames, stored preprocessing and image writing. foveal.h has the basics, and
 * docs/preprocessing.md explains both. `model` is one from `foveal_preprocess_create`, or one that
 * was loaded with `preprocess`, except where a comment says otherwise. */
#ifndef FOVEAL_IMAGES_H_
#define FOVEAL_IMAGES_H_

#include "foveal/foveal.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct foveal_plane {
  const void* data; /* Null for a plane that follows the one before it. */
  /* From row to row, in bytes. With 0, rows have no padding, except that a plane that follows
   * another is padded like the first. */
  int64_t stride;
  size_t size; /* The bytes from `data` on, if the frame is to be checked against them. */
} foveal_plane;

/* One image of a batch. Many may share their pixels. */
typedef struct foveal_frame {
  int64_t height;
  int64_t width;
  foveal_plane planes[3];
  /* Null, or settings that replace the model's for this image. The format, size, interpolation,
   * layout and type cannot change. */
  const foveal_preprocess_options* options;
} foveal_frame;

/* A batch of frames, as a value for the model's image input. Their pixels must outlive it. A new
 * plan is made only for new sizes, strides or numbers of frames. */
FOVEAL_API foveal_status foveal_frames_wrap(const foveal_model* model, const foveal_frame* frames,
                                            size_t count, foveal_value** batch);
/* Sets the height and width of a frame to those of the image that an array of this shape holds. */
FOVEAL_API foveal_status foveal_frame_set_size(const foveal_model* model, const int64_t* shape,
                                               size_t rank, foveal_frame* frame);

/* These move places in the preprocessed image, in pixels from its top left corner, to where they
 * are in the frame, whose planes may be null. A point is x and y. A box is left, top, right and
 * bottom, and is cut to the frame. */
FOVEAL_API foveal_status foveal_map_points(const foveal_model* model, const foveal_frame* frame,
                                           float* points, size_t count);
FOVEAL_API foveal_status foveal_map_boxes(const foveal_model* model, const foveal_frame* frame,
                                          float* boxes, size_t count);

/* Preprocessing alone, which gives what an input of any model takes. The options that are not set
 * follow that input, as they do with `foveal_load_options.preprocess`. */
FOVEAL_API foveal_status foveal_preprocess_create_for(const foveal_model* model,
                                                      const foveal_preprocess_options* options,
                                                      foveal_model** preprocess);

/* The settings as JSON for `foveal_preprocess_options.json`; null for a model without any. */
FOVEAL_API const char* foveal_model_preprocess(const foveal_model* model);
/* The same from a JSON file, a Hugging Face preprocessor_config.json or its folder, or the metadata
 * of an ONNX file. Release the text with `foveal_report_release`. */
FOVEAL_API foveal_status foveal_preprocess_read(const char* path, char** json);
/* Copies an ONNX file to `target`, which may be the same, with the settings in its metadata. */
FOVEAL_API foveal_status foveal_preprocess_save(const foveal_model* model, const char* source,
                                                const char* target);

/* Writes uint8 grey, RGB or RGBA as the JPEG, PNG or WebP that the path's extension names.
 * `quality` is from 1 to 100, or 0 for 90. PNG is lossless, and so is WebP at 100. */
FOVEAL_API foveal_status foveal_write_image(const char* path, const foveal_value* image,
                                            int quality);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_IMAGES_H_ */
