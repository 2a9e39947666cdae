find_package(GTest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *.cc)
add_executable(engine_tests ${test_sources})
target_compile_options(engine_tests PRIVATE -O0)
target_link_libraries(engine_tests PRIVATE foveal_engine GTest::gtest_main)
add_test(NAME engine COMMAND engine_tests)

function(add_kernel_test target filter)
  add_test(NAME kernels_${target} COMMAND engine_tests --gtest_filter=${filter})
  set_tests_properties(kernels_${target} PROPERTIES ENVIRONMENT FOVEAL_CPU_TARGET=${target})
endfunction()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernel_test(avx2 Cpu*)
  add_kernel_test(baseline Cpu*)
  add_kernel_test(avx2_vnni CpuIntegers*)
else()
  add_kernel_test(neon CpuIntegers*)
endif()

# These see only what users do: the public headers and the shared library.
file(GLOB api_test_sources CONFIGURE_DEPENDS api/*.cc)
add_executable(api_tests ${api_test_sources})
target_compile_options(api_tests PRIVATE -O0)
target_link_libraries(api_tests PRIVATE foveal GTest::gtest_main)
target_compile_definitions(api_tests PRIVATE TOY_BACKEND_FOLDER="$<TARGET_FILE_DIR:foveal_backend_toy>")
add_dependencies(api_tests foveal_backend_toy)
add_test(NAME api COMMAND api_tests)

# These are also what `make races` runs.
file(GLOB thread_test_sources CONFIGURE_DEPENDS threads/*.cc)
add_executable(thread_tests ${thread_test_sources} api/tiny_model.cc)
target_compile_options(thread_tests PRIVATE -O0)
target_link_libraries(thread_tests PRIVATE foveal GTest::gtest_main)
add_test(NAME threads COMMAND thread_tests)
set_tests_properties(threads PROPERTIES TIMEOUT 300)

add_subdirectory(drivers)

add_library(faulty_plugin MODULE plugins/faulty.cc)
target_include_directories(faulty_plugin PRIVATE ../../include)

# The back end for accelerators, on the OpenCL device if there is one.
file(GLOB gpu_test_sources CONFIGURE_DEPENDS gpu/*.cc)
add_executable(gpu_tests ${gpu_test_sources})
target_compile_options(gpu_tests PRIVATE -O0)
target_link_libraries(gpu_tests PRIVATE foveal_engine GTest::gtest_main)
if(TARGET foveal_backend_opencl)
  add_dependencies(gpu_tests foveal_backend_opencl)
endif()
add_test(NAME gpu COMMAND gpu_tests)
# PoCL's compiler leaks.
set_tests_properties(gpu PROPERTIES
  ENVIRONMENT "FOVEAL_BACKEND_PATH=${PROJECT_BINARY_DIR};LSAN_OPTIONS=detect_leaks=0")
