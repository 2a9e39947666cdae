#include "text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "foveal/foveal.h"

namespace foveal::cli {
namespace {

void write_line(std::FILE* stream, std::string_view line) {
  for (const unsigned char byte : line) {
    if ((byte < ' ' && (byte != '\n' || stream == stdout)) || byte == 0x7f) {
      std::fprintf(stream, "\\x%02x", byte);
    } else {
      std::fputc(byte, stream);
    }
  }
  std::fputc('\n', stream);
}

}  // namespace

void print_line(std::string_view line) { write_line(stdout, line); }

void tell(std::string_view message) noexcept {
  std::fputs("foveal: ", stderr);
  write_line(stderr, message);
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

void print_table(std::string_view alignment, const Table& rows) {
  // One long name should not push every row apart.
  constexpr size_t widest = 64;
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::clamp(row[i].size(), widths[i], widest);
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - std::min(widths[i], row[i].size()), ' ');
      line += (alignment[i] == '<' ? row[i] + gap : gap + row[i]) + "  ";
    }
    print_line(line.erase(line.find_last_not_of(' ') + 1));
  }
}

std::string with_prefix(double amount) {
  std::string_view prefixes = "kMGTP";
  if (amount < 1000) return fmt::format("{:.0f} ", amount);
  amount /= 1000;
  while (amount >= 999.5 && prefixes.size() > 1) {
    amount /= 1000;
    prefixes.remove_prefix(1);
  }
  return fmt::format("{:.3g} {}", amount, prefixes.front());
}

std::string type_text(int32_t dtype, std::span<const int64_t> shape) {
  return fmt::format("{}[{}]", foveal_dtype_name(dtype), fmt::join(shape, ", "));
}

}  // namespace foveal::cli
