#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "train/network.h"

namespace foveal::train {

/// What a run has counted. A checkpoint stores it as it is.
struct Counters {
  int64_t steps = 0;    ///< Batches.
  int64_t updates = 0;  ///< That were applied.
  int64_t skipped = 0;
  int64_t updates_at_this_scale = 0;
  int64_t has_overflowed = 0;  ///< Until it is cleared.
  int64_t sums_are_spoilt = 0;
  double loss_scale = 1;
  double rate = 0;
};

/// All that training changes, in one block: the network's state, then the optimizer's, then the
/// sums of gradients. On a device the arrays lie there, and the block is only their way to a file.
class State {
 public:
  State(const Network& network, const Options& options, const Device* device);

  std::span<const Tensor> arrays() const { return arrays_; }
  /// Array `index` of the network's state, as the module has it.
  Tensor in_module_form(size_t index) const;
  /// Gives an array the numbers of `next`, which lies beside it and may get its old memory.
  void replace(size_t index, Tensor& next);
  void clear_sums();

  /// `note` is the caller's, and comes back from `restore`.
  void checkpoint(const std::string& path, std::string_view note) const;
  /// Nothing changes unless the file is whole, and is of the same arrays and optimizer.
  std::string restore(const std::string& path);

  Counters counters;

 private:
  void upload(size_t first) const;

  std::span<const Parameter> parameters_;
  Fingerprint layout_;
  std::shared_ptr<std::byte> memory_;
  std::span<std::byte> bytes_;
  std::span<std::byte> sums_;
  size_t first_sum_;
  std::vector<Tensor> in_block_;
  std::vector<Tensor> arrays_;  // The same, unless they are on a device.
};

}  // namespace foveal::train
