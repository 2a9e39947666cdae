# Run by CPack, once the package's files are in place.

set(docs ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share/doc/foveal)
execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/../tools/notices OUTPUT_FILE ${docs}/copyright
  COMMAND_ERROR_IS_FATAL ANY)
