# `cpack` makes one Debian package of all that `cmake --install` gives.

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/deb_copyright.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The Foveal project")
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The command, the C library with its C and C++ headers, and
the files for CMake and pkg-config.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# CPack's own shlibs file would warn of each back end, as it has no SONAME.
set(control ${PROJECT_BINARY_DIR}/deb)
file(WRITE ${control}/shlibs "libfoveal ${PROJECT_VERSION_MAJOR} foveal (>= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# What a program needs to link libfoveal.a.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libexif-dev, libfarmhash-dev, libfmt-dev, libhwy-dev, \
libjpeg-dev, libpng-dev, libre2-dev, libwebp-dev")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
