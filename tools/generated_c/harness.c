/* Runs each model from NAME.in to NAME.out, with every array in a block of exactly its size. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef __arm__
int measured_run(const struct model* model, void* arena, void** arrays, struct cost* cost) {
  (void)cost;
  return model->run(arena, arrays);
}
#endif

/* Full of bytes that are NaN as floats, so that a read of stale memory shows. */
static void* stale_block(size_t bytes) {
  void* block = malloc(bytes > 0 ? bytes : 1);
  if (block == NULL) exit(EXIT_FAILURE);
  return memset(block, 0xff, bytes);
}

static void transfer(const struct model* model, void** arrays, int is_input) {
  char path[128];
  snprintf(path, sizeof path, "%s.%s", model->name, is_input ? "in" : "out");
  FILE* file = fopen(path, is_input ? "rb" : "wb");
  if (file == NULL) exit(EXIT_FAILURE);
  for (int i = is_input ? 0 : model->inputs; i < (is_input ? model->inputs : model->arrays); ++i) {
    const size_t bytes = model->bytes[i];
    const size_t done =
        is_input ? fread(arrays[i], 1, bytes, file) : fwrite(arrays[i], 1, bytes, file);
    if (done != bytes) exit(EXIT_FAILURE);
  }
  fclose(file);
}

int main(void) {
  for (const struct model* const* entry = models; *entry != NULL; ++entry) {
    const struct model* model = *entry;
    void** arrays = stale_block(sizeof *arrays * (size_t)model->arrays);
    for (int i = 0; i < model->arrays; ++i) arrays[i] = stale_block(model->bytes[i]);
    void* arena = stale_block(model->arena_bytes);
    struct cost cost = {0, 0};
    transfer(model, arrays, 1);
    const int status = measured_run(model, arena, arrays, &cost);
    transfer(model, arrays, 0);
    printf("%d %lu %lu\n", status, cost.instructions, cost.stack_bytes);
    free(arena);
    for (int i = 0; i < model->arrays; ++i) free(arrays[i]);
    free((void*)arrays);
  }
  return 0;
}
