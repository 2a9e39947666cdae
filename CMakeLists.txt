cmake_minimum_required(VERSION 3.22)
project(foveal VERSION 0.2.0 DESCRIPTION "A neural-network runtime for CPUs and edge devices"
  LANGUAGES C CXX)

option(FOVEAL_BUILD_TESTS "Build the C++ tests and the examples" OFF)
option(FOVEAL_BUILD_PYTHON "Build the Python package" OFF)
option(FOVEAL_BASELINE_ONLY "Leave out the kernels for AVX2 and AVX-512" OFF)
# Most of a small file's build goes into the headers, so each folder is compiled as one unit. Names
# that are private to a file must therefore be unique in its folder.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit; off, an edit rebuilds sooner" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
  $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>
  # Clang blames the caller of std::stable_sort for what libstdc++ 12 uses inside it.
  $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # All code has fused multiply-adds here, and formulas that must round as on x86 would get them.
  add_compile_options(-ffp-contract=off)
  # Notes on a change in GCC 10, which no function that the library exports meets.
  add_compile_options(-Wno-psabi)
endif()

add_subdirectory(src)
add_subdirectory(plugins)
add_subdirectory(cli)
if(FOVEAL_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(FOVEAL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/fuzz)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
  include(cmake/deb.cmake)
endif()
