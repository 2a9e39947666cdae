# libfoveal.a is the shared library's code as one object, in which only the C functions are global.

set(merged ${PROJECT_BINARY_DIR}/foveal.o)
set(objects $<TARGET_OBJECTS:foveal> $<TARGET_OBJECTS:foveal_engine>)
set(localize ${CMAKE_CURRENT_LIST_DIR}/localize.cmake)
add_custom_command(OUTPUT ${merged}
  # Left in their COMDAT groups, inline functions would be dropped for a program's own copies, which
  # local symbols cannot reach.
  COMMAND ${CMAKE_CXX_COMPILER} $<$<BOOL:${CMAKE_CXX_COMPILER_TARGET}>:--target=${CMAKE_CXX_COMPILER_TARGET}>
    -r -nostdlib -Wl,--force-group-allocation -o ${merged} ${objects}
  COMMAND ${CMAKE_COMMAND} -Dobject=${merged} -Dnm=${CMAKE_NM} -Dobjcopy=${CMAKE_OBJCOPY}
    -P ${localize}
  DEPENDS foveal foveal_engine ${objects} ${localize}
  COMMENT "Merging the objects of libfoveal.a"
  COMMAND_EXPAND_LISTS VERBATIM)

add_library(foveal_static STATIC ${merged})
add_library(foveal::static ALIAS foveal_static)
target_include_directories(foveal_static INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# By name, so that the installed package needs no other package's configuration.
target_link_libraries(foveal_static INTERFACE
  fmt hwy jpeg png z exif re2 webpdemux webp farmhash stdc++ m dl pthread)
target_link_options(foveal_static INTERFACE ${host_link_options})
set_target_properties(foveal_static PROPERTIES
  OUTPUT_NAME foveal
  EXPORT_NAME static
  LINKER_LANGUAGE C
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  EXCLUDE_FROM_ALL $<NOT:$<BOOL:${PROJECT_IS_TOP_LEVEL}>>)
