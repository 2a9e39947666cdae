/* A model's graph and plan, as data or as a page. docs/outline.md describes both, and foveal.h has
 * the conventions. */
#ifndef FOVEAL_OUTLINE_H_
#define FOVEAL_OUTLINE_H_

#include "foveal/foveal.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A report of the nodes, subgraphs and tensors, with hints as for `foveal_model_inspect`. If every
 * input that is not optional has a value, the model is run, and the report also has the steps, the
 * nodes that each one covers, their median times over `runs` runs, and the workspace's layout. */
FOVEAL_API foveal_status foveal_model_outline(const foveal_model* model,
                                              const foveal_input_hint* hints, size_t hint_count,
                                              int runs, char** report);
/* The same as one HTML page, which needs no other file and no network. It is released as a report
 * is. */
FOVEAL_API foveal_status foveal_model_outline_html(const foveal_model* model,
                                                   const foveal_input_hint* hints,
                                                   size_t hint_count, int runs, char** page);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_OUTLINE_H_ */
