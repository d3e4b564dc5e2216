// What a meter and its scopes ask of the runtime. It is all that a source file with a step
// compiles.
#pragma once

#include <cstdint>
#include <string_view>

#include "stepmeter/api/records.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Identifies one opening of a scope; for a step, it is the step's number. For the other scopes,
/// zero is one that records nothing.
using Ticket = std::int64_t;

/// One run. It owns the step numbers, which the scopes read without a call, and leaves the rest to
/// one of two engines: one that times, and one that only counts. A call that comes at the wrong
/// time, or with an old ticket, does no harm.
class Engine {
 public:
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// Returns false for a step that records nothing and takes no number.
  STEPMETER_HOT bool begin_step(std::int64_t samples, bool tick) noexcept {
    if (shortcut_ != Shortcut::begin) return on_step_begin(samples, tick);
    shortcut_ = Shortcut::end;
    ++number_;
    return true;
  }

  STEPMETER_HOT void end_step(Ticket step) noexcept {
    if (shortcut_ != Shortcut::end || step != number_ || step == closing_step_)
      return on_step_end(step);
    shortcut_ = Shortcut::begin;
  }

  /// The last that was taken.
  [[nodiscard]] std::int64_t number() const noexcept { return number_; }
  [[nodiscard]] bool closes_interval() const noexcept { return number_ == closing_step_; }
  [[nodiscard]] bool done() const noexcept { return number_ >= last_step_; }
  /// False in a pause and after the run, where a step records nothing and takes no number.
  [[nodiscard]] virtual bool takes_steps() const noexcept = 0;

  virtual void add(Ticket step, std::int64_t samples) noexcept = 0;
  // Numbers go by reference, because -ffast-math lets a compiler assume that an argument is finite.
  virtual void count(Ticket step, std::string_view name, const double& amount) noexcept = 0;
  virtual void metric(Ticket step, std::string_view name, const double& value) noexcept = 0;
  virtual void flops(Ticket step, const double& amount) noexcept = 0;
  virtual void discard(Ticket step) noexcept = 0;

  virtual Ticket begin_phase(std::string_view name) noexcept = 0;
  virtual Ticket begin_transfer(std::string_view name, std::int64_t bytes) noexcept = 0;
  virtual Ticket begin_reading() noexcept = 0;
  /// Ends any of those three.
  virtual void end_part(Ticket part) noexcept = 0;

  virtual Ticket begin_span(std::string_view name, void* stream) noexcept = 0;
  virtual void end_span_with(Ticket span, void* event) noexcept = 0;
  void end_span(Ticket span) noexcept { end_span_with(span, nullptr); }

  virtual Ticket begin_pause(std::string_view name) noexcept = 0;
  virtual void pause_metric(Ticket pause, std::string_view name, const double& value) noexcept = 0;
  /// A `Pause` is assigned over another.
  virtual void replace_pause(Ticket old_pause, Ticket new_pause) noexcept = 0;
  virtual void end_pause(Ticket pause) noexcept = 0;

  /// Of a loop over `steps()`.
  virtual Ticket begin_range() noexcept = 0;
  virtual void end_range(Ticket range) noexcept = 0;

  virtual void epoch(std::int64_t number) noexcept = 0;
  virtual void misuse(std::string_view message) noexcept = 0;
  [[nodiscard]] virtual const Interval& last_interval() const noexcept = 0;

  virtual const Summary& finish(Status status) noexcept = 0;
  /// Finishes a run that the program has not, with the status that its end implies.
  virtual void close() noexcept = 0;
  /// For the last owner.
  virtual void destroy() noexcept = 0;

  int owners = 0;  ///< The meter and its live scopes.

 protected:
  /// What may be done with no call. An engine that times allows nothing.
  enum class Shortcut : std::uint8_t { none, begin, end };

  /// The ticket of a pause inside another, which records nothing.
  static constexpr Ticket nested_pause = -1;

  Engine(std::int64_t first_step, std::int64_t last_step) noexcept
      : number_(first_step - 1), last_step_(last_step) {}
  ~Engine() = default;

  virtual bool on_step_begin(std::int64_t samples, bool tick) noexcept = 0;
  virtual void on_step_end(Ticket step) noexcept = 0;

  Shortcut shortcut_ = Shortcut::none;
  std::int64_t number_;
  std::int64_t closing_step_ = 0;  ///< Of the open interval. The last step always closes one.
  std::int64_t last_step_;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
