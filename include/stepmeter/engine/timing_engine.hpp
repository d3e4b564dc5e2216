// The state of one run, and what each beginning and end of a scope does to it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <optional>
#include <string_view>
#include <utility>

#include "stepmeter/engine/epochs.hpp"
#include "stepmeter/engine/phase_stack.hpp"
#include "stepmeter/engine/record_builder.hpp"
#include "stepmeter/engine/schedule.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// All that `open` decides.
struct EngineSetup {
  bool enabled = true;
  Run run;
  WindowPlan plan;
  Clock clock;
  Callbacks callbacks;
};

class Engine {
 public:
  explicit Engine(EngineSetup setup)
      : state_(setup.enabled ? before_first_step : disabled),
        number_(setup.run.options.first_step - 1),
        schedule_(setup.run.options, std::move(setup.plan)),
        callbacks_(std::move(setup.callbacks)),
        ledger_(setup.clock),
        ranges_(callbacks_, ledger_),
        phases_(records_, ledger_, ranges_, callbacks_),
        spans_(callbacks_, ledger_),
        records_(setup.run.options, callbacks_, ledger_) {
    if (timing()) {
      ledger_.start();
      callbacks_.publish(setup.run);
    }
    begin_interval();
  }

  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // An ordinary step runs these two functions and nothing else.

  /// Returns false for a step that records nothing and takes no number.
  STEPMETER_HOT bool begin_step(std::int64_t samples, bool tick) noexcept {
    if (STEPMETER_RARELY((state_ & ~disabled) != 0 || callbacks_.busy()) && !prepare_step(tick))
      return false;
    ++number_;
    state_ |= in_step;
    if (!timing()) return true;
    samples_ = samples;
    exceptions_ = std::uncaught_exceptions();
    unsynced_ = true;
    ticking_ = tick;
    phases_.reader_ns = ledger_.unclaimed(ledger_.stamp_running());
    if (STEPMETER_RARELY(ranges_.active())) ranges_.begin_step();
    return true;
  }

  STEPMETER_HOT void end_step(std::int64_t number) noexcept {
    if (STEPMETER_RARELY(number != number_ || number == closing_step_)) {
      end_unusual_step(number);
    } else if (state_ == (in_step | disabled)) {
      state_ = disabled;
    } else if (STEPMETER_RARELY(state_ != in_step || !phases_.empty() || ranges_.active() ||
                                callbacks_.busy() || samples_ < 0 || unwinding())) {
      end_unusual_step(number);
    } else {
      state_ = 0;
      complete_step(ledger_.stamp_running());
    }
  }

  [[nodiscard]] std::int64_t number() const noexcept { return number_; }
  [[nodiscard]] bool closes_interval() const noexcept { return number_ == closing_step_; }
  [[nodiscard]] bool done() const noexcept { return number_ >= schedule_.last(); }

  void add(std::int64_t number, std::int64_t samples) noexcept {
    if (records(number)) samples_ += samples;
  }

  STEPMETER_HOT void count(std::int64_t number, std::string_view name, double amount) noexcept {
    if (records(number)) records_.count(number, name, amount);
  }

  STEPMETER_HOT void metric(std::int64_t number, std::string_view name,
                            const double& value) noexcept {
    if (records(number)) records_.metric(name, value);
  }

  void discard(std::int64_t number) noexcept {
    if (records(number)) state_ |= discarded;
  }

  STEPMETER_HOT Ticket begin_phase(std::string_view name) noexcept {
    return running_step() ? phases_.begin_phase(name) : 0;
  }

  Ticket begin_transfer(std::string_view name, std::int64_t bytes) noexcept {
    if (!running_step()) return 0;
    if (bytes < 0)
      callbacks_.misuse("a transfer had a negative number of bytes, which was taken as 0");
    return phases_.begin_phase(name, (std::max)(bytes, std::int64_t{0}));
  }

  /// Between steps, it belongs to the next.
  Ticket begin_span(std::string_view name, void* stream) noexcept {
    if (has(disabled | paused | past_last_step | finished) || callbacks_.busy()) return 0;
    const std::int64_t step = has(in_step) ? number_ : number_ + 1;
    return spans_.begin(name, stream, step, schedule_.stage(step));
  }

  void end_span(Ticket ticket) noexcept { end_span_with(ticket, nullptr); }

  void end_span_with(Ticket ticket, void* event) noexcept {
    if (!callbacks_.busy()) spans_.end(ticket, event);
  }

  Ticket begin_reading() noexcept { return running_step() ? phases_.begin_reading() : 0; }

  STEPMETER_HOT void end_part(Ticket ticket) noexcept {
    if (!running_step() || !phases_.end_plainly(ticket, number_)) end_unusual_part(ticket);
  }

  Ticket begin_pause(std::string_view name) noexcept {
    if (has(finished) || callbacks_.busy()) return 0;
    if (has(paused)) return nested_pause;
    state_ |= paused;
    if (timing()) {
      pause_ = records_.pause_named(name);
      ledger_.stamp();
      unsynced_ = unsynced_ || ticking_;  // A trainer that ticks enqueues its work between steps.
      catch_up_with_device();
      ledger_.set_paused(true);
      paused_before_ns_ = ledger_.parts.paused;
      ranges_.begin_pause(pause_ != nullptr ? pause_->path : std::string_view("unnamed"));
    }
    return ++pause_ticket_;
  }

  void pause_metric(Ticket ticket, std::string_view name, const double& value) noexcept {
    if (in_pause(ticket) && pause_ != nullptr) records_.pause_metric(*pause_, name, value);
  }

  void replace_pause(Ticket old_ticket, Ticket new_ticket) noexcept {
    if (!in_pause(old_ticket) || new_ticket != nested_pause || !timing()) return;
    callbacks_.misuse(
        "a pause was assigned over an open one, so it began inside that and records nothing. Call "
        "end() on the first before beginning the second");
  }

  void end_pause(Ticket ticket) noexcept {
    if (!in_pause(ticket)) return;
    state_ &= ~paused;
    if (!timing()) return;
    if (callbacks_.sync) call_sync();
    ledger_.stamp();
    ledger_.set_paused(false);
    ranges_.end_pause();
    if (schedule_.in_warmup(number_ + 1)) records_.note_warmup();
    if (pause_ != nullptr) pause_->value.add(ledger_.parts.paused - paused_before_ns_);
  }

  void epoch(std::int64_t epoch) noexcept {
    if (has(finished) || callbacks_.busy() ||
        !epochs_.set(epoch, has(in_step) ? number_ : number_ + 1))
      return;
    if (!timing() || has(in_step)) return;
    left_out_ns_ = leave_loop();
    state_ |= new_epoch;
  }

  [[nodiscard]] const Interval& last_interval() const noexcept { return records_.last_interval(); }

  /// How the run has ended, if the program does not say.
  [[nodiscard]] Status implied_status() const noexcept {
    if (has(finished)) return Status::ok;  // The code that opened it may be unloaded by now.
    const std::atomic<bool>* exit_failing = callbacks_.exit_watch.failing;
    const bool failed = thrown_step_ == number_ || (exit_failing != nullptr && *exit_failing);
    return failed ? Status::failed : Status::ok;
  }

  STEPMETER_COLD const Summary& finish(Status status) noexcept {
    if (has(finished) || callbacks_.busy()) return records_.summary();
    end_pause(pause_ticket_);
    state_ |= finished;
    if (has(in_step)) end_open_step();
    records_.summary().status = status;
    if (timing()) {
      leave_loop();
      spans_.finish();
      ranges_.pop_to(0);
      records_.close_interval(number_, epochs_.of(number_));
      callbacks_.guarded(Callbacks::own_work,
                         [&] { schedule_.warn_of_missed(number_, *callbacks_.warnings); });
      ledger_.parts.meter += ledger_.set_aside();
      records_.close_run(spans_);
    }
    callbacks_.release();
    return records_.summary();
  }

  int owners = 0;  ///< The meter and its live scopes.

 private:
  static constexpr unsigned disabled = 1U;
  static constexpr unsigned in_step = 2U;
  static constexpr unsigned discarded = 4U;
  static constexpr unsigned paused = 8U;
  static constexpr unsigned past_last_step = 16U;
  static constexpr unsigned finished = 32U;
  static constexpr unsigned new_epoch = 64U;
  static constexpr unsigned before_first_step = 128U;
  static constexpr Ticket nested_pause = -1;

  [[nodiscard]] bool has(unsigned flags) const noexcept { return (state_ & flags) != 0; }
  [[nodiscard]] bool timing() const noexcept { return !has(disabled); }
  [[nodiscard]] bool unwinding() const noexcept { return std::uncaught_exceptions() > exceptions_; }

  [[nodiscard]] bool running_step() const noexcept {
    return (state_ & ~discarded) == in_step && !callbacks_.busy();
  }

  [[nodiscard]] bool records(std::int64_t number) const noexcept {
    return number == number_ && (state_ & (in_step | disabled)) == in_step;
  }

  [[nodiscard]] bool in_pause(Ticket ticket) const noexcept {
    return has(paused) && ticket == pause_ticket_ && !callbacks_.busy();
  }

  /// Deals with whatever stands in a new step's way. Returns false if the step is not to count.
  STEPMETER_COLD bool prepare_step(bool tick) noexcept {
    if (has(paused | finished) || callbacks_.busy()) return false;
    if (has(in_step)) {
      callbacks_.misuse(
          "a step began inside a step, which was completed first. End each step before the next, "
          "and use meter.reading() for micro-batches");
      end_open_step();
    }
    if (has(new_epoch) && tick) check_tick_after_epoch();
    if (has(before_first_step) && callbacks_.exit_watch.renew != nullptr)
      callbacks_.external(Callbacks::own_work, callbacks_.exit_watch.renew);
    state_ &= ~(new_epoch | before_first_step);
    if (has(past_last_step)) {
      if (callbacks_.fork_watch.forked()) return false;
      finish(implied_status());
      std::exit(0);  // NOLINT(concurrency-mt-unsafe): the program asked to be stopped.
    }
    return true;
  }

  /// A callback that calls `epoch()` and then `tick()` leaves that step no time at all.
  void check_tick_after_epoch() noexcept {
    constexpr std::int64_t at_once_ns = 5'000;
    if (left_out_ns_ < 100 * at_once_ns || ledger_.unclaimed(ledger_.stamp()) > at_once_ns) return;
    callbacks_.misuse(
        "tick() came straight after epoch(), which booked that step's work as outside, so the rate "
        "is too high. In a callback, write: auto step = meter.tick(n); meter.epoch(e);");
  }

  STEPMETER_HOT void complete_step(std::int64_t work_ns) noexcept {
    if (ticking_) records_.note_tick();
    records_.complete(number_, samples_, phases_.reader_ns, ledger_.claim(work_ns),
                      ledger_.parts.paused);
  }

  STEPMETER_COLD void end_unusual_step(std::int64_t number) noexcept {
    if (number != number_ || !has(in_step) || callbacks_.busy()) return;
    if (!phases_.empty()) {
      callbacks_.misuse("a step ended before a phase or reading inside it, which was ended too");
    }
    end_open_step();
  }

  void end_open_step() noexcept {
    const bool closes = closes_interval();
    const bool aborted = has(discarded);
    state_ &= ~(in_step | discarded);
    if (done()) state_ |= past_last_step;
    if (timing()) {
      if (unwinding()) thrown_step_ = number_;
      book_step(aborted || thrown_step_ == number_, closes);
    }
    if (closes) {
      begin_interval();
    } else {
      await_step();
    }
  }

  void book_step(bool aborted, bool closes) noexcept {
    const std::int64_t work_ns = ledger_.stamp();
    if (schedule_.in_warmup(number_ + 1)) records_.note_warmup();  // A pause may outlast the step.
    phases_.end_all(number_, work_ns);
    if (closes && callbacks_.sync) wait_for_device();
    if (samples_ < 0) {
      samples_ = 0;
      callbacks_.misuse("a step had a negative number of samples, which was taken as 0");
    }
    if (aborted) {
      records_.abort(number_, ledger_.claim(work_ns));
      spans_.abort(number_);
    } else {
      complete_step(work_ns);
    }
    ranges_.pop_to(profiles_next_step() ? 1 : 0);
    if (closes) records_.close_interval(number_, epochs_.of(number_));
  }

  /// A window's edge is always an interval's edge, so all slow work is booked here.
  void begin_interval() noexcept {
    closing_step_ = schedule_.closing_step(number_ + 1);
    if (!timing()) return;
    records_.begin_interval(schedule_.stage(number_ + 1));
    if (profiles_next_step()) ranges_.open_window(number_ + 1);
    ledger_.parts.meter += ledger_.set_aside();
    await_step();
  }

  void await_step() noexcept {
    if (ranges_.active()) ranges_.await_step(number_ + 1, ticking_);
  }

  [[nodiscard]] bool profiles_next_step() const noexcept {
    return !has(past_last_step | finished) && schedule_.stage(number_ + 1) == Stage::profiled;
  }

  STEPMETER_COLD void end_unusual_part(Ticket ticket) noexcept {
    if (!callbacks_.busy()) phases_.end(ticket, number_);
  }

  /// The time since the last step was not a read after all. Returns that time.
  std::int64_t leave_loop() noexcept {
    const std::int64_t outside_ns = ledger_.claim(ledger_.stamp());
    ledger_.parts.outside += outside_ns;
    catch_up_with_device();
    return outside_ns;
  }

  void catch_up_with_device() noexcept {
    if (callbacks_.sync && unsynced_) wait_for_device();
  }

  /// Follows a stamp.
  void wait_for_device() noexcept {
    call_sync();
    records_.note_sync(ledger_.set_aside());
  }

  void call_sync() noexcept {
    callbacks_.external("Options::sync", [&] { callbacks_.sync(); });
    unsynced_ = has(in_step);
  }

  unsigned state_;
  bool ticking_ = false;
  bool unsynced_ = false;  ///< A step has been open since `sync` was last called.
  int exceptions_ = 0;     ///< In pending when the step began.
  std::int64_t number_;    ///< The last taken.
  std::int64_t closing_step_ = 0;
  std::int64_t samples_ = 0;
  std::optional<std::int64_t> thrown_step_;  ///< The last that an exception left.
  Epochs epochs_;
  std::int64_t left_out_ns_ = 0;  ///< By the last `epoch()`.
  Ticket pause_ticket_ = 0;
  RecordBuilder::PauseEntry* pause_ = nullptr;
  std::int64_t paused_before_ns_ = 0;
  Schedule schedule_;
  Callbacks callbacks_;
  TimeLedger ledger_;
  RangeStack ranges_;
  PhaseStack phases_;
  DeviceSpans spans_;
  RecordBuilder records_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
