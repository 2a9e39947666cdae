#pragma once

#include <string>
#include <string_view>

/// Text from a model, made harmless in C.
namespace foveal::c {

/// Throws unless `name` can start public names and name a header.
void check_name(std::string_view name);

/// `prefix` and the letters and digits of `text`, with one underscore for each gap.
std::string identifier(std::string_view prefix, std::string_view text);

/// `text` without whatever could end a comment, continue a line or form a trigraph.
std::string comment_text(std::string_view text);

std::string upper_case(std::string text);

}  // namespace foveal::c
