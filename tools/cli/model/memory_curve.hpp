// A run's memory over its steps, in bounded memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

namespace stepmeter::cli {

/// Holds at most 256 points, each the highest reading in its steps, whatever order they come in.
class MemoryCurve {
 public:
  struct Point {
    std::int64_t step = 0;
    std::int64_t bytes = 0;
  };

  void add(Point point) {
    constexpr std::size_t most_points = 256;
    keep(point);
    while (points_.size() > most_points) {
      ++width_bits_;
      for (const auto& entry : std::exchange(points_, {})) keep(entry.second);
    }
  }

  /// In order of step.
  [[nodiscard]] const std::map<std::int64_t, Point>& points() const { return points_; }

  std::int64_t rank = 0;  ///< Of a job: the one that grows fastest, or else the largest.

 private:
  void keep(Point point) {
    Point& kept = points_.try_emplace(points_.end(), point.step >> width_bits_, point)->second;
    if (std::pair(point.bytes, point.step) > std::pair(kept.bytes, kept.step)) kept = point;
  }

  std::map<std::int64_t, Point> points_;
  int width_bits_ = 0;
};

}  // namespace stepmeter::cli
