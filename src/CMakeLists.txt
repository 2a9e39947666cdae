find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(JPEG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_library(farmhash farmhash REQUIRED)
pkg_check_modules(exif REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(webp REQUIRED IMPORTED_TARGET libwebp libwebpdemux)

# Everything below the C interface. The library wraps it, and the C++ tests link it directly.
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS *.cc)
list(FILTER engine_sources EXCLUDE REGEX "/src/api/[^/]*$")
add_library(foveal_engine OBJECT ${engine_sources})
target_include_directories(foveal_engine PUBLIC . ../include)
target_link_libraries(foveal_engine PUBLIC fmt::fmt hwy::hwy Threads::Threads ${CMAKE_DL_LIBS}
  JPEG::JPEG PNG::PNG PkgConfig::exif PkgConfig::re2 PkgConfig::webp nlohmann_json::nlohmann_json
  ${farmhash})

set_target_properties(foveal_engine PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS engine_sources)
  cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE path)
  cmake_path(GET path PARENT_PATH folder)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

# Loops that are left to the compiler to vectorise.
set_source_files_properties(core/convert.cc ir/scalar.cc ir/evaluate_arithmetic.cc
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3;-fno-math-errno>")

file(GLOB api_sources CONFIGURE_DEPENDS api/*.cc)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
add_library(foveal SHARED ${api_sources})
add_library(foveal::foveal ALIAS foveal)
target_include_directories(foveal PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(foveal PRIVATE FOVEAL_VERSION="${PROJECT_VERSION}")
target_link_libraries(foveal PRIVATE foveal_engine)
# The weight cache names its files by the build ID, and the pool's threads outlive dlclose.
set(host_link_options -Wl,--build-id,-z,nodelete)
target_link_options(foveal PRIVATE ${host_link_options}
  LINKER:--version-script=${exports},-Bsymbolic,--as-needed,--gc-sections)
set_target_properties(foveal PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${exports})
include(../cmake/outline_page.cmake)
include(../cmake/static_library.cmake)

# Each kernel is built for SSSE3, AVX2 and AVX-512 on x86, for NEON on Arm, and for nothing else.
file(GLOB kernel_sources CONFIGURE_DEPENDS backends/cpu/kernels/*.cc)
set(kernel_options -fno-math-errno -fno-tree-slp-vectorize)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND kernel_options -mssse3)
  set(kernel_targets "HWY_DISABLED_TARGETS=(~(HWY_SSSE3|HWY_AVX2|HWY_AVX3))")
  if(FOVEAL_BASELINE_ONLY)
    set(kernel_targets "HWY_DISABLED_TARGETS=(~HWY_SSSE3)")
    set_source_files_properties(backends/cpu/target.cc PROPERTIES
      COMPILE_DEFINITIONS FOVEAL_BASELINE_ONLY)
  endif()
else()
  set(kernel_targets HWY_COMPILE_ONLY_STATIC
    "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
endif()
set_source_files_properties(${kernel_sources} PROPERTIES
  COMPILE_OPTIONS "${kernel_options}" COMPILE_DEFINITIONS "${kernel_targets}")
set_property(SOURCE backends/cpu/kernels/byte_rows.cc APPEND PROPERTY COMPILE_OPTIONS -fopenmp-simd)
set_property(SOURCE backends/cpu/kernels/machine.cc APPEND PROPERTY
  COMPILE_OPTIONS -ffp-contract=off)
# On Arm, GCC would move loads up until the tile's sums spill.
set_property(SOURCE backends/cpu/kernels/transposed_product.cc APPEND PROPERTY
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
set_property(SOURCE backends/cpu/kernels/integers.cc APPEND PROPERTY
  COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>" -fopenmp-simd)
