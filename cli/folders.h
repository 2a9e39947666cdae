#pragma once

#include <string>
#include <vector>

namespace foveal::cli {

/// The paths of the files that are named as images, in a folder and the folders within it, sorted.
/// Hidden files and folders are left out.
std::vector<std::string> images_in(const std::string& folder);
/// Likewise for .npy files.
std::vector<std::string> arrays_in(const std::string& folder);
/// The paths of the folders directly within one, sorted, but for the hidden ones.
std::vector<std::string> folders_in(const std::string& folder);

}  // namespace foveal::cli
