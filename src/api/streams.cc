#include "api/handles.h"
#include "api/queuing.h"

using namespace foveal;
using namespace foveal::api;

struct foveal_stream {
  std::shared_ptr<WorkQueue> queue;
};

struct foveal_event {
  std::shared_ptr<Job> job;
};

namespace {

const Job& ended(const foveal_event* event) {
  const Job& job = *not_null(event, "event")->job;
  job.wait_until(StopSignal::never);
  return job;
}

}  // namespace

void api::submit(JobSpec spec, const foveal_async_options* options, foveal_event** event) {
  const foveal_async_options given = read_options(options);
  if (given.timeout_seconds != 0) spec.deadline = seconds_from_now(given.timeout_seconds);
  if (given.on_completion != nullptr) {
    spec.on_completion = [given](const std::shared_ptr<Job>& job) {
      foveal_event lent{job};
      given.on_completion(given.token, guarded([&] { job->results(); }), &lent);
    };
  }
  // Made first, since nothing may fail once the work is queued.
  auto handle = std::make_unique<foveal_event>();
  handle->job = (given.stream ? given.stream->queue : WorkQueue::shared())->submit(std::move(spec));
  if (event != nullptr) *event = handle.release();
}

foveal_status foveal_stream_create(foveal_stream** stream) {
  return give(stream, [] { return new foveal_stream{WorkQueue::make_stream()}; });
}

void foveal_stream_release(foveal_stream* stream) {
  if (stream != nullptr) stream->queue->close();
  delete stream;
}

foveal_status foveal_stream_synchronize(foveal_stream* stream) {
  return guarded([&] {
    const Interruptible interruptible;
    not_null(stream, "stream")->queue->synchronize();
  });
}

foveal_status foveal_stream_wait(foveal_stream* stream, const foveal_event* event) {
  return guarded(
      [&] { not_null(stream, "stream")->queue->wait_for(not_null(event, "event")->job); });
}

foveal_status foveal_event_record(const foveal_async_options* options, foveal_event** event) {
  return queue(options, event, [&] {
    not_null(read_options(options).stream, "stream");
    return JobSpec{[](StopSignal&) { return std::vector<Datum>(); }};
  });
}

void foveal_event_release(foveal_event* event) { delete event; }

foveal_status foveal_event_poll(const foveal_event* event, double seconds, bool* is_done) {
  return guarded([&] {
    *not_null(is_done, "is_done") =
        not_null(event, "event")->job->wait_until(seconds_from_now(seconds));
  });
}

foveal_status foveal_event_wait(const foveal_event* event) {
  return guarded([&] { ended(event).results(); });
}

bool foveal_event_cancel(foveal_event* event) {
  bool is_cancelled = false;
  guarded([&] { is_cancelled = not_null(event, "event")->job->cancel(); });
  return is_cancelled;
}

foveal_status foveal_event_output_count(const foveal_event* event, size_t* count) {
  return guarded([&] { *not_null(count, "count") = ended(event).results().size(); });
}

foveal_status foveal_event_output(const foveal_event* event, size_t index, foveal_value** output) {
  return give(output, [&] {
    const std::vector<Datum>& results = ended(event).results();
    require(index < results.size(), "there is no output {} among {}", index, results.size());
    return new foveal_value{results[index]};
  });
}

foveal_status foveal_event_elapsed(const foveal_event* from, const foveal_event* to,
                                   double* seconds) {
  return guarded([&] {
    const std::chrono::duration<double> span = ended(to).end_time() - ended(from).end_time();
    *not_null(seconds, "seconds") = span.count();
  });
}

void foveal_shut_down() { guarded(shut_down_queues); }
