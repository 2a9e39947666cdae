#include "backends/devices/plugin.h"

#include <dlfcn.h>
#include <unistd.h>

#include "core/error.h"

namespace foveal::devices {
namespace {

void require_functions(const foveal_backend& backend, const std::string& path) {
  const auto need = [&](auto function, const char* name) {
    if (function == nullptr) fail(ErrorCode::unsupported, "{} has no function '{}'", path, name);
  };
  need(backend.last_error, "last_error");
  need(backend.count_devices, "count_devices");
  need(backend.describe, "describe");
  need(backend.open, "open");
  need(backend.allocate, "allocate");
  need(backend.release, "release");
  need(backend.create_stream, "create_stream");
  need(backend.destroy_stream, "destroy_stream");
  need(backend.upload, "upload");
  need(backend.download, "download");
  need(backend.copy, "copy");
  need(backend.wait_for, "wait_for");
  need(backend.finish, "finish");
  need(backend.supports, "supports");
  need(backend.compile, "compile");
  need(backend.destroy_executable, "destroy_executable");
  need(backend.bind, "bind");
  need(backend.run, "run");
  need(backend.destroy_binding, "destroy_binding");
}

const foveal_backend& entry_of(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorCode::unsupported, "{}", dlerror());
  const auto* backend = static_cast<const foveal_backend*>(dlsym(library, "foveal_backend_entry"));
  if (backend == nullptr) {
    fail(ErrorCode::unsupported, "{} has no symbol 'foveal_backend_entry'", path);
  }
  // Nothing else may be read before this is known.
  if (backend->abi != FOVEAL_BACKEND_ABI) {
    fail(ErrorCode::unsupported, "{} has version {} of the back-end interface; expected {}", path,
         backend->abi, FOVEAL_BACKEND_ABI);
  }
  require_functions(*backend, path);
  return *backend;
}

}  // namespace

Plugin::Plugin(std::string name, const std::string& path)
    : name_(std::move(name)), functions_(&entry_of(path)), process_(getpid()) {
  size_t count = 0;
  check(functions_->count_devices(&count), {});
  for (size_t index = 0; index < count; ++index) {
    foveal_device_traits traits{};
    check(functions_->describe(index, &traits), {});
    if (traits.name == nullptr || traits.kind == nullptr || traits.compiler == nullptr) {
      fail(ErrorCode::unsupported, "{} gives device {} no name, kind or compiler", path, index);
    }
    devices_.push_back(traits);
  }
}

bool Plugin::is_usable() const { return getpid() == process_; }

const foveal_backend& Plugin::functions() const {
  if (!is_usable()) {
    fail(ErrorCode::unsupported,
         "the back end '{}' was loaded before this process was forked, and cannot be used in it; "
         "spawn a new process, or fork first",
         name_);
  }
  return *functions_;
}

void Plugin::check(foveal_status status, std::string_view place) const {
  if (status == FOVEAL_OK) return;
  ErrorCode code = ErrorCode::io;
  if (status == FOVEAL_INVALID_ARGUMENT) code = ErrorCode::invalid_argument;
  if (status == FOVEAL_UNSUPPORTED) code = ErrorCode::unsupported;
  if (status == FOVEAL_OUT_OF_MEMORY) code = ErrorCode::out_of_memory;
  const char* message = functions_->last_error();
  const Error error(code, message != nullptr ? message : "the back end gives no reason");
  throw place.empty() ? error : error.within(place);
}

}  // namespace foveal::devices
