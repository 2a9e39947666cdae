find_package(GTest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *.cc)
add_executable(engine_tests ${test_sources})
target_compile_options(engine_tests PRIVATE -O0)
target_link_libraries(engine_tests PRIVATE foveal_engine GTest::gtest_main)
add_test(NAME engine COMMAND engine_tests)
