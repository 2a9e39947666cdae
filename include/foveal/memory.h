/* Tensors over memory that something else owns. foveal.h has the conventions, and
 * `foveal_tensor_wrap` for memory that is merely borrowed. */
#ifndef FOVEAL_MEMORY_H_
#define FOVEAL_MEMORY_H_

#include "foveal/foveal.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As in <dlpack/dlpack.h>, which only code that looks inside one needs. */
struct DLManagedTensor;

/* `release(context)` is called once, on any thread, when no value, queued work or export uses
 * `data` any more. If this call fails, it is not called at all. */
FOVEAL_API foveal_status foveal_tensor_adopt(foveal_dtype dtype, const int64_t* shape, size_t rank,
                                             void* data, void (*release)(void* context),
                                             void* context, foveal_value** tensor);

/* Maps a file, or shared memory from `memfd_create` or `shm_open`, from any byte `offset` on.
 * Writes reach it only if `writable`. The descriptor may be closed at once, but the file must not
 * shrink while the tensor lives. */
FOVEAL_API foveal_status foveal_tensor_map(foveal_dtype dtype, const int64_t* shape, size_t rank,
                                           int descriptor, int64_t offset, bool writable,
                                           foveal_value** tensor);

/* Takes over `managed` unless it fails. A dense row-major tensor is shared; any other is copied.
 * One on a CUDA device stays there, and is taken once the work on the legacy default stream is
 * done. It is shared only if it is also aligned to 256 bytes. */
FOVEAL_API foveal_status foveal_tensor_from_dlpack(struct DLManagedTensor* managed,
                                                   foveal_value** tensor);
/* Shares the tensor's memory until the result's deleter is called. One on a CUDA device is ready
 * for any stream, and the deleter waits for the legacy default stream. */
FOVEAL_API foveal_status foveal_tensor_to_dlpack(const foveal_value* tensor,
                                                 struct DLManagedTensor** managed);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_MEMORY_H_ */
