// Findings about how the pace changes over a run.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stepmeter/diagnosis/pace_curve.hpp"
#include "stepmeter/diagnosis/pace_rules.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// The share by which the rate of `count` points from `later` on lies below that from `earlier` on.
/// Medians ignore stalls, and it is 0 where the two sets overlap.
STEPMETER_COLD inline double rate_drop(const PaceCurve& curve, std::size_t earlier,
                                       std::size_t later, std::size_t count) {
  if (curve.quartile(1, later, later + count) <= curve.quartile(3, earlier, earlier + count))
    return 0;
  return 1 - curve.quartile(2, earlier, earlier + count) / curve.quartile(2, later, later + count);
}

/// How many of the first points are slow in a row, if they are warm-up.
STEPMETER_COLD inline std::size_t points_of_warmup(const Run& run, const Summary& summary,
                                                   const PaceCurve& curve) {
  const double usual = curve.quartile(2, curve.size() / 2, curve.size());
  if (curve.size() < 3 || usual <= 0 || curve[0].cost() < 1.5 * usual) return 0;
  std::size_t count = 0;
  while (count < curve.size() && curve[count].cost() > 1.2 * usual) ++count;
  const Pace early = curve.sum(0, count);
  const double lost = early.seconds - early.work[0] * usual;
  if (count > curve.size() / 2 || lost < least_loss(run, summary) || lost < 0.03 * curve.seconds())
    return 0;
  // A lone slow step that is not the very first is a stall.
  const std::int64_t slowest = summary.slowest_step.value_or(0);
  const bool lone = summary.quantiles_of == "step" && stalled_steps(summary).count == 1;
  return lone && slowest - run.options.first_step > run.options.warmup_steps &&
                 slowest <= early.step
             ? 0
             : count;
}

STEPMETER_COLD inline Finding warmup_too_short(const Run& run, const PaceCurve& curve,
                                               std::size_t points, const char* setting) {
  const double usual = curve.quartile(2, curve.size() / 2, curve.size());
  const Pace early = curve.sum(0, points);
  return {
      "warmup_too_short",
      fmt::format(
          "the measured steps up to {} are {:.1f} times as slow as the rest, and lose {} of the "
          "time. Try {}{:.0f}",
          early.step, early.cost() / usual,
          percent_text((early.seconds - early.work[0] * usual) / curve.seconds()), setting,
          static_cast<double>(early.step - run.options.first_step) + 1)};
}

/// A neighbour can slow a good part of a short run, and may do so without taking its CPU.
inline bool is_short(const Run& run, const PaceCurve& curve) noexcept {
  return curve.seconds() < 10 && run.context.clock != "manual";
}

/// Whether so many lost seconds need a finding. It is a little under 15% of the time, so that noise
/// hides no such loss.
STEPMETER_COLD inline bool is_great_loss(const Run& run, const Summary& summary,
                                         const PaceCurve& curve, double seconds) {
  return curve.size() >= 4 && seconds >= 0.125 * curve.seconds() &&
         seconds >= least_loss(run, summary) + (is_short(run, curve) ? 1 : 0);
}

constexpr const char* slowing_advice =
    "Look for memory or a queue that grows, longer inputs, or a device that gets hot";

/// The slow points at the run's end, if there are several and they hold most of a great loss.
STEPMETER_COLD inline std::optional<Finding> slow_end(const Run& run, const Summary& summary,
                                                      const PaceCurve& curve) {
  const std::size_t end = curve.size();
  std::size_t begin = end;
  while (begin > 0 && curve[begin - 1].cost() > 1.15 * curve.usual()) --begin;
  const double lost = curve.lost_seconds(begin, end);
  const Pace slow = curve.sum(begin, end);
  if (begin == 0 || end - begin < 3 || !is_great_loss(run, summary, curve, lost) ||
      3 * lost < 2 * curve.lost_seconds(0, end) || 2 * curve.quartile(2, begin, end) < slow.cost())
    return std::nullopt;
  return Finding{
      "slowing_down",
      fmt::format(
          "after step {} the same work takes {:.1f} times as long, which loses {} of the time. {}",
          curve[begin - 1].step, slow.cost() / curve.usual(), percent_text(lost / curve.seconds()),
          slowing_advice)};
}

STEPMETER_COLD inline std::optional<Finding> slowing_down(const Run& run, const Summary& summary,
                                                          const PaceCurve& curve) {
  const std::size_t quarter = curve.size() / 4;
  if (quarter < 2 || curve.seconds() < 1) return std::nullopt;
  const std::size_t last = curve.size() - quarter;
  const double drop = rate_drop(curve, 0, last, quarter);
  const double lost = drop * curve.sum(last, curve.size()).seconds;
  if (drop < (curve.seconds() < 10 ? 0.25 : 0.1) || lost < least_loss(run, summary))
    return std::nullopt;
  return Finding{
      "slowing_down",
      fmt::format("the rate in the last quarter of the run is {} below that in the first. {}",
                  percent_text(drop), slowing_advice)};
}

/// For a great loss from the point `first` on, whatever its shape.
STEPMETER_COLD inline std::optional<Finding> slow_stretches(const Run& run, const Summary& summary,
                                                            const PaceCurve& curve,
                                                            std::size_t first) {
  const double lost = curve.lost_seconds(first, curve.size());
  if (!is_great_loss(run, summary, curve, lost)) return std::nullopt;
  // Kadane's algorithm, for the points in a row that lose most beyond their share of the loss.
  const double mean_cost = curve.sum(first, curve.size()).cost();
  std::size_t worst_begin = first;
  std::size_t worst_end = first + 1;
  double most = 0;
  double sum = 0;
  for (std::size_t begin = first, at = first; at < curve.size(); ++at) {
    if (sum <= 0) sum = 0, begin = at;
    sum += curve[at].seconds - curve[at].work[0] * mean_cost;
    if (sum > most) most = sum, worst_begin = begin, worst_end = at + 1;
  }
  const Pace worst = curve.sum(worst_begin, worst_end);
  return Finding{"slow_stretches",
                 fmt::format("{} of the time is lost in steps that are slower than usual, most of "
                             "all in the {:.0f} up to step {}, "
                             "which take {:.1f} times as long. Look for other work on the host, "
                             "its disk or its network at that time, or "
                             "for inputs that differ; step.count() tells stepmeter of their size",
                             percent_text(lost / curve.seconds()), worst.steps, worst.step,
                             worst.cost() / curve.usual())};
}

STEPMETER_COLD inline std::string rates_text(const Run& run, const Summary& summary,
                                             double cost_before, double cost_after) {
  return fmt::format("from {} to {} {}/s", number_text(1 / cost_before),
                     number_text(1 / cost_after),
                     summary.samples > 0 ? unit_or_samples(run) : "steps");
}

STEPMETER_COLD inline std::optional<Finding> slow_after_pause(const Run& run,
                                                              const Summary& summary,
                                                              const PauseEffect& effect) {
  const double lost = effect.after.seconds - effect.after.work[0] * effect.before.cost();
  if (effect.slow_pauses < (lost < 0.5 ? 4 : 2) || 4 * effect.slow_pauses < 3 * effect.pauses ||
      lost < least_loss(run, summary) || lost < 0.005 * to_seconds(summary.batch_ns)) {
    return std::nullopt;
  }
  return Finding{"slow_after_pause",
                 fmt::format("after {} of {} pauses the rate falls for a while, {}. Look for a "
                             "checkpoint that is still being written, or a cache or a prefetch "
                             "queue that the pause empties",
                             effect.slow_pauses, effect.pauses,
                             rates_text(run, summary, effect.before.cost(), effect.after.cost()))};
}

/// The rate must fall right at the window, and not be back by the end.
STEPMETER_COLD inline std::optional<Finding> slow_after_window(const Run& run,
                                                               const Summary& summary,
                                                               const Course& course,
                                                               const PaceCurve& curve) {
  std::size_t edge = 0;
  while (edge < curve.size() && curve[edge].step < course.window_step) ++edge;
  const std::size_t count = (std::min)({edge, curve.size() - edge, std::size_t{10}});
  if (count < 2) return std::nullopt;
  const double drop = (std::min)(rate_drop(curve, edge - count, edge, count),
                                 rate_drop(curve, edge - count, curve.size() - count, count));
  if (drop < 0.1 || drop * curve.sum(edge, curve.size()).seconds < least_loss(run, summary))
    return std::nullopt;
  const PaceCurve by_samples(course.paces.points(), 0, 0);
  return Finding{"slow_after_window",
                 "the rate stays lower after the profiling window: it falls " +
                     rates_text(run, summary, by_samples.quartile(2, edge - count, edge),
                                by_samples.quartile(2, edge, curve.size())) +
                     ". The profiler may still be at work, so take the rate from a run without it"};
}

}  // namespace detail
STEPMETER_NAMESPACE_END
