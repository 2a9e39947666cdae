# A user's project, in the one language that `language` names.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES ${language})
set(CMAKE_CXX_STANDARD 20)

if(checkout)
  add_subdirectory(${checkout} foveal)
else()
  find_package(foveal ${version} REQUIRED)
endif()

foreach(library foveal static)
  add_executable(with_${library} ${source})
  target_link_libraries(with_${library} PRIVATE foveal::${library})
endforeach()
