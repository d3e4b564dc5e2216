// Follows how far CUDA's device has got with the steps, without getting in its way.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "stepmeter/engine/blocking_streams.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// At the last two steps of each interval it asks whether the device is idle. If so, that is all.
/// If not, it leaves a mark, and a step's work is done when the device has reached its mark.
class CudaFollower {
 public:
  explicit CudaFollower(std::int64_t first_step) noexcept
      : first_step_(first_step), idle_step_(first_step - 1) {}

  CudaWait cuda;

  [[nodiscard]] bool is_busy() const noexcept { return is_busy_; }
  [[nodiscard]] bool has_seen_work() const noexcept { return has_seen_work_; }
  /// By the end of the last interval, the device had not done the step before.
  [[nodiscard]] bool is_ahead() const noexcept { return is_ahead_; }
  [[nodiscard]] bool was_ever_ahead() const noexcept { return was_ever_ahead_; }
  [[nodiscard]] bool has_drained() const noexcept { return streams_.have_drained(); }
  /// In most intervals, so one step's time on the host says little.
  [[nodiscard]] bool host_ran_ahead() const noexcept { return intervals_ahead_ > 0; }

  /// The next step after `step` that needs a `look`.
  [[nodiscard]] std::int64_t next_look(std::int64_t step, std::int64_t closing) const noexcept {
    const std::int64_t next = (std::max)(step + 1, closing - 1);
    return streams_.trial_step() > step ? (std::min)(next, streams_.trial_step()) : next;
  }

  /// At the end of a step that took `work_ns` without its read.
  STEPMETER_COLD STEPMETER_RARE void look(std::int64_t step, std::int64_t work_ns,
                                          bool closes_interval) noexcept {
    const bool was_busy = is_busy_;
    const DeviceState state = ask();
    if (closes_interval) {
      is_ahead_ = cuda.await_mark(0) == DeviceState::busy;
      was_ever_ahead_ = was_ever_ahead_ || is_ahead_;
      // A program may also wait only in the steps that log.
      intervals_ahead_ += is_ahead_ || (was_busy && !is_busy_) ? 1 : -1;
    }
    if (state == DeviceState::idle) {
      idle_step_ = step;
      streams_.note_idle(work_ns, !was_busy);
    } else if (is_ahead_) {
      streams_.end_trial();
    } else if (state == DeviceState::busy && step > first_step_) {
      streams_.note_busy(cuda, step, step - idle_step_, work_ns, step == first_step_ + 1);
    }
  }

  /// No mark passes one that the device has not reached within the limit.
  STEPMETER_COLD STEPMETER_RARE DeviceState mark(std::int64_t step) noexcept {
    is_stuck_ = is_stuck_ && cuda.await_mark(0) == DeviceState::busy;
    const DeviceState state = ask();
    if (is_stuck_ || state == DeviceState::unknown) return DeviceState::unknown;
    if (is_busy_) cuda.mark(streams_.hold_steps());
    marked_step_ = step;
    return state;
  }

  /// More work may have followed the mark.
  void forget_mark() noexcept { marked_step_ = first_step_ - 2; }

  /// For the work up to `step`. With `drains`, the device may be left idle.
  STEPMETER_COLD STEPMETER_RARE DeviceState await(std::int64_t step, std::int64_t limit_ns,
                                                  bool drains) noexcept {
    DeviceState state = marked_step_ < step ? mark(step) : DeviceState::busy;
    if (state == DeviceState::unknown && !is_busy_) return DeviceState::idle;
    if (state == DeviceState::busy) state = cuda.await_mark(limit_ns);
    is_stuck_ = is_stuck_ || state == DeviceState::busy;
    forget_mark();
    if (state != DeviceState::idle || streams_.hold_steps()) return state;
    if (drains && is_busy_) streams_.drain(cuda);
    return drains || is_ahead_ || streams_.trial_step() == 0 ? state : DeviceState::unknown;
  }

  /// After the last `await`: for how long there still was work that may be the steps', though no
  /// mark has followed it. Empty if it did not end. Other streams are waited for only if no work
  /// has been seen in these, as that can break another thread's graph capture.
  STEPMETER_COLD std::optional<std::int64_t> await_rest(std::int64_t limit_ns,
                                                        bool is_last_meter) noexcept {
    const bool may_be_left = is_busy_ && !is_ahead_;
    ask();
    if (!may_be_left && (has_seen_work_ || !is_last_meter)) return 0;
    const DeviceState state =
        may_be_left ? cuda.await_idle(limit_ns) : cuda.await_all_streams(limit_ns);
    return state != DeviceState::busy ? std::optional(cuda.busy_ns()) : std::nullopt;
  }

  /// Of that work. Beside steps that took longer than it, under a second of it is another job's.
  [[nodiscard]] bool may_be_steps_work(std::int64_t left_ns, std::int64_t steps_ns) const noexcept {
    return !has_seen_work_ || left_ns > steps_ns ||
           (left_ns > 1'000'000'000 && !streams_.have_kept_up());
  }

 private:
  STEPMETER_COLD STEPMETER_RARE DeviceState ask() noexcept {
    const DeviceState state = cuda.await_idle(0);
    if (state != DeviceState::unknown) is_busy_ = state == DeviceState::busy;
    has_seen_work_ = has_seen_work_ || is_busy_;
    return state;
  }

  BlockingStreams streams_;
  std::int64_t first_step_;
  std::int64_t idle_step_;  ///< The last at whose end the device was seen idle.
  std::int64_t marked_step_ = first_step_ - 2;
  std::int64_t intervals_ahead_ = 0;  ///< Less the others.
  bool is_busy_ = false;              ///< When it was last asked.
  bool has_seen_work_ = false;
  bool is_ahead_ = false;
  bool was_ever_ahead_ = false;
  bool is_stuck_ = false;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
