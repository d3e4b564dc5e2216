// Follows a process's memory from one of its meters to the next.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

#include "stepmeter/diagnosis/memory_course.hpp"
#include "stepmeter/log/figures.hpp"
#include "stepmeter/system/usage.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Each open meter owns one. Only a meter that opens while no other is open takes a reading, so
/// meters that work side by side show no growth, and no two threads touch the readings at once.
class MeterInARow {
 public:
  MeterInARow() noexcept = default;
  MeterInARow(const MeterInARow&) = delete;
  MeterInARow& operator=(const MeterInARow&) = delete;
  ~MeterInARow() { close(); }

  STEPMETER_COLD void open() {
    is_open_ = true;
    is_alone_ = open_meters++ == 0;
    if (!is_alone_) return;
    if (readings == nullptr) readings = new MemoryCourse;  // A static meter may outlive any owner.
    bytes_ = memory_bytes().value_or(0);
    readings->add({static_cast<double>(reading_count++), static_cast<double>(bytes_)});
  }

  /// Once, before `close`. Empty unless the process has a leak. If this run's samples each take a
  /// quarter longer than the earlier runs' did, its model is larger, and needs more memory.
  STEPMETER_COLD std::optional<GrowthOverMeters> growth(const Figures& run) const {
    if (!is_open_ || !is_alone_) return std::nullopt;
    const auto earlier = static_cast<double>(reading_count - 1);
    const double cost = ratio(run.batch_ns, work_of(run)).value_or(0);
    const bool is_larger = cost * earlier > 1.25 * std::exchange(all_costs, all_costs + cost);
    const std::optional<MemoryRise> rise = readings->rise();
    if (!rise || is_larger ||
        !MemoryCourse::matters(rise->bytes_per_step * earlier, static_cast<double>(bytes_)))
      return std::nullopt;
    return GrowthOverMeters{rise->bytes_per_step, reading_count - 1, bytes_};
  }

  void close() noexcept {
    if (is_open_) --open_meters;
    is_open_ = false;
  }

 private:
  static inline std::atomic<int> open_meters{0};
  static inline MemoryCourse* readings = nullptr;
  static inline std::int64_t reading_count = 0;
  static inline double all_costs = 0;  ///< Of one sample in each run.

  bool is_open_ = false;
  bool is_alone_ = false;
  std::int64_t bytes_ = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
