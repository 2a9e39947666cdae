# Every build with tests compiles these, which keeps them whole. Only `make fuzz` links them.
file(GLOB fuzz_sources CONFIGURE_DEPENDS *.cc)
add_library(fuzz_targets OBJECT ${fuzz_sources})
target_link_libraries(fuzz_targets PUBLIC foveal)

if(CMAKE_BUILD_TYPE STREQUAL Fuzz)
  # The mutators' own paths are no progress.
  target_compile_options(fuzz_targets PRIVATE -fno-sanitize=fuzzer-no-link)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  target_compile_options(fuzz_targets PRIVATE -O0)
endif()
