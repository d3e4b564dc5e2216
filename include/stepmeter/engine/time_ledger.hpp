// The only reader of the clock, which books every nanosecond exactly once.
#pragma once

#include <algorithm>
#include <cstdint>

#include "stepmeter/api/records.hpp"
#include "stepmeter/engine/clock.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Steps, reads and phases are timed in "work time", which stands still during pauses, waits for
/// the device and the meter's own work. That takes those out of whatever they fall in.
class TimeLedger {
 public:
  explicit TimeLedger(Clock clock) noexcept : clock_(clock) {}

  void start() noexcept { started_ns_ = stamped_ns_ = work_origin_ns_ = clock_.now_ns(); }

  /// Reads the clock and returns work time. Not for use during a pause.
  STEPMETER_HOT std::int64_t stamp_running() noexcept {
    stamped_ns_ = clock_.now_ns();
    return stamped_ns_ - work_origin_ns_;
  }

  /// Reads the clock and returns work time.
  std::int64_t stamp() noexcept {
    if (!paused_) return stamp_running();
    parts.paused += set_aside();
    return stamped_ns_ - work_origin_ns_;
  }

  /// Keeps the time since the last stamp out of work time, and returns it for the caller to book.
  [[nodiscard]] std::int64_t set_aside() noexcept {
    const std::int64_t before_ns = stamped_ns_;
    stamped_ns_ = clock_.now_ns();
    work_origin_ns_ += stamped_ns_ - before_ns;
    return stamped_ns_ - before_ns;
  }

  /// Makes so much of what was set aside work time again. It is the step's, but is not its read.
  void put_back(std::int64_t ns) noexcept {
    work_origin_ns_ -= ns;
    read_since_ns_ += ns;
  }

  /// Returns the work time from the last `claim` to `work_ns`, for the caller to book.
  [[nodiscard]] STEPMETER_HOT std::int64_t claim(std::int64_t work_ns) noexcept {
    const std::int64_t claimed = unclaimed(work_ns);
    claimed_ns_ = read_since_ns_ = work_ns;
    return claimed;
  }

  /// The same for only the next `ns` of it.
  void claim_next(std::int64_t ns) noexcept {
    claimed_ns_ += ns;
    read_since_ns_ = (std::max)(read_since_ns_, claimed_ns_);
  }

  [[nodiscard]] std::int64_t unclaimed(std::int64_t work_ns) const noexcept {
    return work_ns - claimed_ns_;
  }

  /// Of a step that begins at `work_ns`.
  [[nodiscard]] STEPMETER_HOT std::int64_t read_ns(std::int64_t work_ns) const noexcept {
    return work_ns - read_since_ns_;
  }

  /// Takes effect from the last stamp.
  void set_paused(bool paused) noexcept { paused_ = paused; }

  [[nodiscard]] STEPMETER_HOT std::int64_t stamped_ns() const noexcept { return stamped_ns_; }

  /// Work time at the last stamp.
  [[nodiscard]] std::int64_t work_ns() const noexcept { return stamped_ns_ - work_origin_ns_; }

  /// Wall time at the last stamp.
  [[nodiscard]] std::int64_t elapsed_ns() const noexcept { return stamped_ns_ - started_ns_; }

  /// Wall time now. It leaves no stamp.
  [[nodiscard]] std::int64_t peek_ns() noexcept { return clock_.now_ns() - started_ns_; }

  TimeParts parts;

 private:
  Clock clock_;
  std::int64_t started_ns_ = 0;
  std::int64_t stamped_ns_ = 0;
  std::int64_t work_origin_ns_ = 0;
  std::int64_t claimed_ns_ = 0;
  std::int64_t read_since_ns_ = 0;
  bool paused_ = false;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
