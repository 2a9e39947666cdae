// As much of CUDA C++ as the kernels use, for the host's compiler. There are no tensor cores.
#pragma once

#include <math.h>

#include <bit>
#include <utility>

#include "host_kernel.h"

mock_cuda::Position mock_position;

// The kernels define these for themselves.
#define int64_t kernel_int64_t
#define uint64_t kernel_uint64_t

#define threadIdx mock_position.thread
#define blockIdx mock_position.block
#define blockDim mock_position.block_size
#define __syncthreads mock_position.barrier
#define __global__
#define __device__
#define __launch_bounds__(threads)
#define __shared__ static  // Blocks run one at a time.
#define __align__(bytes) __attribute__((aligned(bytes)))

// The only instructions that are spelled out convert `a` to `b`, to or from float16.
#define asm(...) mock_convert(a, b)
inline void mock_convert(unsigned short a, float& b) { b = std::bit_cast<_Float16>(a); }
inline void mock_convert(float a, unsigned short& b) {
  b = std::bit_cast<unsigned short>(static_cast<_Float16>(a));
}

#define MOCK_VECTORS(name, T)                        \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
  struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; }
MOCK_VECTORS(float, float);
MOCK_VECTORS(char, signed char);
MOCK_VECTORS(uchar, unsigned char);
MOCK_VECTORS(short, short);
MOCK_VECTORS(ushort, unsigned short);
MOCK_VECTORS(int, int);
MOCK_VECTORS(uint, unsigned);
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

inline float __int_as_float(int a) { return std::bit_cast<float>(a); }

template <class T>
T atomicExch(T* place, decltype(+*place) value) {
  return std::exchange(*place, value);
}

template <auto kernel, class... Parameters>
mock_cuda::HostKernel mock_describe(void (*)(Parameters...)) {
  static constexpr unsigned bytes[] = {sizeof(Parameters)...};
  return {sizeof...(Parameters), bytes, [](void** arguments) {
            [&]<unsigned long... index>(std::index_sequence<index...>) {
              kernel(*static_cast<Parameters*>(arguments[index])...);
            }(std::index_sequence_for<Parameters...>());
          }};
}
