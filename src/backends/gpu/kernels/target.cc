#include "backends/gpu/kernels/target.h"

#include <algorithm>

namespace foveal::gpu {
namespace {

/// Kernels are the same text in both languages. All that differs is here.
struct Language {
  const loops::Dialect& dialect;
  std::string_view macros;
  std::string_view f32_from_f16;
  std::string_view f16_from_f32;
  /// A warp adds the product of 16 x 16 by 16 x 8 halves to its sums. In each word that it is
  /// given, lane 4 g + t has columns 2 t and 2 t + 1 of row g: `a0` and `a1` of the upper and lower
  /// rows, `b0` of the transposed right operand, and `a2`, `a3` and `b1` of the next 8 columns. The
  /// sums lie as the halves of `a0` and `a1` do.
  std::string_view tensor_macros;
};

constexpr Language opencl_c{
    .dialect = loops::opencl,
    .macros = R"(#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define GLOBAL __global
#define SHARED __local
#define SHARED_ARRAY __local __attribute__((aligned(16)))
#define RESTRICT restrict
#define THREAD get_local_id(0)
#define GROUP get_group_id(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define EXCHANGE atomic_xchg
)",
    .f32_from_f16 = "return vload_half(0, (const half*)&a);",
    .f16_from_f32 = "uint16_t b; vstore_half_rte(a, 0, (half*)&b); return b;",
    // OpenCL has no such instruction. This stands in for it, so that the kernels around it can be
    // tested.
    .tensor_macros = R"(#define TENSOR_STATE(threads) __local uint32_t tensor_words[threads * 6]
static inline float4 multiply_words(__local uint32_t* words, uint4 a, uint2 b) {
  const int lane = THREAD % 32;
  __local uint32_t* warp = words + (THREAD - lane) * 6;
  vstore4(a, 0, warp + lane * 6);
  vstore2(b, 0, warp + lane * 6 + 4);
  BARRIER;
  float sums[4] = {0, 0, 0, 0};
  for (int i = 0; i < 32; ++i) {
    const int sum = i / 8, part = i / 4 % 2, t = i % 4;
    __local uint32_t* left = warp + (lane / 4 * 4 + t) * 6 + part * 2 + sum / 2;
    __local uint32_t* right = warp + ((lane % 4 * 2 + sum % 2) * 4 + t) * 6 + 4 + part;
    sums[sum] += dot(vload_half2(0, (__local half*)left), vload_half2(0, (__local half*)right));
  }
  BARRIER;
  return vload4(0, sums);
}
#define TENSOR_MULTIPLY(c0, c1, c2, c3, a0, a1, a2, a3, b0, b1) { \
  const float4 c = multiply_words(tensor_words, (uint4)(a0, a1, a2, a3), (uint2)(b0, b1)); \
  c0 += c.x; c1 += c.y; c2 += c.z; c3 += c.w; }
)"};

constexpr Language cuda_c{
    .dialect = loops::cuda,
    .macros = R"(#define KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define GLOBAL
#define SHARED
#define SHARED_ARRAY __shared__ __align__(16)
#define RESTRICT __restrict__
#define THREAD threadIdx.x
#define GROUP blockIdx.x
#define BARRIER __syncthreads()
#define EXCHANGE atomicExch
)",
    .f32_from_f16 = R"(float b; asm("cvt.f32.f16 %0, %1;" : "=f"(b) : "h"(a)); return b;)",
    .f16_from_f32 = R"(uint16_t b; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(b) : "f"(a)); return b;)",
    .tensor_macros = R"(#define TENSOR_STATE(threads)
#if __CUDA_ARCH__ >= 800
#define TENSOR_MULTIPLY(c0, c1, c2, c3, a0, a1, a2, a3, b0, b1) \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 " \
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3) \
      : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))
#else
#define MULTIPLY_EIGHT(c0, c1, c2, c3, a0, a1, b0) \
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 " \
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};" \
      : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3) : "r"(a0), "r"(a1), "r"(b0))
#define TENSOR_MULTIPLY(c0, c1, c2, c3, a0, a1, a2, a3, b0, b1) { \
  MULTIPLY_EIGHT(c0, c1, c2, c3, a0, a1, b0); MULTIPLY_EIGHT(c0, c1, c2, c3, a2, a3, b1); }
#endif
)"};

const Language& language_of(const Target& target) {
  return target.language == FOVEAL_CUDA_C ? cuda_c : opencl_c;
}

}  // namespace

Target::Target(const foveal_device_traits& traits, Precision precision)
    : language(traits.language),
      has_kernels(language != FOVEAL_NO_KERNELS && traits.largest_group >= 128 &&
                  traits.group_memory_bytes >= 16 << 10),
      has_float64(traits.has_float64),
      is_fast(precision == Precision::fast),
      uses_tensor_cores(is_fast && traits.has_tensor_cores),
      units(std::max(traits.compute_units, 1)),
      threads(traits.largest_group >= 256 ? 256 : 128),
      // CUDA allows no more in arrays of a fixed size.
      shared_bytes(std::min(traits.group_memory_bytes, 48 << 10)) {}

loops::Spelling Target::spelling() const {
  const Language& spoken = language_of(*this);
  loops::Spelling spelling(spoken.dialect);
  const auto define = [&](std::string_view result, const std::string& name,
                          std::string_view parameters, std::string_view body) {
    spelling.definitions().add(name, fmt::format("{} {} {}({}) {{ {} }}\n", spoken.dialect.helper,
                                                 result, name, parameters, body));
  };
  define("float", "f32_from_f16", "uint16_t a", spoken.f32_from_f16);
  define("uint16_t", "f16_from_f32", "float a", spoken.f16_from_f32);
  define("uint32_t", "two_halves", "float a, float b",
         "return f16_from_f32(a) | (uint32_t)f16_from_f32(b) << 16;");
  define("float", "f32_from_b16", "uint16_t a",
         fmt::format("return {};", spelling.bitcast(DType::u32, DType::f32, "(uint32_t)a << 16")));
  define("uint16_t", "b16_from_f32", "float a",
         fmt::format("const uint32_t b = {}; "
                     "return (a != a ? b | 0x400000 : b + 0x7fff + (b >> 16 & 1)) >> 16;",
                     spelling.bitcast(DType::f32, DType::u32, "a")));
  return spelling;
}

std::string Target::prelude() const {
  const Language& spoken = language_of(*this);
  return fmt::format("{}{}{}\n", spoken.dialect.prelude, spoken.macros,
                     uses_tensor_cores ? spoken.tensor_macros : "");
}

}  // namespace foveal::gpu
