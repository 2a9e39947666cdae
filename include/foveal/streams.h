/* Work that runs later: on a stream, in order, or in a queue that the process shares.
 * docs/streams.md describes it, and foveal.h has the conventions.
 *
 * Queued work holds its model, plan, values and stream, so their handles may be released at once.
 * Memory that a value or array only borrows must last, and inputs stay unchanged, until the work's
 * callback starts or its event is done. */
#ifndef FOVEAL_STREAMS_H_
#define FOVEAL_STREAMS_H_

#include "foveal/calls.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It does one piece of work at a time, and all end in the order in which they came. */
typedef struct foveal_stream foveal_stream;
/* The end of a piece of queued work, with its status and outputs. */
typedef struct foveal_event foveal_event;

/* Called once for work that was queued, however it ends, on a thread of the library. The event is
 * lent for the call, and `foveal_last_error` has the message of a failure. It may queue more work,
 * but cannot wait for any. */
typedef void (*foveal_completion)(void* token, foveal_status status, foveal_event* event);

typedef struct foveal_async_options {
  size_t struct_size;
  /* By default the shared queue, where models with a higher priority go first. */
  foveal_stream* stream;
  double timeout_seconds; /* From now, so the wait in the queue counts. None by default. */
  foveal_completion on_completion;
  void* token;
} foveal_async_options;

/* Streams */

FOVEAL_API foveal_status foveal_stream_create(foveal_stream** stream);
/* It does not wait. Work that is queued still runs. */
FOVEAL_API void foveal_stream_release(foveal_stream* stream);
/* Waits for the work so far. It fails with the first failure or timeout since it was last called.
 * Neither keeps later work from running. */
FOVEAL_API foveal_status foveal_stream_synchronize(foveal_stream* stream);
/* Later work on the stream starts after `event`, whatever its status. */
FOVEAL_API foveal_status foveal_stream_wait(foveal_stream* stream, const foveal_event* event);

/* Queuing. `event` may be null. If one of these fails, the callback is never called. Work that is
 * cancelled or times out has no outputs, and has written nothing to the caller's memory but a
 * workspace. */

/* As `foveal_model_run`. `outputs` may be null, or have tensors that receive copies at the end. */
FOVEAL_API foveal_status foveal_model_run_async(
    const foveal_model* model, const foveal_value* const* inputs, size_t input_count,
    const foveal_value* const* outputs, size_t output_count, const foveal_run_options* run_options,
    const foveal_async_options* options, foveal_event** event);
/* As `foveal_plan_execute`. It writes in place, so it cannot be stopped once it has started. Its
 * event has outputs unless `execution` has. */
FOVEAL_API foveal_status foveal_plan_execute_async(const foveal_plan* plan,
                                                   const foveal_execution* execution,
                                                   const foveal_async_options* options,
                                                   foveal_event** event);
/* Work that does nothing, to mark a place in `options->stream`. */
FOVEAL_API foveal_status foveal_event_record(const foveal_async_options* options,
                                             foveal_event** event);

/* Events. One is done when its callback has returned. */

/* The work goes on. */
FOVEAL_API void foveal_event_release(foveal_event* event);
/* Sets `is_done` as soon as the event is, or after `seconds`, which may be 0. */
FOVEAL_API foveal_status foveal_event_poll(const foveal_event* event, double seconds,
                                           bool* is_done);
/* Gives the work's own status. The functions below that read its results wait likewise. */
FOVEAL_API foveal_status foveal_event_wait(const foveal_event* event);
/* True if the work ends as FOVEAL_CANCELLED, and false if it is too late. It does not wait. */
FOVEAL_API bool foveal_event_cancel(foveal_event* event);
FOVEAL_API foveal_status foveal_event_output_count(const foveal_event* event, size_t* count);
FOVEAL_API foveal_status foveal_event_output(const foveal_event* event, size_t index,
                                             foveal_value** output);
FOVEAL_API foveal_status foveal_event_elapsed(const foveal_event* from, const foveal_event* to,
                                              double* seconds);

/* Cancels all queued work, waits for its callbacks, and refuses new work from then on. `exit` does
 * this too. Call it earlier if callbacks or kernels need something that is about to go. */
FOVEAL_API void foveal_shut_down(void);

#ifdef __cplusplus
}
#endif

#endif /* FOVEAL_STREAMS_H_ */
