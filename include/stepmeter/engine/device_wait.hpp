// Gives an asynchronous device's time to the steps: by the program's `sync`, or else CUDA's driver.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <utility>

#include "stepmeter/engine/cuda_follower.hpp"
#include "stepmeter/engine/device_backlog.hpp"
#include "stepmeter/engine/device_warnings.hpp"
#include "stepmeter/engine/record_builder.hpp"
#include "stepmeter/engine/schedule.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// What a step ends beside itself. After a `stage`, the next step's time must be kept apart.
enum class StepEnd { nothing, interval, stage, run };

/// Decides whether to wait, and books the time. From a wait that was not completed to the next that
/// is, the device is behind by an unknown time, and no interval has a rate.
class DeviceWait {
 public:
  STEPMETER_COLD DeviceWait(Callbacks& callbacks, TimeLedger& ledger, RecordBuilder& records,
                            const Schedule& schedule, Run& run)
      : callbacks_(callbacks),
        ledger_(ledger),
        records_(records),
        schedule_(schedule),
        backlog_(schedule.first() - 1),
        follower_(schedule.first()),
        warnings_(callbacks, run.options) {
    if (follows_cuda()) name_cuda_device(run, end_.description);
  }

  /// Whether a step's end on the host is known to be none on the device.
  [[nodiscard]] bool is_in_use() const noexcept { return callbacks_.sync || has_cuda(); }
  [[nodiscard]] bool has_cuda() const noexcept { return !end_.description.empty(); }
  [[nodiscard]] bool is_behind() const noexcept { return is_behind_; }
  [[nodiscard]] bool is_unwinding() const noexcept {
    return std::uncaught_exceptions() > exceptions_at_open_;
  }

  /// With a device, a step's length on the host tells nothing until a wait has shown the rest.
  [[nodiscard]] bool knows_typical_steps(std::int64_t step) const noexcept {
    return is_in_use() ? has_typical_wait_ : schedule_.is_typical(step);
  }

  void note_first_step() noexcept { gaps_before_steps_ns_ = gaps_ns(); }
  /// The run has failed, perhaps for a device that will never answer.
  void abandon() noexcept { is_abandoned_ = true; }
  void note_step_length(std::int64_t ns) noexcept {
    longest_step_ns_ = (std::max)(longest_step_ns_, ns);
  }

  /// The next step after `step` that needs `after_step`, which is at the latest `closing`.
  [[nodiscard]] std::int64_t next_stop(std::int64_t step, std::int64_t closing) const noexcept {
    if (callbacks_.waits_for_cuda && step <= schedule_.first()) return step + 1;
    return has_cuda() ? follower_.next_look(step, closing) : closing;
  }

  /// Follows the stamp at the end of a step, which took `work_ns` without its read. Returns what
  /// the wait took beyond the usual.
  STEPMETER_RARE std::int64_t after_step(std::int64_t step, StepEnd end,
                                         std::int64_t work_ns) noexcept {
    if (!follows_cuda()) return end == StepEnd::nothing ? 0 : wait(step, 0);
    follower_.look(step, work_ns, end != StepEnd::nothing);
    // The device keeps the last step's work for the time of the next read.
    const bool lags = end == StepEnd::interval && follower_.is_busy();
    const std::int64_t stall_ns =
        end == StepEnd::nothing ? 0 : wait(lags ? step - 1 : step, 0, !lags);
    follower_.mark(step);
    add_to_steps(ledger_.set_aside());
    if (end == StepEnd::run && !follower_.has_seen_work()) check_end(step);
    return stall_ns;
  }

  /// Follows a stamp, and waits for the steps up to `step`. Returns what it took beyond the usual.
  /// The program may have waited already, in the `gap_ns` since its last step: the part of that gap
  /// that the wait would have taken goes to the steps.
  STEPMETER_RARE std::int64_t wait(std::int64_t step, std::int64_t gap_ns,
                                   bool drains = true) noexcept {
    const std::int64_t steps_host_ns = host_ns() - gap_ns;
    const std::int64_t expected_ns =
        is_behind_ ? 0 : backlog_.expected_wait_ns(step, steps_host_ns);
    if (std::exchange(last_step_, step) != step) gaps_by_last_step_ns_ = gaps_ns();
    if (drains && gap_ns == 0) follower_.forget_mark();
    // A device that has a step to do works on while the meter writes its records.
    const std::int64_t own_ns = ledger_.parts.meter - meter_ns_;
    const std::int64_t overlap_ns =
        follower_.is_ahead() ? (std::min)(own_ns, backlog_.step_ns()) : 0;
    meter_ns_ = ledger_.parts.meter -= overlap_ns;
    add_to_steps(overlap_ns);
    const DeviceState state = try_to_wait(step, drains);
    if (!is_in_use()) return backlog_.note_idle(step, steps_host_ns), 0;
    const std::int64_t wait_ns = ledger_.set_aside();
    const std::int64_t hidden_ns =
        is_behind_ ? 0 : std::clamp(expected_ns - wait_ns, std::int64_t{0}, gap_ns);
    ledger_.claim_next(hidden_ns);
    add_to_steps(wait_ns + hidden_ns);
    has_typical_wait_ = has_typical_wait_ || schedule_.is_typical(step);
    callbacks_.page.note_length(wait_ns, has_typical_wait_);
    // The program destroyed its context while the last steps' work must still have been running.
    if (state == DeviceState::absent && expected_ns > 2 * hidden_ns + one_ms) fall_behind();
    if (is_behind_) return 0;
    if (const auto before_ns = std::exchange(gaps_at_giving_up_ns_, std::nullopt))
      end_.unseen_ns += gaps_ns() + gap_ns - *before_ns;
    const std::int64_t stall_ns = backlog_.note_wait(step, steps_host_ns);
    backlog_.note_idle(step, steps_host_ns + hidden_ns);
    return stall_ns;
  }

  /// For work that is no step's. The caller books the time.
  void wait_for_other_work(std::int64_t step) noexcept {
    follower_.forget_mark();
    try_to_wait(step, true);
  }

  /// Follows the last `wait`.
  STEPMETER_COLD DeviceEnd finish(std::int64_t step) noexcept {
    if (is_behind_ && follows_cuda()) wait(step, 0);
    check_end(step);
    if (has_cuda() && !callbacks_.fork_watch.forked()) follower_.cuda.release();
    if (is_behind_) end_.unseen_ns += backlog_.expected_wait_ns(step, host_ns());
    end_.is_unknown =
        end_.is_unknown || gaps_at_giving_up_ns_ || (is_behind_ && !backlog_.is_known());
    end_.host_ran_ahead = follower_.host_ran_ahead();
    if (!has_cuda()) warnings_.check_for_other_device();
    return std::move(end_);
  }

 private:
  static constexpr std::int64_t one_ms = 1'000'000;

  [[nodiscard]] std::int64_t host_ns() const noexcept {
    return ledger_.work_ns() - ledger_.parts.outside;
  }
  /// The time in which the program could have waited for the device unseen.
  [[nodiscard]] std::int64_t gaps_ns() const noexcept {
    return ledger_.parts.outside + ledger_.parts.paused - gaps_before_steps_ns_;
  }
  [[nodiscard]] bool may_wait() const noexcept { return !is_abandoned_ && !is_unwinding(); }

  /// For work that may be anybody's. The steps' own gets twice as long, and what it usually takes.
  [[nodiscard]] std::int64_t patience_ns() const noexcept {
    const std::int64_t longest_ns = (std::max)(longest_step_ns_, backlog_.longest_step_ns());
    return (std::max)(10'000 * one_ms, 5 * (std::min)(longest_ns, INT64_MAX / 100));
  }

  STEPMETER_RARE bool follows_cuda() noexcept {
    if (!callbacks_.waits_for_cuda || callbacks_.fork_watch.forked() || !may_wait() ||
        !follower_.cuda.has_context())
      return false;
    if (!has_cuda())
      callbacks_.guarded(Callbacks::own_work, [&] { follower_.cuda.describe(end_.description); });
    return true;
  }

  STEPMETER_RARE DeviceState try_to_wait(std::int64_t step, bool drains) noexcept {
    DeviceState state = DeviceState::absent;
    if (!may_wait()) {
      if (is_in_use()) state = DeviceState::unknown;
    } else if (callbacks_.sync || follows_cuda()) {
      callbacks_.page.mark_now(drains ? step : step + 1, scope_code(ScopeKind::sync));
      if (callbacks_.sync) callbacks_.external("Options::sync", [&] { callbacks_.sync(); });
      state =
          callbacks_.sync
              ? DeviceState::idle
              : follower_.await(step, 2 * patience_ns() + backlog_.longest_wait_ns(step), drains);
    } else if (!is_in_use() && step >= schedule_.first()) {
      warnings_.check_for_other_device();
    }
    is_behind_ = false;
    if (state > DeviceState::idle) fall_behind();
    if (state == DeviceState::busy) {
      gaps_at_giving_up_ns_ = gaps_at_giving_up_ns_.value_or(gaps_ns());
      warnings_.gave_up();
    }
    return state;
  }

  void add_to_steps(std::int64_t ns) noexcept {
    records_.note_sync(ns);
    backlog_.add_wait(ns);
  }

  void fall_behind() noexcept {
    is_behind_ = true;
    records_.note_unknown_backlog();
  }

  /// Once, where the steps have ended for good: looks for work of theirs that no mark has followed.
  STEPMETER_COLD void check_end(std::int64_t step) noexcept {
    if (std::exchange(has_ended_, true)) return;
    const bool is_last_meter = open_meter_.leave();
    if (step < schedule_.first() || is_behind_ || !follows_cuda()) return;
    const TimeParts& parts = ledger_.parts;
    const std::int64_t steps_ns = ledger_.elapsed_ns() - parts.outside - parts.paused - parts.meter;
    callbacks_.page.mark_now(step, scope_code(ScopeKind::sync));
    const std::optional<std::int64_t> left_ns = follower_.await_rest(patience_ns(), is_last_meter);
    const std::int64_t wait_ns = ledger_.set_aside();
    const std::int64_t training_ns = steps_ns - records_.all_reader_ns();
    const bool is_left = left_ns > (std::max)(backlog_.longest_step_ns(), one_ms);
    end_.had_work_left = is_left && follower_.may_be_steps_work(*left_ns, training_ns);
    (end_.had_work_left ? end_.late_ns : ledger_.parts.outside) += wait_ns;
    if (!left_ns) {
      end_.is_unknown = true, warnings_.gave_up();
    } else if (end_.had_work_left) {
      end_.is_unknown = gaps_ns() > steps_ns / 20, warnings_.had_work_left();
    } else if (may_have_waited_in_gaps(step, follower_.has_seen_work() ? steps_ns : training_ns)) {
      end_.is_unknown = true, warnings_.may_have_waited_in_gaps();
    }
  }

  /// If the program has waited after its steps for work that no mark follows, the only trace is
  /// that more time lies between the steps than in them. Time counts a tenth if something explains
  /// it: a pause, or a loss, for which a step must have waited.
  [[nodiscard]] STEPMETER_COLD bool may_have_waited_in_gaps(std::int64_t step,
                                                            std::int64_t steps_ns) const noexcept {
    const std::int64_t step_ns = steps_ns / (step - schedule_.first() + 1);
    if (follower_.was_ever_ahead() || gaps_ns() < 100 * one_ms ||
        gaps_ns() - gaps_by_last_step_ns_ < 2 * step_ns)
      return false;
    const std::int64_t explained_ns = records_.has_loss() || follower_.has_drained()
                                          ? gaps_ns()
                                          : (std::min)(ledger_.parts.paused, gaps_ns());
    return gaps_ns() - explained_ns + explained_ns / 10 > steps_ns;
  }

  Callbacks& callbacks_;
  TimeLedger& ledger_;
  RecordBuilder& records_;
  const Schedule& schedule_;
  DeviceBacklog backlog_;
  CudaFollower follower_;
  DeviceWarnings warnings_;
  DeviceEnd end_;
  OpenMeter open_meter_;
  std::int64_t longest_step_ns_ = 0;
  std::int64_t meter_ns_ = 0;    ///< At the last wait.
  std::int64_t last_step_ = -1;  ///< That has been waited for.
  std::int64_t gaps_before_steps_ns_ = 0;
  std::int64_t gaps_by_last_step_ns_ = 0;
  std::optional<std::int64_t> gaps_at_giving_up_ns_;  ///< Until the device has caught up.
  int exceptions_at_open_ = std::uncaught_exceptions();
  bool is_behind_ = false;
  bool has_typical_wait_ = false;
  bool is_abandoned_ = false;
  bool has_ended_ = false;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
