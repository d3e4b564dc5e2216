// A second opinion on the meter's figures, which owes nothing to the meter.
#pragma once

#include <chrono>
#include <cstdint>
#include <fstream>
#include <string>

namespace example {

class Stopwatch {
 public:
  /// If `laps` is a path, each step appends a line to it: its number and its seconds.
  explicit Stopwatch(const std::string& laps) : laps_(laps, std::ios::app) {}

  /// The time since the last step is not counted.
  void restart() { started_ = std::chrono::steady_clock::now(); }

  void lap(std::int64_t step, int images, bool is_warm) {
    const auto now = std::chrono::steady_clock::now();
    const double seconds = std::chrono::duration<double>(now - started_).count();
    started_ = now;
    if (laps_.is_open()) laps_ << step << ' ' << seconds << std::endl;
    if (!is_warm) return;
    seconds_ += seconds;
    images_ += images;
  }

  /// Over the steps after warm-up; 0 if there were none.
  [[nodiscard]] double rate() const { return seconds_ > 0 ? images_ / seconds_ : 0; }

 private:
  std::ofstream laps_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  double seconds_ = 0;
  double images_ = 0;
};

}  // namespace example
