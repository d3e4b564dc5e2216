// The source of time stamps: the machine's clocks, or one that a test advances by hand.
#pragma once

#include <chrono>
#include <cstdint>

#include "stepmeter/api/manual_clock.hpp"

STEPMETER_NAMESPACE_BEGIN

namespace detail {

/// The machine's two clocks. A test puts its own in their place.
struct MachineTime {
  static std::int64_t ns() noexcept { return steady_ns(); }

  /// The CPU's cycle counter; 0 where we know of none.
  STEPMETER_HOT static std::uint64_t ticks() noexcept {
#if defined(__GNUC__) && defined(__x86_64__)
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return high << 32U | low;
#elif defined(__GNUC__) && defined(__aarch64__)
    std::uint64_t count = 0;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
#else
    return 0;
#endif
  }
};

/// The cycle counter only bridges the millisecond after a reading of the steady clock. So totals
/// are the steady clock's, no calibration is waited for, and a counter that jumps is found at once.
template <class Time>
class BasicClock {
 public:
  explicit BasicClock(const ManualClock* manual = nullptr, bool use_counter = false) noexcept
      : use_counter_(use_counter && manual == nullptr), manual_(manual) {}

  /// Never less than the reading before.
  STEPMETER_HOT std::int64_t now_ns() noexcept {
    if (!use_counter_) return STEPMETER_RARELY(manual_) ? manual_->now().count() : Time::ns();
    const std::uint64_t ticks = Time::ticks() - anchor_ticks_;
    const std::int64_t ns = STEPMETER_RARELY(ticks >= reach_ticks_)
                                ? read_steady_clock()
                                : anchor_ns_ + static_cast<std::int64_t>(ticks * scale_ >> 32U);
    if (STEPMETER_RARELY(ns < latest_ns_)) return latest_ns_;
    return latest_ns_ = ns;
  }

 private:
  /// The counter is trusted for as long as each stretch gives it the rate of the one before.
  STEPMETER_RARE std::int64_t read_steady_clock() noexcept {
    constexpr std::int64_t stretch_ns = 1'000'000;
    const std::int64_t ns = Time::ns();
    reach_ticks_ = 0;
    if (ns - anchor_ns_ < stretch_ns) return ns;
    const std::uint64_t ticks = Time::ticks();
    const double rate =
        static_cast<double>(ticks - anchor_ticks_) / static_cast<double>(ns - anchor_ns_);
    if (rate > 1e-3 && rate < 1e3 && rate > ticks_per_ns_ * 0.9995 &&
        rate < ticks_per_ns_ * 1.0005) {
      reach_ticks_ = static_cast<std::uint64_t>(1.05 * stretch_ns * rate);
      scale_ = static_cast<std::uint64_t>(0x1p32 / rate);
    }
    ticks_per_ns_ = rate;
    anchor_ticks_ = ticks;
    return anchor_ns_ = ns;
  }

  bool use_counter_;
  const ManualClock* manual_;
  std::uint64_t anchor_ticks_ = 0;
  std::uint64_t reach_ticks_ = 0;
  std::uint64_t scale_ = 0;  ///< Nanoseconds for 2^32 ticks.
  std::int64_t anchor_ns_ = 0;
  std::int64_t latest_ns_ = 0;
  double ticks_per_ns_ = 0;
};

using Clock = BasicClock<MachineTime>;

}  // namespace detail
STEPMETER_NAMESPACE_END
