add_executable(classify_c classify.c)
set_target_properties(classify_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(classify_c PRIVATE foveal::foveal)

add_executable(classify_cpp classify.cc)
target_link_libraries(classify_cpp PRIVATE foveal::foveal)

add_executable(async_runs async_runs.cc)
target_link_libraries(async_runs PRIVATE foveal::foveal)

# A plug-in needs the headers, but not the library.
add_library(shrink_plugin MODULE shrink_plugin.c)
set_target_properties(shrink_plugin PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_include_directories(shrink_plugin PRIVATE ../include)

add_library(foveal_backend_toy MODULE toy_npu.c)
set_target_properties(foveal_backend_toy PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
target_include_directories(foveal_backend_toy PRIVATE ../include)
