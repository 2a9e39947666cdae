#include "backends/cpu/steps/pointwise.h"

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

}  // namespace

void add_pointwise(Builder& builder, const Group& group) {
  Place result = builder.strided_result(group.root());
  PointwiseChain chain(builder, group.members, result.layout);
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
