// Devices, contexts, memory, streams and graphs. Tests call it from one thread at a time.
#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "mock.h"

struct CUctx_st {};

struct CUgraph_st {
  std::vector<std::function<void()>> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  void run_until(uint64_t mark) {
    while (done < mark) {
      const auto work = std::move(pending.front());
      pending.pop_front();
      ++done;
      work();
    }
  }
  uint64_t queued() const { return done + pending.size(); }
  void finish() { run_until(queued()); }

  std::deque<std::function<void()>> pending;
  uint64_t done = 0;
  std::optional<CUgraph_st> capture;
};

struct CUevent_st {
  void await() const {
    if (stream) stream->run_until(mark);
  }

  bool is_timed = false;
  CUstream stream = nullptr;
  uint64_t mark = 0;
};

namespace mock_cuda {
namespace {

constexpr size_t memory_bytes = 256 << 20;

struct Allocations {
  bool holds(const void* start, size_t bytes) const {
    const auto* first = static_cast<const char*>(start);
    const auto after = sizes.upper_bound(first);
    if (after == sizes.begin()) return false;
    const auto [base, size] = *std::prev(after);
    return first + bytes <= base + size;
  }
  void* add(size_t bytes) {
    MOCK_REQUIRE(has_context() && bytes > 0);
    auto* memory = static_cast<char*>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
    std::memset(memory, 0, bytes);
    total += sizes[memory] = bytes;
    return memory;
  }
  void remove(void* memory) {
    const auto found = sizes.find(static_cast<char*>(memory));
    MOCK_REQUIRE(has_context() && found != sizes.end());
    total -= found->second;
    sizes.erase(found);
    std::free(memory);
  }

  std::map<const char*, size_t> sizes;
  size_t total = 0;
};

struct State {
  CUctx_st primary;
  Allocations device;
  Allocations pinned;
  std::deque<CUstream_st> streams{1};  // The legacy stream is first. Events outlive the others.
  std::map<std::string, int> counts;
};

// It is used while the process exits.
State& state = *new State;  // NOLINT(bugprone-throwing-static-initialization)
thread_local int pushed_contexts = 0;

CUstream resolved(CUstream stream) {
  MOCK_REQUIRE(has_context() && stream != nullptr);
  return stream == CU_STREAM_LEGACY ? &state.streams.front() : stream;
}

void* on_device(CUdeviceptr address, size_t bytes) {
  void* memory = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  MOCK_REQUIRE(is_on_device(memory, bytes));
  return memory;
}

CUresult copy(void* to, const void* from, size_t bytes, CUstream stream) {
  enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return CUDA_SUCCESS;
}

template <class T>
CUresult give(T* place, std::type_identity_t<T> value) {
  *place = value;
  return CUDA_SUCCESS;
}

CUresult destroy(auto* handle) {
  delete handle;
  return CUDA_SUCCESS;
}

}  // namespace

bool has_context() { return pushed_contexts > 0; }
bool is_on_device(const void* start, size_t bytes) { return state.device.holds(start, bytes); }
void count(const std::string& event) { ++state.counts[event]; }

void enqueue(CUstream stream, std::function<void()> work) {
  stream = resolved(stream);
  stream->capture ? stream->capture->nodes.push_back(std::move(work))
                  : stream->pending.push_back(std::move(work));
}

}  // namespace mock_cuda

using namespace mock_cuda;

extern "C" int mock_cuda_count(const char* event) {
  if (event == std::string("pushed contexts")) return pushed_contexts;
  if (event == std::string("allocations"))
    return state.device.sizes.size() + state.pinned.sizes.size();
  return state.counts[event];
}

CUresult cuInit(unsigned) { return has_fault("no device") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) {
  return give(version, has_fault("old driver") ? 11080 : CUDA_VERSION);
}
/// The real NVRTC asks the driver for its cache this way.
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuGetErrorName(CUresult status, const char** name) {
  switch (status) {
    case CUDA_ERROR_NO_DEVICE: return give(name, "CUDA_ERROR_NO_DEVICE");
    case CUDA_ERROR_OUT_OF_MEMORY: return give(name, "CUDA_ERROR_OUT_OF_MEMORY");
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int index) { return give(device, index); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return give(bytes, memory_bytes); }
CUresult cuDeviceGetName(char* name, int room, CUdevice) {
  std::snprintf(name, room, "Mock GPU");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute name, CUdevice) {
  const char* chosen = std::getenv("MOCK_CUDA_CAPABILITY");
  const int capability = chosen ? std::stoi(chosen) : 70;
  switch (name) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, capability / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, capability % 10);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, capability < 80 ? 40 : 132);
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return give(value, 1024);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return give(value, 48 << 10);
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return give(context, &state.primary);
}
CUresult cuCtxPushCurrent(CUcontext context) {
  MOCK_REQUIRE(context == &state.primary);
  ++pushed_contexts;
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  MOCK_REQUIRE(has_context());
  --pushed_contexts;
  return give(context, &state.primary);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  if (bytes > memory_bytes - state.device.total) return CUDA_ERROR_OUT_OF_MEMORY;
  return give(address, reinterpret_cast<CUdeviceptr>(state.device.add(bytes)));
}
CUresult cuMemFree(CUdeviceptr address) {
  for (CUstream_st& stream : state.streams) stream.finish();
  state.device.remove(on_device(address, 1));
  return CUDA_SUCCESS;
}
CUresult cuMemAllocHost(void** memory, size_t bytes) {
  return give(memory, state.pinned.add(bytes));
}
CUresult cuMemFreeHost(void* memory) {
  state.pinned.remove(memory);
  return CUDA_SUCCESS;
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* names, void** values,
                                CUdeviceptr address) {
  MOCK_REQUIRE(count == 1 && *names == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
  const auto* memory = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  return give(static_cast<unsigned*>(*values),
              state.pinned.holds(memory, 1) ? CU_MEMORYTYPE_HOST : 0);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  // CUDA takes pageable memory too, but may then wait for the stream.
  MOCK_REQUIRE(state.pinned.holds(from, bytes));
  return copy(on_device(to, bytes), from, bytes, stream);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  copy(to, on_device(from, bytes), bytes, stream);
  return state.pinned.holds(to, bytes) ? CUDA_SUCCESS : cuStreamSynchronize(stream);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy(on_device(to, bytes), on_device(from, bytes), bytes, stream);
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned word, size_t words, CUstream stream) {
  auto* memory = static_cast<unsigned*>(on_device(to, 4 * words));
  enqueue(stream, [=] { std::fill_n(memory, words, word); });
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  MOCK_REQUIRE(has_context() && flags == CU_STREAM_NON_BLOCKING);
  return give(stream, &state.streams.emplace_back());
}
CUresult cuStreamDestroy(CUstream stream) { return cuStreamSynchronize(stream); }
CUresult cuStreamSynchronize(CUstream stream) {
  MOCK_REQUIRE(!resolved(stream)->capture);
  resolved(stream)->finish();
  return CUDA_SUCCESS;
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  enqueue(stream, [recorded = *event] { recorded.await(); });
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  MOCK_REQUIRE(has_context());
  return give(event, new CUevent_st{.is_timed = (flags & CU_EVENT_DISABLE_TIMING) == 0});
}
CUresult cuEventDestroy(CUevent event) { return destroy(event); }
CUresult cuEventRecord(CUevent event, CUstream stream) {
  event->stream = resolved(stream);
  MOCK_REQUIRE(!event->stream->capture);
  return give(&event->mark, event->stream->queued());
}
CUresult cuEventSynchronize(CUevent event) {
  event->await();
  return CUDA_SUCCESS;
}
#undef cuEventElapsedTime
/// Each piece of work takes a millisecond.
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  MOCK_REQUIRE(start->is_timed && end->is_timed && end->stream->done >= end->mark);
  return give(milliseconds, end->mark - start->mark);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  MOCK_REQUIRE(stream != CU_STREAM_LEGACY && !resolved(stream)->capture);
  stream->capture.emplace();
  return CUDA_SUCCESS;
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  const CUgraph_st captured = std::exchange(resolved(stream)->capture, std::nullopt).value();
  if (has_fault("capture")) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  return give(graph, new CUgraph_st(captured));
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph, unsigned long long) {
  return give(instance, new CUgraphExec_st{*graph});
}
CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  count("graph launches");
  for (const auto& node : instance->nodes) enqueue(stream, node);
  return CUDA_SUCCESS;
}
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphExecDestroy(CUgraphExec instance) { return destroy(instance); }
