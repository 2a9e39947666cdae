#include "backends/cpu/steps/fft.h"

#include <numbers>

#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/fft.h"

namespace foveal::cpu {
namespace {

/// Transforms a vector's worth of signals at a time, one in each lane.
class FftKernel final : public Kernel {
 public:
  FftKernel(int64_t signals, int64_t length, bool inverse)
      : signals_(signals), lanes_(target().lanes) {
    const double turn = (inverse ? 2 : -2) * std::numbers::pi;
    for (int64_t i = 0; i < length; ++i)
      roots_.emplace_back(
          std::polar(1.0, turn * static_cast<double>(i) / static_cast<double>(length)));
    traits_ = {.name = "fft",
               .cycles = static_cast<double>(ceil_div(signals, lanes_) * length) * 4 *
                         std::log2(length + 1),
               .scratch_bytes = 4 * length * lanes_ * size_of(DType::f32)};
  }

  void run(const Work& work) const override {
    const int64_t floats = 2 * std::ssize(roots_);
    const Range groups = work.part(ceil_div(signals_, lanes_));
    auto* data = work.scratch_as<float>();
    for (int64_t first = groups.begin * lanes_; first < groups.end * lanes_; first += lanes_) {
      const int64_t count = std::min(lanes_, signals_ - first);
      const int64_t offset = first * floats * size_of(DType::f32);
      if (count < lanes_) std::fill_n(data, floats * lanes_, 0);
      copy_box({1, floats, count}, sizeof(float), work.operand<std::byte>(0) + offset,
               {0, 1, floats}, work.scratch, {0, lanes_, 1});
      const float* spectra = fft_lanes(roots_, data, data + floats * lanes_);
      copy_box({1, count, floats}, sizeof(float), reinterpret_cast<const std::byte*>(spectra),
               {0, 1, lanes_}, work.operand<std::byte>(1) + offset, {0, floats, 1});
    }
  }

 private:
  int64_t signals_;
  int64_t lanes_;
  std::vector<std::complex<float>> roots_;
};

}  // namespace

bool try_to_add_fft(Builder& builder, Id id) {
  const Instruction& instruction = builder.program()[id];
  const int64_t length = instruction.type.shape.end()[-2];
  const int64_t signals = instruction.type.size() / 2 / length;
  constexpr int64_t longest_alone = 4096;
  constexpr int64_t longest = 1 << 16;
  if (length > (signals >= 4 ? longest : longest_alone)) return false;
  const Place x = builder.dense(instruction.operands[0]);
  builder.add(std::make_unique<FftKernel>(signals, length, instruction.as<prim::Fft>()->inverse),
              {x}, {builder.dense_result(id)});
  return true;
}

}  // namespace foveal::cpu
