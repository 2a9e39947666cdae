/* Tensors on accelerators, and what can be learnt of devices. docs/devices.md explains them, and
 * foveal.h has the conventions and the list of devices. */
#ifndef FOVEAL_DEVICES_H_
#define FOVEAL_DEVICES_H_

#include "foveal/foveal.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The tensor on a device such as "cuda:0", or back on the "cpu". If it lies there already, the
 * memory is shared. Any function takes such a value; `foveal_tensor_data` gives null for it. */
FOVEAL_API foveal_status foveal_tensor_to_device(const foveal_value* tensor, const char* device,
                                                 foveal_value** moved);
/* Where it lies. The text lasts as long as the process; null for a value that is no tensor. */
FOVEAL_API const char* foveal_tensor_device(const foveal_value* tensor);

/* The back ends that have no device here. The description says why. */
FOVEAL_API size_t foveal_absent_backend_count(void);
FOVEAL_API const foveal_device* foveal_absent_backend_at(size_t index);

/* Runs a list of cases on a device and on the plain evaluator. Cases that fail are in the report,
 * and do not fail the call. `progress` may be null. */
FOVEAL_API foveal_status foveal_device_check(const char* device,
                                             void (*progress)(void* context, size_t done,
                                                              size_t total),
                                             void* context, char** report);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_DEVICES_H_ */
