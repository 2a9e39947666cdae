// A stand-in for NVIDIA's libraries, for machines without a GPU. It refuses what their
// documentation forbids, and does queued work as late as it may, so that a missing wait gives a
// wrong result.
//
// MOCK_CUDA_CAPABILITY is the compute capability. MOCK_CUDA_FAULT names one thing that goes wrong.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>

/// Ends the process, since the driver ignores the status of some calls.
#define MOCK_REQUIRE(condition) \
  ((condition)                  \
       ? void()                 \
       : (std::fprintf(stderr, "mock CUDA: %s needs %s\n", __func__, #condition), std::abort()))

namespace mock_cuda {

inline bool has_fault(const std::string& name) {
  const char* fault = std::getenv("MOCK_CUDA_FAULT");
  return fault && fault == name;
}

bool has_context();
/// Whether the bytes lie in one allocation of the device.
bool is_on_device(const void* start, size_t bytes);
/// Adds to what `mock_cuda_count` reports.
void count(const std::string& event);
/// Queues work, or records it if the stream is being captured.
void enqueue(CUstream stream, std::function<void()> work);

}  // namespace mock_cuda
