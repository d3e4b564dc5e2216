// Steps in a row with their work, and the one rule for what a stall is.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "stepmeter/basics/text.hpp"
#include "stepmeter/log/figures.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// Gives the first names that it is asked for the places from `First` up to `End`.
template <std::size_t First, std::size_t End>
class NamePlaces {
 public:
  /// `End` if there is no room. Names tend to come in one order, so it looks after the last first.
  std::size_t of(const std::string& name) {
    for (std::size_t tried = 0; tried < names_.size(); ++tried) {
      last_ = (last_ + 1) % names_.size();
      if (names_[last_] == name) return First + last_;
    }
    if (First + names_.size() == End) return End;
    append(names_, name);
    return First + (last_ = names_.size() - 1);
  }

  [[nodiscard]] const std::vector<std::string>& names() const noexcept { return names_; }

 private:
  std::vector<std::string> names_;
  std::size_t last_ = 0;
};

/// Work by each of its measures: samples (or steps, where none are counted), FLOPs, and counters.
using Work = std::array<double, 6>;

/// One step, or several in a row.
struct TimedSteps {
  std::int64_t step = 0;  ///< The last.
  double steps = 0;
  double seconds = 0;
  Work work{};
  double slowest_seconds = 0;  ///< 0 if it is unknown.
  std::int64_t slowest_step = 0;

  void merge(const TimedSteps& other) noexcept {
    step = (std::max)(step, other.step);
    steps += other.steps;
    seconds += other.seconds;
    for (std::size_t at = 0; at < work.size(); ++at) work[at] += other.work[at];
    const bool is_earlier = other.slowest_step < slowest_step;
    if (is_earlier ? other.slowest_seconds < slowest_seconds
                   : other.slowest_seconds <= slowest_seconds)
      return;
    slowest_seconds = other.slowest_seconds;
    slowest_step = other.slowest_step;
  }

  [[nodiscard]] double step_seconds() const noexcept { return steps > 0 ? seconds / steps : 0; }
  /// Seconds for one unit of the first measure of work.
  [[nodiscard]] double cost() const noexcept { return work[0] > 0 ? seconds / work[0] : 0; }
};

/// Owns the places of a run's first counters in `Work`.
class WorkMeasures {
 public:
  TimedSteps of(const Figures& figures) {
    TimedSteps timed{0, static_cast<double>(figures.steps), to_seconds(timed_ns(figures))};
    if (!figures.has_rate) return timed;
    timed.work = {work_of(figures), figures.flops.value_or(0)};
    for (const auto& [name, counter] : figures.counters) {
      if (const std::size_t at = counters_.of(name); at < timed.work.size())
        timed.work[at] = counter.total;
    }
    return timed;
  }

  TimedSteps of_interval(const Interval& interval) {
    TimedSteps timed = of(interval);
    timed.step = interval.step;
    if (interval.has_rate) timed.slowest_seconds = to_seconds(interval.slowest_ns.value_or(0));
    timed.slowest_step = interval.slowest_step.value_or(0);
    return timed;
  }

 private:
  NamePlaces<2, Work().size()> counters_;
};

/// Ordinary steps vary by less, also on a busy host.
constexpr double stall_factor = 3;

/// The time that some steps lost in stalls. A step stalls if it takes over three times as long as
/// is due to it. Due is the median step's time; or, if it had more work than the `usual` steps,
/// what that work takes them. Of several steps, the slowest is taken to have had all the extra
/// work.
STEPMETER_RARE inline double stalled_seconds(const TimedSteps& some, double median_seconds,
                                             const TimedSteps& usual = {}) noexcept {
  double extra_due = 0;
  for (std::size_t at = 0; at < some.work.size(); ++at) {
    const double steps_worth = ratio(some.work[at] * usual.steps, usual.work[at]).value_or(0);
    const double due = steps_worth * usual.step_seconds();
    // A count that grew far more than the time, as one of retries may, is no measure of work.
    if (steps_worth > some.steps + 0.5 && due < 1.5 * some.seconds)
      extra_due = (std::max)(extra_due, due - some.steps * median_seconds);
  }
  const double due = some.steps * median_seconds + extra_due;
  if (some.seconds > stall_factor * due) return some.seconds - due;
  const double slowest_due = median_seconds + extra_due;
  const double slowest_lost = some.slowest_seconds - slowest_due;
  // If the steps together lost far less, such a slow step is part of the usual.
  return some.slowest_seconds > stall_factor * slowest_due &&
                 2 * (some.seconds - due) > slowest_lost
             ? (std::min)(some.seconds - due, slowest_lost)
             : 0;
}

/// For a step whose work is not known.
inline bool is_stall(double seconds, double median_seconds) noexcept {
  return stalled_seconds({0, 1, seconds}, median_seconds) > 0;
}

/// Whether the slowest of several steps is a stall beside the others.
inline bool stands_out(const TimedSteps& some) noexcept {
  return is_stall(some.slowest_seconds, some.step_seconds());
}

/// If all intervals do, that step may only fetch a loss for the log, and so wait for a device to do
/// the others' work.
inline bool ends_with_slowest(const TimedSteps& some) noexcept {
  return some.slowest_step == some.step;
}

STEPMETER_COLD inline Figures figures_of(const SlowStep& step) {
  Figures figures;
  figures.steps = 1;
  figures.samples = step.samples.value_or(0);
  figures.flops = step.flops;
  figures.reader_ns = step.reader_ns;
  figures.batch_ns = step.batch_ns;
  figures.sync_ns = step.sync_ns;
  figures.phases = step.phases;
  for (const auto& [name, amount] : step.counters) figures.counters[name].total = amount;
  return figures;
}

STEPMETER_COLD inline bool is_stall(const SlowStep& step, const Summary& run) {
  WorkMeasures measures;
  const TimedSteps usual = measures.of(run);
  return stalled_seconds(measures.of(figures_of(step)), run.batch_quantiles.p50.value_or(0),
                         usual) > 0;
}

}  // namespace detail
STEPMETER_NAMESPACE_END
