# What `cmake --install` puts in a prefix. The prefix may be moved afterwards.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Back ends are found beside the library.
set(backends)
foreach(backend foveal_backend_opencl foveal_backend_cuda)
  if(TARGET ${backend})
    list(APPEND backends ${backend})
  endif()
endforeach()

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(foveal_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})

install(TARGETS foveal foveal_static EXPORT foveal INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS foveal_cli ${backends} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/foveal TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/foveal)
install(EXPORT foveal NAMESPACE foveal:: FILE fovealConfig.cmake DESTINATION ${config_dir})
write_basic_package_version_file(fovealConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/fovealConfigVersion.cmake DESTINATION ${config_dir})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(pc_link_options foveal_static INTERFACE_LINK_OPTIONS)
get_target_property(pc_dependencies foveal_static INTERFACE_LINK_LIBRARIES)
list(JOIN pc_dependencies " -l" pc_dependencies)
configure_file(cmake/foveal.pc.in foveal.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/foveal.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The native half of the Python package: the module, with the command and the libraries laid out
# below it as in a prefix. Only `--component python` installs it.
if(FOVEAL_BUILD_PYTHON)
  set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
  cmake_path(SET wheel_lib NORMALIZE bin/${bin_to_lib})
  set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/${wheel_lib})
  if(SKBUILD AND TARGET foveal_backend_cuda)
    # Where NVIDIA's wheels put their libraries, for CUDA 13 and for 12.
    file(RELATIVE_PATH to_nvidia /foveal/${wheel_lib} /nvidia)
    set(folders cu13 cuda_nvrtc cublas cudnn)
    list(TRANSFORM folders REPLACE ".+" "$ORIGIN/${to_nvidia}/\\0/lib")
    set_target_properties(foveal_backend_cuda PROPERTIES INSTALL_RPATH "${folders}")
  endif()
  install(TARGETS _native LIBRARY DESTINATION foveal ${in_wheel})
  install(TARGETS foveal foveal_cli ${backends}
    RUNTIME DESTINATION foveal/bin ${in_wheel}
    LIBRARY DESTINATION foveal/${wheel_lib} ${in_wheel} NAMELINK_SKIP)
endif()
