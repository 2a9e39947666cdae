#include "backends/devices/loader.h"

#include <pthread.h>
#include <sys/auxv.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

namespace foveal::devices {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view file_prefix = "libfoveal_backend_";
constexpr std::string_view file_suffix = ".so";

bool is_plugin_name(std::string_view name) {
  return !name.empty() &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

/// That of the library or, if Foveal is linked statically, of the program. `dladdr` would give
/// the path as it was spelt, which may be relative to a directory that is no longer the current.
std::optional<fs::path> own_folder() {
  const auto address = reinterpret_cast<uintptr_t>(&own_folder);
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    char* rest = nullptr;
    const uintptr_t begin = std::strtoull(line.c_str(), &rest, 16);
    const uintptr_t end = std::strtoull(rest + 1, nullptr, 16);
    const size_t path = line.find('/');
    if (begin <= address && address < end && path != std::string::npos) {
      return fs::path(line.substr(path)).parent_path();
    }
  }
  return std::nullopt;
}

std::vector<fs::path> plugin_folders() {
  std::vector<fs::path> folders;
  // A set-user-ID program must not load what its caller chooses.
  const char* listed = getauxval(AT_SECURE) == 0 ? std::getenv("FOVEAL_BACKEND_PATH") : nullptr;
  std::istringstream entries(listed != nullptr ? listed : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (!entry.empty()) folders.push_back(fs::absolute(entry));
  }
  if (const std::optional<fs::path> own = own_folder()) folders.push_back(*own);
  return folders;
}

std::string find_plugin_file(const std::string& name) {
  const std::string file = fmt::format("{}{}{}", file_prefix, name, file_suffix);
  std::string searched;
  for (const fs::path& folder : plugin_folders()) {
    if (std::error_code ignored; fs::exists(folder / file, ignored)) return folder / file;
    searched += (searched.empty() ? "" : " or ") + folder.string();
  }
  fail(ErrorCode::unsupported, "the plug-in {} is not in {}", file,
       searched.empty() ? "FOVEAL_BACKEND_PATH" : searched);
}

class Loaded {
 public:
  /// It is never destroyed, since tensors may be freed as the process ends.
  static Loaded& instance() {
    static auto* loaded = new Loaded;
    return *loaded;
  }

  const Plugin& plugin(const std::string& name) {
    const std::lock_guard lock(mutex_);
    if (const auto found = failures_.find(name); found != failures_.end()) throw found->second;
    if (const auto found = plugins_.find(name); found != plugins_.end()) return found->second;
    const std::string path = find_plugin_file(name);
    try {
      return plugins_.try_emplace(name, name, path).first->second;
    } catch (const Error& error) {
      // A back end is promised a single start.
      throw failures_.try_emplace(name, ErrorCode::unsupported, error.what()).first->second;
    }
  }

  const Accelerator& device(const Plugin& plugin, size_t index) {
    const std::lock_guard lock(mutex_);
    return devices_.try_emplace({&plugin, index}, plugin, index).first->second;
  }

 private:
  Loaded() {
    // The thread that holds the lock is not in the child.
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&instance().mutex_); });
  }

  std::mutex mutex_;
  std::map<std::string, Plugin> plugins_;
  std::map<std::string, Error> failures_;
  std::map<std::pair<const Plugin*, size_t>, Accelerator> devices_;
};

const Accelerator& open_accelerator(std::string_view id) {
  const size_t colon = id.find(':');
  const std::string name(id.substr(0, colon));
  const std::string_view digits = colon != std::string_view::npos ? id.substr(colon + 1) : "0";
  size_t index = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), index);
  if (!is_plugin_name(name) || is_on_host(name) || failure != std::errc{} ||
      end != digits.data() + digits.size()) {
    fail(ErrorCode::unsupported, "expected 'cpu', 'reference', or an id such as 'cuda:0'");
  }
  const Plugin& plugin = load_plugin(name);
  if (const size_t count = plugin.devices().size(); index >= count) {
    fail(ErrorCode::unsupported, "the back end '{}' has {} device{}", name, count,
         count == 1 ? "" : "s");
  }
  return Loaded::instance().device(plugin, index);
}

}  // namespace

bool is_on_host(std::string_view id) { return id == "cpu" || id == "reference"; }

const Accelerator* open_device(std::string_view id) {
  if (is_on_host(id)) return nullptr;
  try {
    return &open_accelerator(id);
  } catch (const Error& error) {
    throw error.within(fmt::format("there is no device '{}'", id));
  }
}

const Plugin& load_plugin(const std::string& name) {
  const Plugin& plugin = Loaded::instance().plugin(name);
  plugin.functions();  // It may be a parent's.
  return plugin;
}

std::vector<std::string> plugin_names() {
  std::set<std::string> names = {"cuda", "opencl"};
  for (const fs::path& folder : plugin_folders()) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      const std::string stem = entry.path().stem();
      if (!stem.starts_with(file_prefix) || entry.path().extension() != file_suffix) continue;
      const std::string name = stem.substr(file_prefix.size());
      if (is_plugin_name(name) && !is_on_host(name)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace foveal::devices
