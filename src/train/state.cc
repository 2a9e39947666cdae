#include "train/state.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cpu/walk.h"
#include "core/atomic_file.h"
#include "core/device.h"
#include "core/memory.h"
#include "graph/graph_index.h"

namespace foveal::train {
namespace {

/// A checkpoint is this, the note, and the block of arrays, all little-endian.
struct CheckpointHeader {
  std::array<char, 16> magic = std::to_array("foveal training");
  uint64_t version = 1;
  Fingerprint layout = 0;
  Fingerprint content = 0;  ///< Of all that follows it.
  uint64_t note_bytes = 0;
  Counters counters;
};

Fingerprint content_of(const Counters& counters, std::span<const std::byte> note,
                       std::span<const std::byte> arrays) {
  return Hasher()
      .bytes(&counters, sizeof counters)
      .bytes(note.data(), note.size())
      .bytes(arrays.data(), arrays.size())
      .result();
}

/// A checksum tells of accidents only.
bool are_plausible(const Counters& counters) {
  const auto counts = {counters.steps, counters.updates, counters.skipped,
                       counters.updates_at_this_scale};
  return std::ranges::min(counts) >= 0 && std::ranges::max(counts) <= INT64_MAX / 2 &&
         std::isnormal(counters.loss_scale) && counters.loss_scale > 0 &&
         std::isfinite(counters.rate) && counters.rate >= 0;
}

void copy_transposed(const Tensor& from, const Dims& order, const Tensor& to) {
  cpu::StridedCopy(Layout::dense(from.shape()).transposed(order), Layout::dense(to.shape()),
                   size_of(DType::f32))
      .run(from.data(), to.data());
}

}  // namespace

State::State(const Network& network, const Options& options, const Device* device)
    : parameters_(network.state()) {
  const Module& module = network.module();
  Hasher layout;
  layout(options.optimizer.kind, options.optimizer.states(), options.accumulate);
  std::vector<Type> types;
  for (const Parameter& parameter : parameters_) {
    types.push_back(parameter.held_type());
    layout(std::string_view(module.symbol_names[parameter.symbol]), types.back(), parameter.order);
  }
  layout_ = layout.result();
  const size_t trained = network.trained_count();
  first_sum_ = types.size() + options.optimizer.states() * trained;
  for (size_t i = 0; types.size() < first_sum_ + (options.accumulate > 1 ? trained : 0); ++i)
    types.push_back(parameters_[i % trained].held_type());

  std::vector<size_t> offsets{0};
  for (const Type& type : types)
    offsets.push_back(offsets.back() + round_up(type.bytes(), cache_line_bytes));
  memory_ = allocate_pages(static_cast<int64_t>(offsets.back()));
  bytes_ = {memory_.get(), offsets.back()};
  sums_ = bytes_.subspan(offsets[first_sum_]);
  std::ranges::fill(bytes_, std::byte{});
  for (size_t i = 0; i < types.size(); ++i)
    in_block_.emplace_back(types[i], memory_.get() + offsets[i], memory_);

  const GraphIndex index(module);
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const Tensor& given = *index.constant(parameters_[i].symbol);
    copy_transposed(given.dtype() == DType::f32 ? given : given.aligned().converted(DType::f32),
                    parameters_[i].order, in_block_[i]);
    for (const auto& file : module.files)
      file->release({given.data(), static_cast<size_t>(given.bytes())});
  }
  for (const Tensor& array : in_block_) arrays_.push_back(moved_to(device, array));
  counters.loss_scale = options.loss_scale;
  counters.rate = options.optimizer.rate;
}

Tensor State::in_module_form(size_t index) const {
  const Parameter& parameter = parameters_[index];
  const Tensor result({DType::f32, parameter.type.shape});
  copy_transposed(on_host(arrays_[index]), inverse_permutation(parameter.order), result);
  return result.converted(parameter.type.dtype);
}

void State::replace(size_t index, Tensor& next) {
  if (next.device() != nullptr) return std::swap(arrays_[index], next);
  copy_elements(next, arrays_[index]);
}

void State::clear_sums() {
  std::ranges::fill(sums_, std::byte{});
  upload(first_sum_);
}

void State::upload(size_t first) const {
  for (size_t i = first; i < arrays_.size(); ++i) copy_elements(in_block_[i], arrays_[i]);
}

void State::checkpoint(const std::string& path, std::string_view note) const {
  for (size_t i = 0; i < arrays_.size(); ++i) copy_elements(arrays_[i], in_block_[i]);
  const std::span note_bytes = std::as_bytes(std::span(note));
  const CheckpointHeader header{.layout = layout_,
                                .content = content_of(counters, note_bytes, bytes_),
                                .note_bytes = note.size(),
                                .counters = counters};
  write_atomically(path, {std::as_bytes(std::span(&header, 1)), note_bytes, bytes_});
}

std::string State::restore(const std::string& path) {
  const MappedFile file(path);
  const CheckpointHeader expected;
  CheckpointHeader header{.magic = {}};
  if (file.bytes().size() >= sizeof header)
    std::memcpy(&header, file.bytes().data(), sizeof header);
  require(header.magic == expected.magic, "{}: not a checkpoint of Foveal's", path);
  if (header.version != expected.version) {
    fail(ErrorCode::unsupported, "{}: expected a checkpoint of version {}, got {}", path,
         expected.version, header.version);
  }
  require(header.layout == layout_,
          "{}: the checkpoint is of other weights, another optimizer or another accumulation",
          path);
  require(are_plausible(header.counters),
          "{}: the checkpoint is damaged: its counts, rate or loss scale are out of range", path);
  const std::span rest = file.bytes().subspan(sizeof header);
  const bool has_its_size =
      rest.size() >= bytes_.size() && rest.size() - bytes_.size() == header.note_bytes;
  require(
      has_its_size && header.content == content_of(header.counters, rest.first(header.note_bytes),
                                                   rest.last(bytes_.size())),
      "{}: the checkpoint is cut short or damaged", path);
  std::string note(reinterpret_cast<const char*>(rest.data()), header.note_bytes);
  std::ranges::copy(rest.last(bytes_.size()), bytes_.begin());
  upload(0);
  counters = header.counters;
  return note;
}

}  // namespace foveal::train
