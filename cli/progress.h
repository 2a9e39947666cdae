#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace foveal::cli {

/// A bar on the last line of standard error, if that is a terminal, until it is destroyed.
class Progress {
 public:
  Progress(std::string label, int64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// `note` is shown after the bar.
  void advance(int64_t steps = 1, std::string_view note = "");
  /// Makes room for other output. The bar comes back as it advances.
  void clear() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  int64_t total_;
  int64_t done_ = 0;
  bool is_wanted_;
  bool is_shown_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_ = start_;
};

}  // namespace foveal::cli
