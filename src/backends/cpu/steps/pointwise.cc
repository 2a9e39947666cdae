#include "backends/cpu/steps/pointwise.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "backends/cpu/steps/pointwise_chain.h"

namespace foveal::cpu {
namespace {

class PointwiseKernel final : public Kernel {
 public:
  PointwiseKernel(PointwiseChain chain, int64_t size) : chain_(std::move(chain)), size_(size) {
    traits_ = {.name = pointwise_kernel_name,
               .cycles = chain_.cycles(),
               .scratch_bytes = chain_.scratch_bytes(),
               .takes_bands = true};
  }

  void run(const Work& work) const override {
    Range part = work.part(size_);
    if (work.share.count > 1 && work.band.count == 1) {
      // Threads meet at whole vectors.
      constexpr int64_t grain = 64;
      part = {part.begin / grain * grain, part.end == size_ ? size_ : part.end / grain * grain};
    }
    chain_.run(work, part, work.operand<std::byte>(static_cast<int>(chain_.inputs().size())));
  }

 private:
  PointwiseChain chain_;
  int64_t size_;
};

/// A virtual machine may tell of a whole socket's, of which a core gets only a part.
int64_t last_cache_bytes() {
  static const int64_t bytes =
      std::clamp<int64_t>(sysconf(_SC_LEVEL3_CACHE_SIZE), 8 << 20, 32 << 20);
  return bytes;
}

/// An output that the last cache could hardly keep beside the operands goes straight to memory.
Routine::Traffic traffic_of(Builder& builder, const Group& group, const Place& result) {
  const Program& program = builder.program();
  const Type& type = program[group.root()].type;
  std::set<Id> operands;
  for (const Id member : group.members)
    operands.insert(program[member].operands.begin(), program[member].operands.end());
  int64_t bytes = type.bytes();
  bool is_one_pass = result.layout.is_dense();
  for (const Id id : operands) {
    if (std::ranges::binary_search(group.members, id) ||
        program[id].as<prim::Constant>() != nullptr)
      continue;
    bytes += program[id].type.bytes();
    is_one_pass &= program[id].type.shape == type.shape && builder.any(id).layout.is_dense();
  }
  // Prefetching only gets in the way of what comes from a cache.
  if (bytes <= last_cache_bytes() / 2) return Routine::Traffic::cached;
  const bool is_output = std::ranges::count(program.outputs(), group.root()) > 0;
  return is_output && is_one_pass ? Routine::Traffic::streamed : Routine::Traffic::prefetched;
}

}  // namespace

void add_pointwise(Builder& builder, const Group& group) {
  Place result = builder.strided_result(group.root());
  PointwiseChain chain(builder, group.members, result.layout, traffic_of(builder, group, result));
  std::vector<Place> inputs = chain.inputs();
  const int64_t size = result.shape().product();
  if (size * size_of(result.dtype) > target().l2_bytes / 4) {
    for (Place& input : inputs) input = input.as_images();
    result = result.as_images();
  }
  builder.add(std::make_unique<PointwiseKernel>(std::move(chain), size), std::move(inputs),
              {result});
}

}  // namespace foveal::cpu
