add_executable(call_cost call_cost.cc)
target_link_libraries(call_cost PRIVATE foveal)
