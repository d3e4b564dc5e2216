// Tells a leak from healthy growth, by the floor of a run's memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "stepmeter/diagnosis/series.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// A reading of memory, or the lowest of several in a row.
struct MemoryPoint {
  double step = 0;
  double bytes = 0;

  void merge(const MemoryPoint& later) noexcept {
    if (bytes <= 0 || later.bytes < bytes) *this = later;
  }
};

/// The line along which the floor rises.
struct MemoryRise {
  MemoryPoint through;
  double bytes_per_step = 0;

  [[nodiscard]] double bytes_at(double step) const noexcept {
    return through.bytes + bytes_per_step * (step - through.step);
  }

  /// Whether memory grew at least half as fast between two readings.
  [[nodiscard]] bool is_kept_up(const MemoryPoint& from, const MemoryPoint& to) const noexcept {
    return to.bytes - from.bytes >= bytes_per_step * (to.step - from.step) / 2;
  }
};

/// Owns a run's readings in at most 64 points. The floor at a step is the least memory from there
/// on, so neither a peak nor a sawtooth raises it.
class MemoryCourse {
 public:
  /// Less than this over a whole run is the allocator's doing.
  static constexpr double least_growth_bytes = 12 << 20;

  /// An eighth of the memory is more than fragments and pools add late in a run.
  static bool matters(double grown_bytes, double bytes) noexcept {
    return grown_bytes >= least_growth_bytes && grown_bytes >= bytes / 8;
  }

  /// A rise needs so many readings after the first quarter.
  explicit MemoryCourse(std::size_t fewest_points = 5) : fewest_points_(fewest_points) {
    points_.reserve();
  }

  /// In order of step.
  void add(const MemoryPoint& reading) { points_.next().merge(reading); }

  /// Whether there are enough readings for `rise` to find one.
  [[nodiscard]] bool can_tell() const noexcept {
    return points_.points().size() - points_.points().size() / 4 >= fewest_points_;
  }

  /// The floor must rise steadily through the last three quarters of the readings. The last quarter
  /// will do if it leaves all earlier memory far below.
  [[nodiscard]] STEPMETER_RARE std::optional<MemoryRise> rise() const noexcept {
    const std::size_t count = points_.points().size();
    if (const auto whole = rise_from(count / 4)) return whole;
    const std::size_t late = count - count / 4;
    double highest = 0;
    for (std::size_t at = 0; at < late; ++at)
      highest = (std::max)(highest, points_.points()[at].bytes);
    if (late == count || points_.points().back().bytes < 1.125 * highest + least_growth_bytes)
      return std::nullopt;
    return rise_from(late);
  }

 private:
  [[nodiscard]] MemoryPoint floor_at(std::size_t first) const noexcept {
    MemoryPoint floor;
    for (std::size_t at = first; at < points_.points().size(); ++at)
      floor.merge(points_.points()[at]);
    return floor;
  }

  /// The rate is the median of the slopes in the three thirds of the way, so that neither a late
  /// beginning nor a peak at the end bends it. It is steady if no third has under half of that.
  [[nodiscard]] STEPMETER_RARE std::optional<MemoryRise> rise_from(
      std::size_t first) const noexcept {
    const std::size_t count = points_.points().size() - first;
    if (count < fewest_points_) return std::nullopt;
    const auto floor_after = [&](std::size_t thirds) {
      return floor_at(first + (count - 1) * thirds / 3);
    };
    const auto slope_in = [&](std::size_t third) {
      const MemoryPoint begin = floor_after(third);
      const MemoryPoint end = floor_after(third + 1);
      return (end.bytes - begin.bytes) / (std::max)(end.step - begin.step, 1.0);
    };
    if (floor_after(3).bytes - floor_after(0).bytes < least_growth_bytes / 3) return std::nullopt;
    const double lesser = (std::min)(slope_in(0), slope_in(1));
    const double rate = std::clamp(slope_in(2), lesser, (std::max)(slope_in(0), slope_in(1)));
    if (rate <= 0 || (std::min)(lesser, slope_in(2)) < rate / 2) return std::nullopt;
    return MemoryRise{floor_after(2), rate};
  }

  std::size_t fewest_points_;
  Series<MemoryPoint, 64> points_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
