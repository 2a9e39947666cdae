/* Prints the class that an ImageNet classifier gives to a photo. */
#include <foveal/foveal.h>
#include <stdio.h>
#include <stdlib.h>

static void check(foveal_status status) {
  if (status == FOVEAL_OK) return;
  fprintf(stderr, "%s\n", foveal_last_error());
  exit(1);
}

/* Runs a model of one input and one output. */
static foveal_value* apply(const foveal_model* model, const foveal_value* input) {
  foveal_value* output = NULL;
  check(foveal_model_run(model, &input, 1, &output, 1, NULL));
  return output;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s MODEL PHOTO\n", argv[0]);
    return 2;
  }
  const foveal_preprocess_options options = {
      .struct_size = sizeof options,
      .height = 224,
      .width = 224,
      .fit = "crop",
      .mean = (const double[]){123.675, 116.28, 103.53},
      .mean_count = 3,
      .std = (const double[]){58.395, 57.12, 57.375},
      .std_count = 3,
  };
  foveal_model* preprocess = NULL;
  foveal_model* model = NULL;
  foveal_value* photo = NULL;
  foveal_value* scores = NULL;
  check(foveal_preprocess_create(&options, &preprocess));
  check(foveal_model_load(argv[1], NULL, &model));
  check(foveal_read_image(argv[2], NULL, &photo));

  foveal_value* batch = apply(preprocess, photo);
  foveal_value* output = apply(model, batch);
  check(foveal_tensor_convert(output, FOVEAL_FLOAT32, &scores));
  const float* score = foveal_tensor_data(scores);
  size_t best = 0;
  for (size_t i = 1; i < foveal_tensor_size(scores); ++i) {
    if (score[i] > score[best]) best = i;
  }
  printf("class %zu\n", best);

  foveal_value_release(scores);
  foveal_value_release(output);
  foveal_value_release(batch);
  foveal_value_release(photo);
  foveal_model_release(model);
  foveal_model_release(preprocess);
  return 0;
}
