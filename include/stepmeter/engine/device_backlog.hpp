// What the waits so far tell of the work that a device has still to do.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "stepmeter/api/version.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Remembers where the device was last seen idle, and what the steps before that took. `host_ns` is
/// all the time that steps have taken on the host so far.
class DeviceBacklog {
 public:
  explicit DeviceBacklog(std::int64_t step) noexcept : step_(step) {}

  void add_wait(std::int64_t ns) noexcept { waited_ns_ += ns; }

  /// After a wait for the work up to `step`. Returns how much longer than usual it was: that much
  /// is a stall on the device. A stall on the host shortens one wait, so the longer of the last two
  /// is the usual one.
  std::int64_t note_wait(std::int64_t step, std::int64_t host_ns) noexcept {
    const std::int64_t wait_ns = std::exchange(waited_ns_, 0);
    const std::int64_t steps = step - step_;
    const std::int64_t steps_ns = host_ns - host_ns_ + wait_ns;
    note_idle(step, host_ns);
    if (steps <= 0) return 0;
    step_ns_ = steps_ns / steps;
    longest_step_ns_ = (std::max)(longest_step_ns_, step_ns_);
    const std::int64_t usual_ns = (std::max)(last_wait_ns_, earlier_wait_ns_);
    earlier_wait_ns_ = std::exchange(last_wait_ns_, wait_ns / steps);
    return usual_ns >= 0 && last_wait_ns_ > usual_ns ? wait_ns - usual_ns * steps : 0;
  }

  void note_idle(std::int64_t step, std::int64_t host_ns) noexcept {
    step_ = step;
    host_ns_ = host_ns;
  }

  /// There has been a wait.
  [[nodiscard]] bool is_known() const noexcept { return last_wait_ns_ >= 0; }

  [[nodiscard]] std::int64_t step_ns() const noexcept { return step_ns_; }
  /// The most that the steps between two waits took on average.
  [[nodiscard]] std::int64_t longest_step_ns() const noexcept { return longest_step_ns_; }

  /// What a wait at the end of `step` would take, by the last one: no more for each step, and no
  /// more than makes the steps as long.
  [[nodiscard]] std::int64_t expected_wait_ns(std::int64_t step,
                                              std::int64_t host_ns) const noexcept {
    return (std::max)(std::int64_t{0},
                      (std::min)(for_steps_to(step, last_wait_ns_),
                                 for_steps_to(step, step_ns_) - (host_ns - host_ns_)));
  }

  [[nodiscard]] std::int64_t longest_wait_ns(std::int64_t step) const noexcept {
    return for_steps_to(step, longest_step_ns_);
  }

 private:
  [[nodiscard]] std::int64_t for_steps_to(std::int64_t step, std::int64_t each_ns) const noexcept {
    return static_cast<std::int64_t>(
        std::clamp(static_cast<double>(step - step_) * static_cast<double>(each_ns), 0.0, 1e18));
  }

  std::int64_t step_;
  std::int64_t host_ns_ = 0;
  std::int64_t waited_ns_ = 0;  ///< Since then.
  // These are for each step.
  std::int64_t step_ns_ = 0;
  std::int64_t longest_step_ns_ = 0;
  std::int64_t last_wait_ns_ = -1;
  std::int64_t earlier_wait_ns_ = -1;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
