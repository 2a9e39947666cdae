#pragma once

#include <string_view>

#include "common/failure.h"
#include "foveal/backend.h"

namespace foveal::plugin {

/// The C interface over a driver's four classes, whose functions throw.
template <class Device, class Stream, class Executable, class Binding>
constexpr foveal_backend backend_table() {
  foveal_backend table{.abi = FOVEAL_BACKEND_ABI};
  table.last_error = [] { return last_failure().c_str(); };

  table.count_devices = [](size_t* count) { return guarded([&] { *count = Device::count(); }); };
  table.describe = [](size_t index, foveal_device_traits* traits) {
    return guarded([&] { *traits = Device::describe(index); });
  };
  table.open = [](size_t index, void** device) {
    return guarded([&] { *device = new Device(index); });
  };
  table.allocate = [](void* device, int64_t bytes, void** buffer) {
    return guarded([&] { *buffer = static_cast<Device*>(device)->allocate(bytes); });
  };
  table.release = [](void* device, void* buffer) { static_cast<Device*>(device)->release(buffer); };

  table.create_stream = [](void* device, void** stream) {
    return guarded([&] { *stream = new Stream(*static_cast<Device*>(device)); });
  };
  table.destroy_stream = [](void* stream) { delete static_cast<Stream*>(stream); };
  table.upload = [](void* stream, const void* host, void* buffer, int64_t offset, int64_t bytes) {
    return guarded([&] { static_cast<Stream*>(stream)->upload(host, buffer, offset, bytes); });
  };
  table.download = [](void* stream, void* buffer, int64_t offset, void* host, int64_t bytes) {
    return guarded([&] { static_cast<Stream*>(stream)->download(buffer, offset, host, bytes); });
  };
  table.copy = [](void* stream, void* from, int64_t from_offset, void* to, int64_t to_offset,
                  int64_t bytes) {
    return guarded(
        [&] { static_cast<Stream*>(stream)->copy(from, from_offset, to, to_offset, bytes); });
  };
  table.wait_for = [](void* stream, void* other) {
    return guarded([&] { static_cast<Stream*>(stream)->wait_for(static_cast<Stream*>(other)); });
  };
  table.finish = [](void* stream) {
    return guarded([&] { static_cast<Stream*>(stream)->finish(); });
  };

  table.supports = [](void* device, const foveal_step* operation) {
    bool supported = false;  // Also if asking fails.
    guarded([&] { supported = static_cast<Device*>(device)->supports(*operation); });
    return supported;
  };
  table.compile = [](void* device, const foveal_program* program, void** executable) {
    return guarded([&] { *executable = new Executable(*static_cast<Device*>(device), *program); });
  };
  table.save = [](void* executable, const void** data, size_t* bytes) {
    return guarded([&] {
      const std::string_view saved = static_cast<Executable*>(executable)->save();
      *data = saved.data();
      *bytes = saved.size();
    });
  };
  table.destroy_executable = [](void* executable) { delete static_cast<Executable*>(executable); };

  table.bind = [](void* executable, void* stream, void* const* buffers, void** binding) {
    return guarded([&] {
      *binding = new Binding(*static_cast<Executable*>(executable), *static_cast<Stream*>(stream),
                             buffers);
    });
  };
  table.run = [](void* binding, int64_t* nanoseconds) {
    return guarded([&] {
      auto& bound = *static_cast<Binding*>(binding);
      nanoseconds ? bound.time(nanoseconds) : bound.run();
    });
  };
  table.destroy_binding = [](void* binding) { delete static_cast<Binding*>(binding); };
  return table;
}

}  // namespace foveal::plugin
