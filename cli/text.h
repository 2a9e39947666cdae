#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// What the commands print.
namespace foveal::cli {

/// Control characters come out escaped, so that names in a file cannot drive the terminal.
void print_line(std::string_view line = "");
/// A note or an error, on standard error.
void tell(std::string_view message) noexcept;
/// Throws if anything printed was lost.
void flush_output();

using Table = std::vector<std::vector<std::string>>;
/// `alignment` has '<' or '>' for each column.
void print_table(std::string_view alignment, const Table& rows);

/// Such as "1.81 G".
std::string with_prefix(double amount);
/// Such as "float32[1, 1000]".
std::string type_text(int32_t dtype, std::span<const int64_t> shape);

}  // namespace foveal::cli
