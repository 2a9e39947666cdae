# A driver needs its vendor's headers to build, and loads the vendor's libraries when it is used.
option(FOVEAL_OPENCL "Build the OpenCL back end, if its headers are found" ON)
option(FOVEAL_CUDA "Build the CUDA back end, if the toolkit is found" ON)

# The name is followed by the folders of the vendor's headers.
function(add_backend name)
  set(target foveal_backend_${name})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  add_library(${target} MODULE ${sources})
  target_include_directories(${target} PRIVATE . ../include)
  target_include_directories(${target} SYSTEM PRIVATE ${ARGN})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  message(STATUS "Building the ${name} back end")
endfunction()

if(FOVEAL_OPENCL)
  find_path(FOVEAL_OPENCL_HEADERS CL/cl.h)
  if(FOVEAL_OPENCL_HEADERS)
    add_backend(opencl ${FOVEAL_OPENCL_HEADERS})
  endif()
endif()

if(FOVEAL_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND AND TARGET CUDA::nvrtc AND TARGET CUDA::cublasLt)
    add_backend(cuda ${CUDAToolkit_INCLUDE_DIRS})
    # Where its libraries are looked for, after LD_LIBRARY_PATH and before the system's folders.
    set_target_properties(foveal_backend_cuda PROPERTIES BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  endif()
endif()
