// Finds out whether the work in CUDA's blocking streams is the steps', or a job's beside them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "stepmeter/system/cuda_wait.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Holds a trial of two waits. If the host runs ahead, the work piles up with the steps: the second
/// wait comes after four times as many as the first, and takes longer. Another job's does not.
class BlockingStreams {
 public:
  /// The trial has shown that.
  [[nodiscard]] bool hold_steps() const noexcept { return hold_steps_; }
  /// The step of the second wait; 0 if none is due.
  [[nodiscard]] std::int64_t trial_step() const noexcept { return trial_step_; }
  /// The first wait has come to an end.
  [[nodiscard]] bool have_drained() const noexcept { return first_wait_ns_ > 0; }
  [[nodiscard]] bool have_kept_up() const noexcept { return shortest_kept_up_ns_.has_value(); }

  /// The device was idle at the end of a step that took `work_ns` without its read.
  void note_idle(std::int64_t work_ns, bool was_idle_before) noexcept {
    shortest_kept_up_ns_ = (std::min)(shortest_kept_up_ns_.value_or(work_ns), work_ns);
    trial_step_ = 0;
    if (hold_steps_ && was_idle_before) *this = {};
  }

  /// It was busy, with the work of at most `pending` steps. `is_free` says that a wait costs no
  /// figure. Else the trial begins only if the steps are too short to have waited themselves.
  void note_busy(CudaWait& cuda, std::int64_t step, std::int64_t pending, std::int64_t work_ns,
                 bool is_free) noexcept {
    constexpr std::int64_t launch_ns = 200'000;
    const bool only_launches =
        work_ns < (std::max)(launch_ns, shortest_kept_up_ns_.value_or(0) / 2);
    if (trial_step_ != 0 && step >= trial_step_) {
      trial_step_ = 0;
      const std::int64_t usual_ns = (std::max)(first_wait_ns_, work_ns);
      hold_steps_ = drain(cuda) && cuda.busy_ns() > usual_ns + usual_ns / 2;
    } else if (!was_tried_ && (is_free || only_launches)) {
      was_tried_ = true;
      // Beside another job, a trainer that waits in each step loses no more than the shorter limit.
      if (cuda.await_idle(only_launches ? 2'000'000'000 : 50'000'000) != DeviceState::idle) return;
      first_wait_ns_ = cuda.busy_ns();
      trial_step_ = step + 4 * pending;
    }
  }

  /// The steps' work has turned out to be in the default stream.
  void end_trial() noexcept { trial_step_ = first_wait_ns_ = 0; }

  /// Waits for as long as the steps' work could take. Returns whether it ended.
  bool drain(CudaWait& cuda) noexcept {
    if (have_drained() && cuda.await_idle(20 * first_wait_ns_) == DeviceState::busy)
      first_wait_ns_ = 0;
    return have_drained();
  }

 private:
  std::optional<std::int64_t> shortest_kept_up_ns_;
  std::int64_t first_wait_ns_ = 0;
  std::int64_t trial_step_ = 0;
  bool was_tried_ = false;
  bool hold_steps_ = false;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
