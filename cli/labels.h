#pragma once

#include <string>
#include <vector>

namespace foveal::cli {

/// Reads the names of `count` classes from UTF-8 text: one a line, numbered or not, or JSON that
/// holds a list, or an object that pairs names with numbers, alone or under "id2label".
std::vector<std::string> read_labels(const std::string& path, size_t count);

}  // namespace foveal::cli
