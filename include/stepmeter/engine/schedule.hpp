// What a step's number decides: its stage, whether it closes an interval, whether it is the last.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "stepmeter/api/records.hpp"
#include "stepmeter/diagnosis/warnings.hpp"
#include "stepmeter/system/process.hpp"
#include "stepmeter/system/terminal.hpp"
#include "stepmeter/system/window_syntax.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Owns the plan of a run, and never changes.
class Schedule {
 public:
  Schedule(const RunOptions& options, WindowPlan plan)
      : windows_(std::move(plan.windows)),
        log_every_(options.log_every),
        first_(options.first_step),
        first_warm_(options.first_step + options.warmup_steps) {
    if (options.max_steps) last_ = first_ + *options.max_steps - 1;
    const std::int64_t last_of_max_steps = last_;
    // A run resumed beyond its windows must not stop before it has begun.
    if (plan.exit && !windows_.empty() && windows_.back().end > first_) {
      last_ = (std::min)(last_, windows_.back().end - 1);
    }
    ends_by_window_ = last_ != last_of_max_steps;
  }

  [[nodiscard]] std::int64_t first() const noexcept { return first_; }
  [[nodiscard]] std::int64_t last() const noexcept { return last_; }

  /// Also true of such a step that is profiled.
  [[nodiscard]] bool in_warmup(std::int64_t step) const noexcept { return step < first_warm_; }

  /// Whether its length tells what to expect of later steps. A first step's never does.
  [[nodiscard]] bool is_typical(std::int64_t step) const noexcept {
    return step > first_ && !in_warmup(step);
  }

  [[nodiscard]] Stage stage(std::int64_t step) const noexcept {
    const Window* window = next_window(step);
    if (window != nullptr && window->begin <= step) return Stage::profiled;
    return step < first_warm_ ? Stage::warmup : Stage::measured;
  }

  /// The step that closes the interval which `step` is in.
  [[nodiscard]] std::int64_t closing_step(std::int64_t step) const noexcept {
    std::int64_t closing = (std::min)(last_, (step + log_every_ - 1) / log_every_ * log_every_);
    const Window* window = next_window(step);
    if (window != nullptr && window->begin <= step) return (std::min)(closing, window->end - 1);
    if (window != nullptr) closing = (std::min)(closing, window->begin - 1);
    return step < first_warm_ ? (std::min)(closing, first_warm_ - 1) : closing;
  }

  /// For a program that begins a step after the last.
  [[noreturn]] STEPMETER_COLD void end_program() const noexcept {
    const GuestScope guest;
    print_message(
        fmt::format("{} ends the program after step {}, by exit(0). To end it yourself, leave the "
                    "loop once meter.done() is true",
                    ends_by_window_ ? "STEPMETER_PROFILE (Options::profile)"
                                    : "STEPMETER_MAX_STEPS (Options::max_steps)",
                    last_),
        TextStyle::wrapped);
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): the program asked to be stopped.
  }

  /// Of the windows that hold none of the steps up to `last_taken`.
  STEPMETER_COLD void warn_of_missed(std::int64_t last_taken, Warnings& warnings) const {
    std::vector<std::string> missed;
    for (const Window& window : windows_) {
      if ((std::max)(window.begin, first_) > (std::min)(window.end - 1, last_taken)) {
        append(missed, fmt::format("{}:{}", window.begin, window.end));
      }
    }
    if (missed.empty()) return;
    warnings.bad_setting("STEPMETER_PROFILE window " + joined(missed, ","),
                         fmt::format("never reached, in a run that ended at step {}. A:B profiles "
                                     "the global steps A to B-1; choose steps that this run takes",
                                     last_taken));
  }

 private:
  /// The window that holds `step`, or else the first after it.
  [[nodiscard]] const Window* next_window(std::int64_t step) const noexcept {
    const auto found = std::partition_point(
        windows_.begin(), windows_.end(), [step](const Window& each) { return each.end <= step; });
    return found == windows_.end() ? nullptr : &*found;
  }

  std::vector<Window> windows_;
  std::int64_t log_every_;
  std::int64_t first_;
  std::int64_t first_warm_;
  std::int64_t last_ = INT64_MAX;
  bool ends_by_window_ = false;
};

}  // namespace detail
STEPMETER_NAMESPACE_END
