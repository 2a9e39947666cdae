# Puts the files of src/api/page together as one page, in a header with the text on each side of
# the report.

set(page_folder ${PROJECT_SOURCE_DIR}/src/api/page)
file(GLOB page_files ${page_folder}/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})

set(script "")
foreach(part IN ITEMS model layout scene painter graph details steps memory main)
  file(READ ${page_folder}/${part}.js text)
  string(APPEND script "${text}\n")
endforeach()
file(READ ${page_folder}/page.css style)
file(READ ${page_folder}/page.html page)
set(report ")page\";\ninline constexpr std::string_view page_after_report = R\"page(")
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT page/outline_page.h @ONLY CONTENT [[
#pragma once
#include <string_view>
inline constexpr std::string_view page_before_report = R"page(@page@)page";
]])
target_include_directories(foveal PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page)
