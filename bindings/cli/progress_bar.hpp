#pragma once

#include <unistd.h>

#include <iostream>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace lanefold::cli {

/// One line on a terminal's standard error, which is wiped at the end. Threads may share it.
class ProgressBar {
 public:
  ProgressBar(std::string_view label, double total) : label_(label), total_(total) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (shown_ >= 0) std::cerr << "\r\x1b[K";
  }

  /// Shows what is done, and counts this much more for the next time.
  void begin(double amount) {
    if (!is_terminal_) return;
    constexpr int width = 40;
    const std::lock_guard lock(mutex_);
    const auto percent = static_cast<int>(100 * std::exchange(done_, done_ + amount) / total_);
    if (std::exchange(shown_, percent) == percent) return;
    std::string bar(percent * width / 100, '#');
    bar.resize(width, '.');
    std::cerr << "\r" + label_ + " [" + bar + "] " + std::to_string(percent) + "%";
  }

 private:
  std::string label_;
  double total_;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  std::mutex mutex_;
  double done_ = 0;
  int shown_ = -1;
};

}  // namespace lanefold::cli
