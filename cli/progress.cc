#include "progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace foveal::cli {
namespace {

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(std::string label, int64_t total)
    : label_(std::move(label)), total_(total), is_wanted_(total > 1 && isatty(STDERR_FILENO)) {}

void Progress::advance(int64_t steps, std::string_view note) {
  constexpr std::chrono::milliseconds pause{100};
  constexpr size_t bar_columns = 24;
  done_ = std::min(done_ + steps, total_);
  const Clock::time_point now = Clock::now();
  if (!is_wanted_ || done_ == 0 || (is_shown_ && now - drawn_ < pause)) return;

  const double share = static_cast<double>(done_) / static_cast<double>(total_);
  const double seconds = std::chrono::duration<double>(now - start_).count();
  const auto left = static_cast<int64_t>(seconds / share - seconds);
  const std::string bar(static_cast<size_t>(share * bar_columns), '#');
  std::string line = fmt::format("{} [{:<{}}] {}/{}  {}:{:02} left  {}", label_, bar, bar_columns,
                                 done_, total_, left / 60, left % 60, note);
  // A line that wraps could not be drawn over.
  line.resize(std::min(line.size(), terminal_columns() - 1));
  std::fprintf(stderr, "\r%s\x1b[K", line.c_str());
  is_shown_ = true;
  drawn_ = now;
}

void Progress::clear() noexcept {
  if (std::exchange(is_shown_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace foveal::cli
