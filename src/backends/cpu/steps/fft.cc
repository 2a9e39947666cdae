#include "backends/cpu/steps/fft.h"

#include <numbers>

#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/fft.h"

namespace foveal::cpu {
namespace {

/// The first `count` of the `length` roots of unity.
std::vector<std::complex<float>> roots_of_unity(int64_t length, int64_t count, bool inverse) {
  const double turn = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  std::vector<std::complex<float>> roots;
  for (int64_t i = 0; i < count; ++i)
    roots.emplace_back(std::polar(1.0, turn * static_cast<double>(i)));
  return roots;
}

/// Transforms a vector's worth of signals at a time, one in each lane. A real signal counts as a
/// complex one of half the length, whose spectrum is then untangled.
class FftKernel final : public Kernel {
 public:
  FftKernel(int64_t signals, int64_t length, bool inverse, bool is_real)
      : signals_(signals),
        lanes_(target().lanes),
        roots_(roots_of_unity(length, length, inverse)),
        real_roots_(roots_of_unity(2 * length, is_real ? length + 1 : 0, false)) {
    traits_ = {.name = "fft",
               .cycles = static_cast<double>(ceil_div(signals, lanes_) * length) * 4 *
                         std::log2(length + 1),
               .scratch_bytes = 4 * (length + 1) * lanes_ * size_of(DType::f32)};
  }

  void run(const Work& work) const override {
    const int64_t floats = 2 * std::ssize(roots_);
    const int64_t results = real_roots_.empty() ? floats : floats + 2;
    const Range groups = work.part(ceil_div(signals_, lanes_));
    auto* data = work.scratch_as<float>();
    float* spare = data + results * lanes_;
    for (int64_t first = groups.begin * lanes_; first < groups.end * lanes_; first += lanes_) {
      const int64_t count = std::min(lanes_, signals_ - first);
      const int64_t offset = first * size_of(DType::f32);
      if (count < lanes_) std::fill_n(data, floats * lanes_, 0);
      copy_box({1, floats, count}, sizeof(float), work.operand<std::byte>(0) + offset * floats,
               {0, 1, floats}, work.scratch, {0, lanes_, 1});
      const float* spectra = fft_lanes(roots_, data, spare);
      if (!real_roots_.empty()) {
        float* bins = spectra == data ? spare : data;
        untangle_real_lanes(real_roots_, spectra, bins);
        spectra = bins;
      }
      copy_box({1, count, results}, sizeof(float), reinterpret_cast<const std::byte*>(spectra),
               {0, 1, lanes_}, work.operand<std::byte>(1) + offset * results, {0, results, 1});
    }
  }

 private:
  int64_t signals_;
  int64_t lanes_;
  std::vector<std::complex<float>> roots_;
  std::vector<std::complex<float>> real_roots_;
};

}  // namespace

bool has_fft_kernel(const Instruction& transform) {
  constexpr int64_t longest_alone = 4096;
  constexpr int64_t longest = 1 << 16;
  const int64_t length = transform.type.shape.end()[-2];
  return length <= (transform.type.size() / 2 / length >= 4 ? longest : longest_alone);
}

void add_fft(Builder& builder, Id id) {
  const Instruction& instruction = builder.program()[id];
  const int64_t bins = instruction.type.shape.end()[-2];
  const auto* complex = instruction.as<prim::Fft>();
  const bool is_real = complex == nullptr;
  const Place x = builder.dense(instruction.operands[0]);
  builder.add(
      std::make_unique<FftKernel>(instruction.type.size() / 2 / bins, is_real ? bins - 1 : bins,
                                  !is_real && complex->inverse, is_real),
      {x}, {builder.dense_result(id)});
}

}  // namespace foveal::cpu
