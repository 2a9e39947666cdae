find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS *.cc)
add_executable(foveal_cli ${cli_sources})
target_link_libraries(foveal_cli PRIVATE foveal CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# The work is done in the library, and these headers are slow to optimise.
target_compile_options(foveal_cli PRIVATE -Og)
set_target_properties(foveal_cli PROPERTIES
  OUTPUT_NAME foveal
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
