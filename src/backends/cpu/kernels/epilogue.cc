#include "backends/cpu/kernels/epilogue.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/epilogue.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::cpu::HWY_NAMESPACE {
namespace {

template <Vec (*function)(Vec)>
void map_pixels(float* data, int64_t pixels, int64_t stride, int64_t channels) {
  if (stride == channels) channels *= std::exchange(pixels, 1);
  for (; pixels > 0; --pixels, data += stride) {
    for_each_vector(channels, [&](int64_t at, auto part) HWY_ATTR {
      part.store(function(part.load(data + at)), data + at);
    });
  }
}

void apply_slopes(const float* slopes, float* data, int64_t pixels, int64_t stride,
                  int64_t channels) {
  for (; pixels > 0; --pixels, data += stride) {
    for_each_vector(channels, [&](int64_t at, auto part) HWY_ATTR {
      const Vec x = part.load(data + at);
      part.store(hn::IfThenElse(x < zero(), x * part.load(slopes + at), x), data + at);
    });
  }
}

void activate(const Epilogue& epilogue, float* data, int64_t pixels, int64_t stride,
              int64_t channels) {
  if (epilogue.slopes != nullptr) apply_slopes(epilogue.slopes, data, pixels, stride, channels);
  if (!epilogue.function) return;
  switch (*epilogue.function) {
    case ScalarFn::sigmoid: return map_pixels<sigmoid>(data, pixels, stride, channels);
    case ScalarFn::silu: return map_pixels<silu>(data, pixels, stride, channels);
    case ScalarFn::gelu: return map_pixels<gelu>(data, pixels, stride, channels);
    case ScalarFn::tanh: return map_pixels<tanh>(data, pixels, stride, channels);
    default: return map_pixels<hard_swish>(data, pixels, stride, channels);
  }
}

}  // namespace
}  // namespace foveal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::cpu {

void activate(const Epilogue& epilogue, float* data, int64_t pixels, int64_t stride,
              int64_t channels) {
  FOVEAL_DISPATCH(activate)(epilogue, data, pixels, stride, channels);
}

}  // namespace foveal::cpu
#endif
