// The engine of a disabled meter.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "stepmeter/api/engine.hpp"
#include "stepmeter/engine/schedule.hpp"
#include "stepmeter/system/process.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Numbers the steps, and stops after the last, just as an engine that times does. It reads no
/// clock and writes nothing. An ordinary step takes the shortcut, and never gets here.
class CountingEngine final : public Engine {
 public:
  STEPMETER_COLD CountingEngine(std::int64_t first_step, Schedule schedule)
      : Engine(first_step, schedule.last()), schedule_(std::move(schedule)) {
    await_step();
  }

  [[nodiscard]] bool takes_steps() const noexcept override {
    return !finished_ && open_pause_ == 0;
  }

  void add(Ticket /*step*/, std::int64_t /*samples*/) noexcept override {}
  void count(Ticket /*step*/, std::string_view /*name*/,
             const double& /*amount*/) noexcept override {}
  void metric(Ticket /*step*/, std::string_view /*name*/,
              const double& /*value*/) noexcept override {}
  void flops(Ticket /*step*/, const double& /*amount*/) noexcept override {}
  void discard(Ticket /*step*/) noexcept override {}
  Ticket begin_phase(std::string_view /*name*/) noexcept override { return 0; }
  Ticket begin_transfer(std::string_view /*name*/, std::int64_t /*bytes*/) noexcept override {
    return 0;
  }
  Ticket begin_reading() noexcept override { return 0; }
  void end_part(Ticket /*part*/) noexcept override {}
  Ticket begin_span(std::string_view /*name*/, void* /*stream*/) noexcept override { return 0; }
  void end_span_with(Ticket /*span*/, void* /*event*/) noexcept override {}
  void pause_metric(Ticket /*pause*/, std::string_view /*name*/,
                    const double& /*value*/) noexcept override {}
  void replace_pause(Ticket /*old_pause*/, Ticket /*new_pause*/) noexcept override {}
  Ticket begin_range() noexcept override { return 0; }
  void end_range(Ticket /*range*/) noexcept override {}
  void epoch(std::int64_t /*number*/) noexcept override {}
  void misuse(std::string_view /*message*/) noexcept override {}

  Ticket begin_pause(std::string_view /*name*/) noexcept override {
    if (finished_) return 0;
    if (open_pause_ != 0) return nested_pause;
    shortcut_ = Shortcut::none;
    return open_pause_ = ++pauses_;
  }

  void end_pause(Ticket pause) noexcept override {
    if (pause == open_pause_) open_pause_ = 0;
  }

  [[nodiscard]] const Interval& last_interval() const noexcept override { return interval_; }

  const Summary& finish(Status status) noexcept override {
    if (!std::exchange(finished_, true)) summary_.status = status;
    shortcut_ = Shortcut::none;
    return summary_;
  }

  void close() noexcept override { finish(Status::ok); }
  void destroy() noexcept override { delete this; }

 private:
  bool on_step_begin(std::int64_t /*samples*/, bool /*tick*/) noexcept override {
    if (!takes_steps() || (done() && fork_watch_.forked())) return false;
    if (done()) schedule_.end_program();
    closing_step_ = schedule_.closing_step(++number_);
    shortcut_ = Shortcut::end;
    return true;
  }

  void on_step_end(Ticket step) noexcept override {
    if (step == number_) await_step();
  }

  void await_step() noexcept {
    closing_step_ = schedule_.closing_step(number_ + 1);
    shortcut_ = !takes_steps() || done() ? Shortcut::none : Shortcut::begin;
  }

  Schedule schedule_;
  ForkWatch fork_watch_ = watch_forks();
  bool finished_ = false;
  Ticket open_pause_ = 0;
  Ticket pauses_ = 0;
  Interval interval_;
  Summary summary_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
