#include "backends/gpu/compiler.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <unordered_map>

#include "core/atomic_file.h"
#include "core/mapped_file.h"
#include "core/stop_signal.h"

namespace foveal::gpu {
namespace {

using Bytes = std::vector<std::byte>;

/// Some steps, as foveal/backend.h has them.
class Listing {
 public:
  Listing(StepList& list, const Leg& leg, const Target& target) : list_(list) {
    for (size_t i = leg.first_step; i < leg.end_step; ++i) add(list.steps[i]);
    if (source_.empty()) return;
    source_ = target.prelude() + list.spelling.definitions().needed_by(source_) + source_;
  }

  const std::string& source() const { return source_; }
  foveal_program program(std::span<const std::byte> saved) const {
    return {steps_.data(),
            steps_.size(),
            list_.weights.size() + 1,
            source_.c_str(),
            saved.empty() ? nullptr : saved.data(),
            saved.size()};
  }

 private:
  void add(const DeviceStep& step) {
    foveal_step& listed =
        steps_.emplace_back(step.kernel ? launch_of(*step.kernel) : step.operation->step());
    const std::vector<foveal_step_array> operands = arrays_of(step.inputs);
    const auto& inputs =
        arrays_.emplace_back(step.kernel ? operands : step.operation->inputs(operands));
    const auto& outputs = arrays_.emplace_back(arrays_of(step.outputs));
    listed.inputs = inputs.data();
    listed.input_count = inputs.size();
    listed.outputs = outputs.data();
    listed.output_count = outputs.size();
  }

  std::vector<foveal_step_array> arrays_of(const std::vector<Place>& places) const {
    std::vector<foveal_step_array> arrays;
    for (const Place& place : places) {
      const Block& block = list_.blocks[place.block];
      arrays.push_back(array_of(place.type, block.buffer, block.offset + place.offset));
    }
    return arrays;
  }

  /// Kernels of one text and size are emitted once.
  foveal_step launch_of(const Kernel& kernel) {
    std::string& name = names_[{kernel.text, kernel.threads}];
    if (name.empty()) {
      name = fmt::format("{}_{}", loops::substitute(kernel.name, {{" ", "_"}}), names_.size());
      source_ += fmt::format("KERNEL({}) {}{}\n", kernel.threads, name, kernel.text);
    }
    return {.name = name.c_str(),
            .is_kernel = true,
            .groups = {static_cast<uint32_t>(kernel.groups), 1, 1},
            .group_size = {static_cast<uint32_t>(kernel.threads), 1, 1}};
  }

  const StepList& list_;
  std::string source_;
  std::vector<foveal_step> steps_;
  std::deque<std::vector<foveal_step_array>> arrays_;
  std::map<std::pair<std::string_view, int>, std::string> names_;
};

Fingerprint checksum_of(Fingerprint key, std::span<const std::byte> binary) {
  return Hasher()(key).bytes(binary.data(), binary.size()).result();
}

/// Empty if the file is absent or damaged.
Bytes load_binary(const std::string& path, Fingerprint key) {
  try {
    const MappedFile file(path);
    const std::span<const std::byte> whole = file.bytes();
    if (whole.size() <= sizeof(Fingerprint)) return {};
    Bytes binary(whole.begin(), whole.end() - sizeof(Fingerprint));
    const Fingerprint sum = checksum_of(key, binary);
    return std::memcmp(&sum, &whole[binary.size()], sizeof sum) == 0 ? binary : Bytes();
  } catch (const Error&) {
    return {};
  }
}

devices::Executable compile_through_cache(const devices::Accelerator& device,
                                          const Listing& listing, const std::string& cache_dir) {
  if (cache_dir.empty() || listing.source().empty()) return {device, listing.program({})};
  const Fingerprint key =
      fingerprint_of(listing.source(), std::string_view(device.traits().compiler));
  const std::string path = fmt::format("{}/{:016x}.kernels", cache_dir, key);
  const Bytes kept = load_binary(path, key);
  devices::Executable executable(device, listing.program(kept));
  if (const auto binary = kept.empty() ? executable.saved() : std::span<const std::byte>();
      !binary.empty()) {
    const Fingerprint sum = checksum_of(key, binary);
    write_atomically(path, {binary, std::as_bytes(std::span(&sum, 1))});
  }
  return executable;
}

}  // namespace

Compiled compile_legs(Schedule& schedule, const devices::Accelerator& device, const Target& target,
                      const std::string& cache_dir) {
  Compiled compiled;
  for (const WeightRequest& weight : schedule.list.weights)
    compiled.weights.push_back(weight.buffer);
  compiled.executables.resize(schedule.legs.size());
  // Legs often have one source, as for the frames of a batch.
  std::unordered_map<std::string, const devices::Executable*> by_source;
  for (size_t i = 0; i < schedule.legs.size(); ++i) {
    const Leg& leg = schedule.legs[i];
    if (leg.first_step == leg.end_step) continue;
    check_stop();
    const Listing listing(schedule.list, leg, target);
    const devices::Executable*& twin = by_source[listing.source()];
    twin = &compiled.executables[i].emplace(
        twin != nullptr ? devices::Executable(device, listing.program(twin->saved()))
                        : compile_through_cache(device, listing, cache_dir));
  }
  return compiled;
}

}  // namespace foveal::gpu
