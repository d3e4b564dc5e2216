// What each beginning and end of a scope does to a run that is timed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "stepmeter/api/engine.hpp"
#include "stepmeter/engine/device_wait.hpp"
#include "stepmeter/engine/epochs.hpp"
#include "stepmeter/engine/range_gap.hpp"
#include "stepmeter/engine/range_stack.hpp"
#include "stepmeter/engine/record_builder.hpp"
#include "stepmeter/engine/schedule.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns all the parts of a run, and is the only one that knows them all. It is between steps, in a
/// step or finished, and a pause may be open in either of the first two.
class TimingEngine final : public Engine {
 public:
  STEPMETER_COLD TimingEngine(std::unique_ptr<Run> run, Schedule&& schedule, Clock clock,
                              Callbacks&& callbacks, bool scopes_unwind)
      : Engine(run->options.first_step, schedule.last()),
        scopes_unwind_(scopes_unwind),
        ledger_(clock),
        callbacks_(std::move(callbacks)),
        usage_(ledger_, callbacks_.usage, run->context.clock != "manual"),
        records_(*run, schedule.last(), callbacks_),
        schedule_(std::move(schedule)),
        run_(std::move(run)),
        device_(callbacks_, ledger_, records_, schedule_, *run_) {
    ranges_.reserve(phases_.capacity());
    ledger_.start();
    callbacks_.publish(*run_);
    note_record();
    ledger_.parts.meter += ledger_.set_aside();
    usage_.read();
    begin_interval();
  }

  [[nodiscard]] bool takes_steps() const noexcept override { return available() && !pause_; }

  void add(Ticket step, std::int64_t samples) noexcept override {
    if (is_open(step)) step_.samples += samples;
  }

  void count(Ticket step, std::string_view name, const double& amount) noexcept override {
    if (is_open(step)) records_.count(step, name, amount);
  }

  void metric(Ticket step, std::string_view name, const double& value) noexcept override {
    if (is_open(step)) records_.metric(name, value);
  }

  void flops(Ticket step, const double& amount) noexcept override {
    if (!is_open(step)) return;
    if (!is_finite(amount) || amount < 0)
      return misuse(
          "step.flops() was given a number that is negative or not finite; it is left out");
    step_.with_extras().flops = step_.extras.flops.value_or(0) + amount;
  }

  void discard(Ticket step) noexcept override {
    if (is_open(step)) step_.with_extras().discarded = true;
  }

  Ticket begin_phase(std::string_view name) noexcept override {
    return running_step() ? begin_named_part(Range::Kind::phase, name, 0) : 0;
  }

  Ticket begin_transfer(std::string_view name, std::int64_t bytes) noexcept override {
    if (!running_step()) return 0;
    if (bytes < 0) misuse("a transfer had a negative number of bytes, which was taken as 0");
    return begin_named_part(Range::Kind::transfer, name, (std::max)(bytes, std::int64_t{0}));
  }

  /// One inside another counts for nothing: that time is read time already.
  Ticket begin_reading() noexcept override {
    if (STEPMETER_RARELY(gap_.is_open())) return begin_gap_reading();
    const OpenPart& outer = phases_.top();
    if (!running_step() || outer.in_reading) return 0;
    return begin_part(
        {Range::Kind::reading, true, outer.refused, scope_code(ScopeKind::reading), outer.phase});
  }

  void end_part(Ticket part) noexcept override {
    if (STEPMETER_RARELY(!running_step() || phases_.top().ticket != part || ranges_.active()))
      return end_unusual_part(part);
    book_top_part(ledger_.stamp_running());
    show(number_, phases_.top().scope | ScopeMark::resumes);
  }

  /// Between steps, it belongs to the next.
  Ticket begin_span(std::string_view name, void* stream) noexcept override {
    if (!takes_steps() || past_last_step()) return 0;
    return spans_.begin(name, stream, current_step(), schedule_.stage(current_step()));
  }

  void end_span_with(Ticket span, void* event) noexcept override {
    if (!callbacks_.busy()) spans_.end(span, event);
  }

  Ticket begin_pause(std::string_view name) noexcept override {
    if (!available()) return 0;
    if (pause_) return nested_pause;
    RecordBuilder::PauseEntry* sums = records_.pause_named(name);
    ledger_.stamp();
    unsynced_ = unsynced_ || step_.tick;  // A trainer that ticks enqueues its work between steps.
    if (unsynced_) wait_for_device(state_ == State::in_step || step_.tick ? 0 : gap_ns());
    if (sums != nullptr && sums->value.may_be_long()) publish_pause(sums->path);
    const bool reads_usage = is_worth_a_reading(sums);
    if (reads_usage) usage_.read();
    ledger_.set_paused(true);
    pause_ = OpenPause{++pauses_, sums, ledger_.parts.paused, reads_usage};
    const bool is_known = sums != nullptr && sums->place_in_page != 0;
    show(current_step(),
         scope_code(is_known ? ScopeKind::pause : ScopeKind::first_pause, place_in_page(sums)));
    ranges_.begin_pause(sums != nullptr ? sums->path : std::string_view("unnamed"));
    return pauses_;
  }

  void pause_metric(Ticket pause, std::string_view name, const double& value) noexcept override {
    if (in_pause(pause) && pause_->sums != nullptr)
      records_.pause_metric(*pause_->sums, name, value);
  }

  void replace_pause(Ticket old_pause, Ticket new_pause) noexcept override {
    if (!in_pause(old_pause) || new_pause != nested_pause) return;
    misuse(
        "a pause was assigned over an open one, so it began inside that and records nothing. Call "
        "end() on the first before beginning the second");
  }

  void end_pause(Ticket pause) noexcept override {
    if (!in_pause(pause)) return;
    device_.wait_for_other_work(number_);
    unsynced_ = state_ == State::in_step;
    ledger_.stamp();
    ledger_.set_paused(false);
    ranges_.end_pause();
    if (pause_->reads_usage) usage_.read();
    note_warmup();
    const std::int64_t paused_ns = ledger_.parts.paused - pause_->earlier_ns;
    RecordBuilder::PauseEntry* sums = pause_->sums;
    if (sums != nullptr) sums->value.add(paused_ns, (std::max)(number_, std::int64_t{0}));
    if (sums == nullptr || sums->value.longest_ns == paused_ns)
      callbacks_.page.note_pause(place_in_page(sums), paused_ns);
    pause_.reset();
    show_innermost();
  }

  /// A range in a pause takes no steps, and one in a step is part of that.
  Ticket begin_range() noexcept override {
    if (!takes_steps() || state_ == State::in_step) return 0;
    if (gap_.is_open()) {
      restart_reader();
      gap_.close();
      show(number_ + 1, scope_between_steps());
    }
    return 1;
  }

  void end_range(Ticket range) noexcept override {
    if (range == 0 || !available() || state_ == State::in_step) return;
    gap_.open();
    next_step_is_special_ = true;
    if (pause_) return;
    ledger_.stamp();
    if (unsynced_ && !device_.is_unwinding()) wait_for_device(gap_ns());
    if (std::exchange(has_new_record_, false)) publish_pause(outside_name);
    if (is_worth_a_reading(nullptr)) usage_.read();
    show(number_ + 1, outside_scope());
  }

  void epoch(std::int64_t number) noexcept override {
    if (!available() || !epochs_.set(number, current_step()) || state_ == State::in_step) return;
    epochs_.note_left_out(restart_reader());
    next_step_is_special_ = true;
    if (pause_ || gap_.is_open()) return;
    show(number_ + 1, outside_scope());
    show(number_ + 1, scope_between_steps());
  }

  void misuse(std::string_view message) noexcept override { callbacks_.misuse(message); }

  [[nodiscard]] const Interval& last_interval() const noexcept override {
    return records_.last_interval();
  }

  const Summary& finish(Status status) noexcept override {
    end_run(status, true);
    return records_.summary();
  }

  /// For a run that nobody has finished. A thread's cancellation is no exception, so leaves it
  /// `ok`.
  void close() noexcept override {
    if (state_ == State::finished) return;
    const bool failed =
        device_.is_unwinding() || thrown_step_ == number_ || callbacks_.exit_watch.code() != 0;
    end_run(failed ? Status::failed : Status::ok, false);
  }

  STEPMETER_COLD void destroy() noexcept override {
    if (callbacks_.fork_watch.forked()) return keep_until_exit(this);
    delete this;
  }

 private:
  enum class State : std::uint8_t { between_steps, in_step, finished };

  struct OpenPause {
    Ticket ticket = 0;
    RecordBuilder::PauseEntry* sums = nullptr;  ///< Null if its name was refused.
    std::int64_t earlier_ns = 0;                ///< All pause time before it.
    bool reads_usage = false;
  };

  STEPMETER_COLD void end_run(Status status, bool status_given) noexcept {
    if (!available()) return;
    if (status == Status::failed) device_.abandon();
    end_pause(pauses_);
    if (std::exchange(state_, State::finished) == State::in_step) end_open_step();
    gap_.close();
    leave_loop();
    DeviceEnd device_end = device_.finish(number_);
    spans_.finish(!device_.is_behind() && !device_end.is_unknown && status != Status::failed);
    ranges_.pop_to(0);
    close_interval();
    records_.note_device_end(std::move(device_end), ledger_.parts);
    callbacks_.guarded(Callbacks::own_work,
                       [&] { schedule_.warn_of_missed(number_, *callbacks_.warnings); });
    ledger_.parts.meter += ledger_.set_aside();
    ledger_.parts.outside += ledger_.claim(ledger_.work_ns());  // A last wait for a CPU.
    records_.close_run(status, status_given, ledger_, spans_);
    callbacks_.release(status, status_given);
  }

  /// An ordinary step runs this function and the next, and nothing else.
  bool on_step_begin(std::int64_t samples, bool tick) noexcept override {
    const bool ordinary =
        state_ == State::between_steps && !next_step_is_special_ && !pause_ && !callbacks_.busy();
    if (STEPMETER_RARELY(!ordinary) && !prepare_step(tick)) return false;
    ++number_;
    state_ = State::in_step;
    unsynced_ = true;
    step_.samples = samples;
    step_.tick = tick;
    if (scopes_unwind_) step_.exceptions = std::uncaught_exceptions();
    step_.reader_ns = ledger_.read_ns(ledger_.stamp_running());
    show(number_, scope_code(ScopeKind::step));
    if (STEPMETER_RARELY(ranges_.active())) ranges_.begin_step();
    return true;
  }

  void on_step_end(Ticket step) noexcept override {
    const bool ordinary = step == number_ && step != stop_step_ && running_step() &&
                          phases_.empty() && !ranges_.active() && !step_.extras.any &&
                          step_.samples >= 0 && !unwinding();
    if (STEPMETER_RARELY(!ordinary)) return end_unusual_step(step);
    state_ = State::between_steps;
    complete_step(ledger_.claim(ledger_.stamp_running()), 0);
    show(number_ + 1, scope_between_steps());
    if (STEPMETER_RARELY(ledger_.stamped_ns() >= progress_due_ns_)) publish_progress();
  }

  /// `stall_ns` is what a wait for the device at its end took beyond the usual.
  STEPMETER_HOT void complete_step(std::int64_t batch_ns, std::int64_t stall_ns) noexcept {
    records_.complete(step_, batch_ns, ledger_.parts.paused);
    if (STEPMETER_RARELY(records_.may_be_slow(batch_ns + stall_ns)))
      note_slow_step(batch_ns + stall_ns, stall_ns);
  }

  STEPMETER_RARE void note_slow_step(std::int64_t batch_ns, std::int64_t stall_ns) noexcept {
    callbacks_.page.note_completed(batch_ns, device_.knows_typical_steps(number_));
    device_.note_step_length(batch_ns - stall_ns);
    records_.note_slow({number_,
                        ledger_.elapsed_ns(),
                        batch_ns,
                        step_.tick ? std::nullopt : std::optional(step_.reader_ns),
                        step_.extras.transfer_ns.value_or(0),
                        stall_ns,
                        epochs_.begins_with(number_),
                        {},
                        run_->rank,
                        step_.samples,
                        step_.extras.flops});
  }

  [[nodiscard]] bool available() const noexcept {
    return state_ != State::finished && !callbacks_.busy();
  }
  [[nodiscard]] bool running_step() const noexcept {
    return state_ == State::in_step && !pause_ && !callbacks_.busy();
  }
  [[nodiscard]] bool is_open(Ticket step) const noexcept {
    return step == number_ && state_ == State::in_step;
  }
  [[nodiscard]] bool in_pause(Ticket pause) const noexcept {
    return pause_ && pause == pause_->ticket && !callbacks_.busy();
  }
  [[nodiscard]] bool past_last_step() const noexcept { return state_ != State::in_step && done(); }
  [[nodiscard]] bool unwinding() const noexcept {
    return scopes_unwind_ && std::uncaught_exceptions() > step_.exceptions;
  }
  /// The open step, or else the next.
  [[nodiscard]] std::int64_t current_step() const noexcept {
    return state_ == State::in_step ? number_ : number_ + 1;
  }

  /// Deals with whatever stands in a new step's way. Returns false if the step is not to count.
  STEPMETER_RARE bool prepare_step(bool tick) noexcept {
    if (!takes_steps()) return false;
    if (state_ == State::in_step) {
      misuse(
          "a step began inside a step, which was completed first. End each step before the next, "
          "and use meter.reading() for micro-batches");
      end_open_step();
    }
    gap_.close();
    records_.note_outside(ledger_.parts.outside);
    if (epochs_.tick_comes_right_after(tick, ledger_)) misuse(Epochs::tick_misuse);
    if (number_ < schedule_.first()) {
      device_.note_first_step();
      callbacks_.external(Callbacks::own_work,
                          [&] { callbacks_.exit_watch.renew(), callbacks_.turns.join(); });
    }
    next_step_is_special_ = done();
    if (!done()) return true;
    if (callbacks_.fork_watch.forked()) return false;
    close();
    schedule_.end_program();
  }

  STEPMETER_RARE void end_unusual_step(Ticket step) noexcept {
    if (!is_open(step) || callbacks_.busy()) return;
    if (!phases_.empty())
      misuse("a step ended before a phase or reading inside it, which was ended too");
    end_open_step();
  }

  STEPMETER_RARE void end_open_step() noexcept {
    if (state_ == State::in_step) state_ = State::between_steps;
    if (done()) next_step_is_special_ = true;
    if (unwinding()) thrown_step_ = number_;
    book_step();
    ranges_.pop_to(profiles_next_step() ? 1 : 0);
    if (closes_interval()) {
      close_interval();
      begin_interval();
    } else {
      if (number_ == stop_step_) {
        await_turn(!device_.is_in_use());
        usage_.book_own_work();
      }
      await_step();
    }
    if (ledger_.stamped_ns() >= progress_due_ns_ && state_ != State::finished) publish_progress();
  }

  [[nodiscard]] Moment moment() const noexcept {
    return {number_, epochs_.of(number_), ledger_.elapsed_ns(), ledger_.parts.paused};
  }

  [[nodiscard]] bool ends_stage() const noexcept {
    return done() || schedule_.stage(number_) != schedule_.stage(number_ + 1);
  }

  STEPMETER_RARE void close_interval() noexcept {
    const Moment end = moment();
    Usage usage = usage_.of_interval(state_ == State::finished || ends_stage());
    // By the end, the program may have freed what it leaked.
    if (state_ == State::finished) usage.memory_is_new = false;
    if (records_.close_interval(end, usage, ledger_.parts)) note_record();
  }

  /// So that a kill loses little, however far apart the intervals are.
  STEPMETER_COLD STEPMETER_RARE void publish_progress() noexcept {
    const Moment now = moment();
    records_.publish_progress(now, usage_.of_progress(), device_.is_in_use());
    note_record();
    usage_.book_own_work();
  }

  /// So that a reader of the log does not take the silence that follows for a hang.
  STEPMETER_COLD STEPMETER_RARE void publish_pause(const std::string& name) noexcept {
    callbacks_.guarded(Callbacks::own_work, [&]() STEPMETER_COLD {
      callbacks_.publish(PauseStart{name, current_step(), ledger_.elapsed_ns()});
    });
    usage_.book_own_work();
  }

  void note_record() noexcept {
    has_new_record_ = true;
    progress_due_ns_ = ledger_.stamped_ns();
    add_to(progress_due_ns_, progress_after_ns);
  }

  /// A reading takes some microseconds, which only a tiny pause between tiny steps would feel.
  [[nodiscard]] bool is_worth_a_reading(const RecordBuilder::PauseEntry* pause) const noexcept {
    constexpr std::int64_t tiny_ns = 200'000;
    return records_.last_interval().batch_cost > to_seconds(tiny_ns) ||
           (pause != nullptr && pause->value.shortest_ns > tiny_ns);
  }

  void book_step() noexcept {
    const std::int64_t work_ns = ledger_.stamp();
    note_warmup();  // A pause may outlast the step.
    while (!phases_.empty()) book_top_part(work_ns);
    const std::int64_t stall_ns = number_ == stop_step_ ? follow_device(work_ns) : 0;
    if (step_.samples < 0) {
      step_.samples = 0;
      misuse("a step had a negative number of samples, which was taken as 0");
    }
    if (step_.extras.discarded || thrown_step_ == number_) {
      ledger_.parts.aborted += ledger_.claim(work_ns);
      records_.abort(number_);
      spans_.abort(number_);
    } else {
      const std::int64_t batch_ns = ledger_.claim(work_ns);
      records_.add_extras(step_, batch_ns);
      complete_step(batch_ns, stall_ns);
      if (number_ == lead_in_step_)
        records_.add_lead_in(number_, step_, batch_ns, usage_.of_last_step());
    }
    step_.extras = {};
  }

  /// A window's edge is always an interval's edge, so all slow work is booked here.
  void begin_interval() noexcept {
    closing_step_ = schedule_.closing_step(number_ + 1);
    await_turn(true);
    records_.begin_interval(schedule_.stage(number_ + 1), device_.is_behind());
    if (profiles_next_step()) ranges_.open_window(number_ + 1);
    usage_.book_own_work();
    await_step();
  }

  /// A turn changes nothing that the program can see. So with a device, which must be waited for
  /// first, it lasts until an interval closes.
  void await_turn(bool may_end_turn) noexcept {
    stop_step_ = device_.next_stop(number_, closing_step_);
    if (state_ == State::finished || done()) return;
    if (may_end_turn && number_ >= callbacks_.turns.last_step()) {
      usage_.book_own_work();
      usage_.read();
      if (!device_.is_in_use()) lead_in_step_ = number_ + 1;
      callbacks_.await_turn(number_);
      usage_.book_turn();
    }
    const std::int64_t turn_step = callbacks_.turns.last_step();
    if (!device_.is_in_use() && turn_step > number_) stop_step_ = (std::min)(stop_step_, turn_step);
    if (lead_in_step_ > number_) stop_step_ = number_ + 1;
  }

  void await_step() noexcept {
    if (!pause_ && state_ != State::finished) show(number_ + 1, scope_between_steps());
    if (ranges_.active()) ranges_.await_step(number_ + 1, step_.tick);
  }

  [[nodiscard]] bool profiles_next_step() const noexcept {
    return state_ != State::finished && !done() && schedule_.stage(number_ + 1) == Stage::profiled;
  }

  void note_warmup() noexcept {
    if (schedule_.in_warmup(number_ + 1)) records_.note_warmup(ledger_.parts.paused);
  }

  STEPMETER_HOT Ticket begin_named_part(Range::Kind kind, std::string_view name,
                                        std::int64_t bytes) noexcept {
    if (STEPMETER_RARELY(phases_.top().refused)) return 0;
    PhaseTable::Entry* phase = records_.find_phase(name, phases_.top().phase);
    if (STEPMETER_RARELY(phase == nullptr)) return begin_new_part(kind, name, bytes);
    return begin_part({kind, phases_.top().in_reading, false, scope_of(kind, phase->place_in_page),
                       phase, bytes});
  }

  STEPMETER_COLD STEPMETER_RARE Ticket begin_new_part(Range::Kind kind, std::string_view name,
                                                      std::int64_t bytes) noexcept {
    const std::size_t needed = phases_.needed_for(name);
    callbacks_.guarded(Callbacks::own_work, [&] {
      if (phases_.capacity() >= needed) return;
      ranges_.reserve(2 * needed);
      phases_.grow_to(2 * needed);
    });
    if (phases_.capacity() < needed) return 0;
    PhaseTable::Entry* phase = records_.add_phase(name, phases_.top().phase);
    return begin_part({kind, phases_.top().in_reading, phase == nullptr,
                       scope_of(kind, place_in_page(phase)), phase, bytes});
  }

  STEPMETER_HOT Ticket begin_part(const OpenPart& part) noexcept {
    OpenPart& open = phases_.push(part);
    open.begin_ns = ledger_.stamp_running();
    show(number_, part.scope);
    if (STEPMETER_RARELY(ranges_.active())) ranges_.begin_part(open);
    return open.ticket;
  }

  STEPMETER_HOT void book_top_part(std::int64_t work_ns) noexcept {
    const OpenPart& part = phases_.pop();
    if (STEPMETER_RARELY(part.kind != Range::Kind::phase || part.refused))
      return book_other_part(part, work_ns - part.begin_ns);
    RecordBuilder::add_phase_time(number_, part, work_ns - part.begin_ns);
  }

  STEPMETER_RARE void book_other_part(const OpenPart& part, std::int64_t ns) noexcept {
    if (part.kind == Range::Kind::reading) {
      step_.reader_ns += ns;
    } else if (!part.refused) {
      records_.add_transfer(number_, part, ns);
      if (!phases_.in_transfer())
        step_.with_extras().transfer_ns = step_.extras.transfer_ns.value_or(0) + ns;
    }
  }

  STEPMETER_COLD STEPMETER_RARE Ticket begin_gap_reading() noexcept {
    const Ticket reading = takes_steps() ? gap_.begin_reading(ledger_.stamp()) : 0;
    if (reading != 0) show(number_ + 1, scope_code(ScopeKind::reading));
    return reading;
  }

  /// Ends a part, and those that are open in it.
  STEPMETER_COLD STEPMETER_RARE void end_unusual_part(Ticket part) noexcept {
    if (callbacks_.busy() || (part < 0 && !gap_.is_open())) return;
    if (part < 0) return gap_.end_reading(part, ledger_.stamp()), show_innermost();
    if (!phases_.holds(part)) return;
    const bool innermost = phases_.top().ticket == part;
    const std::int64_t work_ns = ledger_.stamp();
    while (phases_.top().ticket >= part) book_top_part(work_ns);
    ranges_.end_parts(phases_.depth());
    show_innermost();
    if (!innermost)
      misuse("a phase ended before a phase or reading inside it, which was ended too");
  }

  /// The time since the last step was not a read after all, but for readings after a range.
  /// Returns that time.
  std::int64_t leave_loop() noexcept {
    ledger_.stamp();
    callbacks_.page.note_length(gap_ns(), !gap_.is_open() && device_.knows_typical_steps(number_));
    if (unsynced_) wait_for_device(gap_ns());
    if (device_.has_cuda() && takes_steps()) {  // An evaluation's work is no step's.
      device_.wait_for_other_work(number_);
      ledger_.parts.outside += ledger_.set_aside();
      show_innermost();
    }
    const std::int64_t read_ns = gap_.read_ns(ledger_.work_ns());
    const std::int64_t outside_ns = (std::max)(gap_ns() - read_ns, std::int64_t{0});
    ledger_.claim_next(outside_ns);
    ledger_.parts.outside += outside_ns;
    return outside_ns;
  }

  /// Returns the time that this leaves outside the steps.
  STEPMETER_RARE std::int64_t restart_reader() noexcept {
    const std::int64_t outside_ns = leave_loop();
    if (outside_ns >= StepUsage::long_ns) usage_.read();
    return outside_ns;
  }

  /// Between steps: the time since the last, less pauses.
  [[nodiscard]] std::int64_t gap_ns() const noexcept {
    return ledger_.unclaimed(ledger_.work_ns());
  }

  /// Follows a stamp.
  void wait_for_device(std::int64_t since_step_ns) noexcept {
    device_.wait(number_, since_step_ns);
    unsynced_ = state_ == State::in_step;
    if (device_.is_in_use()) show_innermost();
  }

  /// At the end of a step that is a stop. Returns what a wait took beyond the usual.
  std::int64_t follow_device(std::int64_t work_ns) noexcept {
    StepEnd end = StepEnd::nothing;
    if (closes_interval()) {
      const bool ends_turn = number_ >= callbacks_.turns.last_step();
      end = done() ? StepEnd::run : ends_turn || ends_stage() ? StepEnd::stage : StepEnd::interval;
    }
    const std::int64_t read_ns = step_.tick ? 0 : step_.reader_ns;
    const std::int64_t stall_ns =
        device_.after_step(number_, end, ledger_.unclaimed(work_ns) - read_ns);
    unsynced_ = end == StepEnd::nothing || device_.has_cuda();
    if (end != StepEnd::nothing && device_.is_in_use()) show_innermost();
    return stall_ns;
  }

  /// On the live page, from the last stamp on.
  STEPMETER_HOT void show(std::int64_t step, std::uint32_t scope) noexcept {
    callbacks_.page.mark(ledger_.stamped_ns(), step, scope);
  }

  STEPMETER_RARE void show_innermost() noexcept {
    if (pause_ || state_ == State::finished) return;
    const std::uint32_t scope = state_ == State::in_step ? phases_.top().scope
                                : gap_.is_open()         ? outside_scope()
                                                         : scope_between_steps();
    show(current_step(), scope | ScopeMark::resumes);
  }

  /// Its mark also says that the time since the last step was not the reader's.
  std::uint32_t outside_scope() noexcept {
    return scope_code(ScopeKind::first_pause, place_in_page(&outside_));
  }

  /// A trainer that ticks does all its work between ticks.
  [[nodiscard]] STEPMETER_HOT std::uint32_t scope_between_steps() const noexcept {
    return scope_code(step_.tick ? ScopeKind::step : ScopeKind::reader);
  }

  STEPMETER_HOT static std::uint32_t scope_of(Range::Kind kind, std::uint32_t place) noexcept {
    return scope_code(kind == Range::Kind::transfer ? ScopeKind::transfer : ScopeKind::phase,
                      place);
  }

  std::uint32_t place_in_page(Named* name) noexcept {
    if (name == nullptr) return 0;
    if (name->place_in_page == 0) name->place_in_page = callbacks_.page.add_name(name->path);
    return name->place_in_page;
  }

  State state_ = State::between_steps;
  bool next_step_is_special_ = true;  ///< It is the first, follows a gap, or is one too many.
  bool unsynced_ = false;             ///< A step has been open since the last wait for the device.
  bool scopes_unwind_;                ///< Whether an exception can end a step.
  std::int64_t stop_step_ = 0;  ///< The next that closes an interval, ends a turn or looks at CUDA.
  std::int64_t lead_in_step_ = -1;    ///< The first of the present turn of `stepmeter ab`.
  std::int64_t progress_due_ns_ = 0;  ///< On the clock.
  StepWork step_;                     ///< The open step, or else the last.
  std::optional<OpenPause> pause_;
  TimeLedger ledger_;
  PhaseStack phases_;
  Callbacks callbacks_;
  StepUsage usage_;
  RangeStack ranges_{callbacks_, ledger_};
  DeviceSpans spans_{callbacks_, ledger_};
  RecordBuilder records_;
  Schedule schedule_;
  Epochs epochs_;
  RangeGap gap_;
  Named outside_{0, outside_name};
  bool has_new_record_ = false;  ///< Since the log last said that a range has ended.
  std::unique_ptr<Run> run_;     ///< Kept, as a sink may keep the reference that it was given.
  DeviceWait device_;
  std::optional<std::int64_t> thrown_step_;  ///< The last that an exception left.
  Ticket pauses_ = 0;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
