// Follows a process's memory from one of its meters to the next.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "stepmeter/diagnosis/memory_course.hpp"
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

  /// Empty unless the process has a leak.
  STEPMETER_COLD std::optional<GrowthOverMeters> open() {
    is_open_ = true;
    if (open_meters++ > 0) return std::nullopt;
    if (readings == nullptr) readings = new MemoryCourse;  // A static meter may outlive any owner.
    const std::int64_t bytes = memory_bytes().value_or(0);
    const MemoryPoint now{static_cast<double>(reading_count++), static_cast<double>(bytes)};
    readings->add(now);
    const std::optional<MemoryRise> rise = readings->rise();
    if (!rise || !MemoryCourse::matters(rise->bytes_per_step * now.step, now.bytes))
      return std::nullopt;
    return GrowthOverMeters{rise->bytes_per_step, reading_count - 1, bytes};
  }

  void close() noexcept {
    if (is_open_) --open_meters;
    is_open_ = false;
  }

 private:
  static inline std::atomic<int> open_meters{0};
  static inline MemoryCourse* readings = nullptr;
  static inline std::int64_t reading_count = 0;

  bool is_open_ = false;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
