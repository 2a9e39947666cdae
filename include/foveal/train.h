/* Training and fine-tuning, straight from an inference model. A trainer is for one thread at a
 * time. docs/training.md has the details. For gradients alone, see the operator "vjp". */
#ifndef FOVEAL_TRAIN_H_
#define FOVEAL_TRAIN_H_

#include "foveal/foveal.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct foveal_trainer foveal_trainer;

typedef struct foveal_train_options {
  size_t struct_size;
  /* "cross_entropy" by default, "sigmoid_cross_entropy", "binary_cross_entropy", "mse",
   * "smooth_l1", or "output" for the mean of the model's own output. */
  const char* loss;
  double label_smoothing;
  const char* output; /* The tensor that the loss is taken of; by default the first output. */

  const char* optimizer; /* "sgd" by default, "adam" or "adamw", each as in PyTorch. */
  double learning_rate;  /* 0.001 by default. */
  double momentum;
  double dampening;
  bool nesterov;
  const double* betas; /* Adam's two: 0.9 and 0.999 by default. */
  double epsilon;      /* 1e-8 by default. */
  double weight_decay;
  double clip_norm;   /* The most that the norm of all gradients together may be. */
  int64_t accumulate; /* How many steps make one update, with the mean of their gradients. */

  /* Patterns for names of weights, with the shell's wildcards. Each must match one. */
  const char* const* freeze;
  size_t freeze_count;
  const char* const* train; /* If there are any, all other weights are frozen. */
  size_t train_count;
  int64_t classes; /* Replaces the last layer by a new one with that many outputs. */

  bool freeze_statistics; /* Batch normalisation keeps and uses its running statistics. */
  bool no_dropout;
  uint64_t seed; /* Of dropout and of a new head. */

  double loss_scale; /* Multiplies the loss while it is differentiated. 1 by default. */
  /* Halves the scale when an update is skipped, and doubles it after 2000 that were not. It starts
   * at 65536 by default. */
  bool dynamic_loss_scale;
  int threads;
  const char* precision; /* As for a model. The weights that are updated are always float32. */
  /* Where the steps run, and the weights and the optimizer's state stay. By default the model's
   * accelerator, if it has one. */
  const char* device;
} foveal_train_options;

typedef struct foveal_step_report {
  double loss;          /* The mean over the batch, before the update. */
  double accuracy;      /* NaN unless the labels are class numbers. */
  double gradient_norm; /* Before clipping. */
  bool updated;         /* False while it accumulates, too. */
  bool skipped;         /* The loss or a gradient was not finite, and no weight has changed. */
} foveal_step_report;

typedef struct foveal_train_progress {
  int64_t steps;
  int64_t updates;
  int64_t skipped_updates;
  bool overflowed; /* A step has been skipped since `foveal_trainer_clear_overflow`. */
  double learning_rate;
  double loss_scale;
  int64_t workspace_bytes;
} foveal_train_progress;

/* The trainer has its own weights, and the model stays as it is. If nodes between the weights and
 * the output have no gradient, this or else the first step fails, and lists them all. */
FOVEAL_API foveal_status foveal_trainer_create(const foveal_model* model,
                                               const foveal_train_options* options,
                                               foveal_trainer** trainer);
FOVEAL_API void foveal_trainer_release(foveal_trainer* trainer);

/* `inputs` come in the model's order, and may hold another number of samples than it declares.
 * `labels` is null for the loss "output". */
FOVEAL_API foveal_status foveal_trainer_step(foveal_trainer* trainer,
                                             const foveal_value* const* inputs, size_t input_count,
                                             const foveal_value* labels,
                                             foveal_step_report* report);
/* The loss and the accuracy in inference mode. Nothing changes. */
FOVEAL_API foveal_status foveal_trainer_evaluate(foveal_trainer* trainer,
                                                 const foveal_value* const* inputs,
                                                 size_t input_count, const foveal_value* labels,
                                                 foveal_step_report* report);
/* The model's outputs in inference mode, as new values. */
FOVEAL_API foveal_status foveal_trainer_predict(foveal_trainer* trainer,
                                                const foveal_value* const* inputs,
                                                size_t input_count, foveal_value** outputs,
                                                size_t output_count);
/* Makes one step, and reports the time of each of its kernels as `foveal_model_profile` does. */
FOVEAL_API foveal_status foveal_trainer_profile(foveal_trainer* trainer,
                                                const foveal_value* const* inputs,
                                                size_t input_count, const foveal_value* labels,
                                                char** report);

FOVEAL_API foveal_train_progress foveal_trainer_progress(const foveal_trainer* trainer);
FOVEAL_API foveal_status foveal_trainer_set_learning_rate(foveal_trainer* trainer, double rate);
FOVEAL_API void foveal_trainer_clear_overflow(foveal_trainer* trainer);

/* The weights that are trained. Each comes as a copy, in the model's type and shape. */
FOVEAL_API size_t foveal_trainer_weight_count(const foveal_trainer* trainer);
FOVEAL_API const char* foveal_trainer_weight_name(const foveal_trainer* trainer, size_t index);
FOVEAL_API foveal_status foveal_trainer_weight(const foveal_trainer* trainer, size_t index,
                                               foveal_value** weight);

/* The inference model with the weights as they are now, as ONNX. */
FOVEAL_API foveal_status foveal_trainer_save(const foveal_trainer* trainer, const char* path);
/* The weights, the optimizer's state and the progress, put in place at once or not at all. `note`
 * is any text of the caller's, or null. */
FOVEAL_API foveal_status foveal_trainer_checkpoint(const foveal_trainer* trainer, const char* path,
                                                   const char* note);
/* With the same model, options, thread count and CPU, the steps from here on give the very bits
 * that they did after the checkpoint. `note`, unless null, is for `foveal_report_release`. */
FOVEAL_API foveal_status foveal_trainer_restore(foveal_trainer* trainer, const char* path,
                                                char** note);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_TRAIN_H_ */
