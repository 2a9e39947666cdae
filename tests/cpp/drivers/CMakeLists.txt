# These load the plug-ins as Foveal does, and call them directly.
add_executable(driver_tests driver_test.cc cuda_libraries_test.cc)
target_compile_options(driver_tests PRIVATE -O0)
target_compile_definitions(driver_tests PRIVATE PLUGIN_FOLDER="${PROJECT_BINARY_DIR}")
target_include_directories(driver_tests PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(driver_tests PRIVATE GTest::gtest_main ${CMAKE_DL_LIBS})
add_test(NAME drivers COMMAND driver_tests)

if(TARGET foveal_backend_cuda)
  find_package(CUDAToolkit REQUIRED)
  # One library under the names of all four of NVIDIA's. The Python tests use it too.
  set(mock_folder ${PROJECT_BINARY_DIR}/mock_cuda)
  file(GLOB mock_sources CONFIGURE_DEPENDS mock_cuda/*.cc)
  add_library(mock_cuda MODULE ${mock_sources})
  # Its files are linted where they lie, by their own settings.
  set_target_properties(mock_cuda PROPERTIES UNITY_BUILD OFF
    CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${mock_folder})
  target_compile_options(mock_cuda PRIVATE -O0)
  target_link_libraries(mock_cuda PRIVATE ${CMAKE_DL_LIBS})
  # A misaligned vector traps, as it does on a GPU.
  target_compile_definitions(mock_cuda PRIVATE "MOCK_COMPILE_COMMAND=\"\
${CMAKE_CXX_COMPILER} -std=c++20 -shared -fPIC -w -fsanitize=alignment \
-fsanitize-undefined-trap-on-error -include '${CMAKE_CURRENT_SOURCE_DIR}/mock_cuda/cuda_on_host.h'\"")
  foreach(target mock_cuda driver_tests)
    target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  endforeach()

  file(MAKE_DIRECTORY ${mock_folder})
  set(major ${CUDAToolkit_VERSION_MAJOR})
  foreach(name libcuda.so.1 libnvrtc.so.${major} libcublasLt.so.${major} libcudnn.so.9)
    file(CREATE_LINK libmock_cuda.so ${mock_folder}/${name} SYMBOLIC)
  endforeach()
  set_tests_properties(drivers PROPERTIES
    ENVIRONMENT "LD_LIBRARY_PATH=${mock_folder};FOVEAL_CUDA_LIBRARIES=always")
endif()
