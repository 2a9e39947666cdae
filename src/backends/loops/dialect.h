#pragma once

#include <string_view>

/// Prints programs as loops in C and in the languages of GPUs.
namespace foveal::loops {

/// All that differs between the languages. The prelude gives each the types of <stdint.h>.
struct Dialect {
  std::string_view prelude;
  std::string_view helper;          ///< What a helper function is declared with.
  std::string_view float_function;  ///< Ends the names of math functions on float32.
  std::string_view long_literal;    ///< Ends a literal of 64 bits.
};

inline constexpr Dialect c99{
    .prelude = "#include <math.h>\n#include <stdint.h>\n",
    .helper = "static inline",
    .float_function = "f",
    .long_literal = "LL",
};

inline constexpr Dialect opencl{
    .prelude =
        "typedef char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;\n"
        "typedef uchar uint8_t; typedef ushort uint16_t; typedef uint uint32_t;\n"
        "typedef ulong uint64_t;\n",
    .helper = "static inline",
    .float_function = "",
    .long_literal = "L",
};

inline constexpr Dialect cuda{
    .prelude =
        "typedef signed char int8_t; typedef short int16_t; typedef int int32_t;\n"
        "typedef long long int64_t; typedef unsigned char uint8_t;\n"
        "typedef unsigned short uint16_t; typedef unsigned uint32_t;\n"
        "typedef unsigned long long uint64_t;\n"
        "#define INFINITY __int_as_float(0x7f800000)\n#define NAN __int_as_float(0x7fc00000)\n",
    .helper = "static __device__ inline",
    .float_function = "f",
    .long_literal = "LL",
};

}  // namespace foveal::loops
