find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(Threads REQUIRED)

# Everything below the C interface. The library wraps it, and the C++ tests link it directly.
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS *.cc)
list(FILTER engine_sources EXCLUDE REGEX "/src/api/[^/]*$")
add_library(foveal_engine OBJECT ${engine_sources})
target_include_directories(foveal_engine PUBLIC .)
target_link_libraries(foveal_engine PUBLIC fmt::fmt hwy::hwy Threads::Threads)

# Loops that are left to the compiler to vectorise.
set_source_files_properties(core/convert.cc ir/scalar.cc ir/evaluate_arithmetic.cc
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3;-fno-math-errno>")
