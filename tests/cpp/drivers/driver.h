#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "foveal/backend.h"

/// The first device of a plug-in, a stream on it, and whatever a test makes there.
class Driver {
 public:
  explicit Driver(const std::string& name) {
    static std::map<std::string, void*> devices;  // Each is opened once.
    void* library = dlopen((PLUGIN_FOLDER "/libfoveal_backend_" + name + ".so").c_str(), RTLD_NOW);
    if (!library) {
      absence = dlerror();
      return;
    }
    backend = *static_cast<const foveal_backend*>(dlsym(library, "foveal_backend_entry"));
    size_t count = 0;
    if (!devices[name] && backend.count_devices(&count) != FOVEAL_OK) {
      absence = backend.last_error();
      return;
    }
    if (!devices[name]) check(backend.open(0, &devices[name]));
    device = devices[name];
    check(backend.describe(0, &traits));
    stream = new_stream();
  }
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver() {
    if (stream) backend.finish(stream);
    for (; !made_.empty(); made_.pop_back()) made_.back().first(made_.back().second);
    for (void* buffer : buffers_) backend.release(device, buffer);
  }

  void check(foveal_status status) const {
    if (status != FOVEAL_OK) throw std::runtime_error(backend.last_error());
  }

  void* new_stream() {
    void* made = nullptr;
    check(backend.create_stream(device, &made));
    return made_.emplace_back(backend.destroy_stream, made).second;
  }

  void* allocate(size_t floats) {
    void* buffer = nullptr;
    check(backend.allocate(device, 4 * floats, &buffer));
    return buffers_.emplace_back(buffer);
  }

  void* upload(const std::vector<float>& values) {
    void* buffer = allocate(values.size());
    check(backend.upload(stream, values.data(), buffer, 0, 4 * values.size()));
    check(backend.finish(stream));
    return buffer;
  }

  std::vector<float> download(void* buffer, size_t floats) const {
    std::vector<float> values(floats);
    check(backend.download(stream, buffer, 0, values.data(), 4 * floats));
    check(backend.finish(stream));
    return values;
  }

  void* compile(const foveal_program& program) {
    void* made = nullptr;
    check(backend.compile(device, &program, &made));
    return made_.emplace_back(backend.destroy_executable, made).second;
  }

  void* bind(void* executable, const std::vector<void*>& buffers) {
    void* made = nullptr;
    check(backend.bind(executable, stream, buffers.data(), &made));
    return made_.emplace_back(backend.destroy_binding, made).second;
  }

  std::string absence;  ///< Why there is no device.
  foveal_backend backend{};
  foveal_device_traits traits{};
  void* device = nullptr;
  void* stream = nullptr;

 private:
  std::vector<std::pair<void (*)(void*), void*>> made_;
  std::vector<void*> buffers_;
};

/// How often the mock has seen something. It is loaded by now, if the tests run as CTest has them.
inline int mock_count(const char* event) {
  void* count = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "mock_cuda_count");
  if (!count) throw std::runtime_error("libcuda.so.1 is not the mock");
  return reinterpret_cast<int (*)(const char*)>(count)(event);
}

/// Makes something go wrong in the mock, for a while.
struct MockFault {
  explicit MockFault(const char* name) { setenv("MOCK_CUDA_FAULT", name, 1); }
  ~MockFault() { unsetenv("MOCK_CUDA_FAULT"); }
};
