#include "foveal/devices.h"

#include <unistd.h>

#include <deque>

#include "api/boundary.h"
#include "api/handles.h"
#include "api/json.h"
#include "backends/devices/loader.h"
#include "check/check.h"
#include "core/stop_signal.h"

using namespace foveal;
using namespace foveal::api;

namespace {

struct DeviceList {
  DeviceList() {
    const int64_t memory = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
    present = {{"cpu", "tuned kernels on the processor", "cpu", memory},
               {"reference", "the plain evaluator: slow, for checking results", "cpu", memory}};
    for (const std::string& name : devices::plugin_names()) {
      try {
        add(devices::load_plugin(name));
      } catch (const Error& error) {
        absent.push_back({kept(name), kept(error.what()), "", 0});
      }
    }
  }

  void add(const devices::Plugin& plugin) {
    require(!plugin.devices().empty(), "it finds no device");
    for (size_t index = 0; const foveal_device_traits& traits : plugin.devices()) {
      present.push_back(
          {kept(plugin.id_of(index++)), traits.name, traits.kind, traits.memory_bytes});
    }
  }

  const char* kept(std::string text) { return texts.emplace_back(std::move(text)).c_str(); }

  std::deque<std::string> texts;
  std::vector<foveal_device> present;
  std::vector<foveal_device> absent;
};

/// Empty if there is no memory for the list, which is never destroyed.
std::span<const foveal_device> device_list(std::vector<foveal_device> DeviceList::* part) {
  std::span<const foveal_device> result;
  guarded([&] {
    static const auto* list = new DeviceList;
    result = list->*part;
  });
  return result;
}

const foveal_device* entry_at(std::span<const foveal_device> list, size_t index) {
  return index < list.size() ? &list[index] : nullptr;
}

Json check_report(const std::string& device, std::span<const CaseResult> results) {
  Json cases = Json::array();
  bool has_passed = true;
  for (const CaseResult& result : results) {
    has_passed = has_passed && result.failures.empty();
    cases.push_back(
        {{"name", result.name}, {"failures", result.failures}, {"on_cpu", result.on_cpu}});
  }
  return {{"device", device}, {"passed", has_passed}, {"cases", std::move(cases)}};
}

}  // namespace

const Device* api::device_named(const char* id) {
  return id != nullptr ? devices::open_device(id) : nullptr;
}

size_t foveal_device_count() { return device_list(&DeviceList::present).size(); }

const foveal_device* foveal_device_at(size_t index) {
  return entry_at(device_list(&DeviceList::present), index);
}

size_t foveal_absent_backend_count() { return device_list(&DeviceList::absent).size(); }

const foveal_device* foveal_absent_backend_at(size_t index) {
  return entry_at(device_list(&DeviceList::absent), index);
}

foveal_status foveal_tensor_to_device(const foveal_value* tensor, const char* device,
                                      foveal_value** moved) {
  return give(moved, [&] {
    return new foveal_value{moved_to(device_named(not_null(device, "device")), tensor_of(tensor))};
  });
}

const char* foveal_tensor_device(const foveal_value* tensor) {
  if (foveal_value_kind(tensor) != FOVEAL_TENSOR) return nullptr;
  const Device* device = tensor_of(tensor).device();
  return device != nullptr ? device->id().c_str() : "cpu";
}

foveal_status foveal_device_check(const char* device, void (*progress)(void*, size_t, size_t),
                                  void* context, char** report) {
  return give(report, [&] {
    const Interruptible interruptible;
    const std::string id = not_null(device, "device");
    return report_of(check_report(id, check_device(id, [&](size_t done, size_t total) {
                                    if (progress != nullptr) progress(context, done, total);
                                  })));
  });
}
