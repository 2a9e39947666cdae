add_executable(classify_c classify.c)
set_target_properties(classify_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(classify_c PRIVATE foveal::foveal)

add_executable(classify_cpp classify.cc)
target_link_libraries(classify_cpp PRIVATE foveal::foveal)
