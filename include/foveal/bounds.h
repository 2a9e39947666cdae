/* Bounds on the work that input can cause. docs/limits.md describes them, and foveal.h has the
 * conventions. */
#ifndef FOVEAL_BOUNDS_H_
#define FOVEAL_BOUNDS_H_

#include "foveal/foveal.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The names are "tensor_bytes", "rank", "nodes", "nesting" and "steps". A limit holds in the whole
 * process, for what is loaded or planned from then on. */
FOVEAL_API foveal_status foveal_limit(const char* name, int64_t* value);
FOVEAL_API foveal_status foveal_set_limit(const char* name, int64_t value);

/* From now on, this thread's runs, operator calls and waits for a stream ask `should_stop`, on this
 * thread, every 50 ms or after a step that takes longer. If it gives true they end with
 * FOVEAL_CANCELLED, and outputs that were being written in place are undefined. Null ends the
 * asking. */
FOVEAL_API void foveal_set_interrupter(bool (*should_stop)(void* context), void* context);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_BOUNDS_H_ */
