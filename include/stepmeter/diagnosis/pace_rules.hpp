// Findings about where step time goes, and how it changes over a run.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stepmeter/api/records.hpp"
#include "stepmeter/format/quantities.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// One or more measured intervals in a row.
struct Pace {
  std::int64_t step = 0;  ///< The last.
  double work = 0;        ///< Samples, or steps where no samples are counted.
  double seconds = 0;

  void merge(const Pace& later) noexcept {
    step = later.step;
    work += later.work;
    seconds += later.seconds;
  }
  [[nodiscard]] double cost() const noexcept { return ratio(seconds, work).value_or(0); }
};

/// Less lost time than this is no more than a scheduler's hiccup.
constexpr double least_loss_seconds = 0.05;

/// Ascending.
STEPMETER_COLD inline std::vector<double> sorted_costs(const std::vector<Pace>& paces,
                                                       std::size_t begin, std::size_t end) {
  std::vector<double> costs;
  for (std::size_t at = begin; at < end; ++at) costs.push_back(paces[at].cost());
  std::sort(costs.begin(), costs.end());
  return costs;
}

STEPMETER_COLD inline double total_seconds(const std::vector<Pace>& paces) noexcept {
  double total = 0;
  for (const Pace& pace : paces) total += pace.seconds;
  return total;
}

/// If each wait in `sync` outlasts a whole step on the host, the device had a backlog to work on
/// during the reads. With a wait after every step, it had none.
STEPMETER_COLD inline bool device_hides_reads(const RunOptions& options,
                                              const Figures& figures) noexcept {
  const std::int64_t steps_per_wait = (std::min)(options.log_every, figures.steps);
  return steps_per_wait > 1 && figures.sync_ns > 0 &&
         figures.sync_ns >= (figures.batch_ns - figures.sync_ns) / steps_per_wait;
}

STEPMETER_COLD inline std::optional<Finding> reader_bound(const Run& run, const Figures& figures) {
  if (!figures.reader_cost || !figures.batch_cost) return std::nullopt;
  const double share = ratio(*figures.reader_cost, *figures.batch_cost).value_or(0);
  if (share <= 0.3 + 1e-9 || device_hides_reads(run.options, figures)) return std::nullopt;
  std::string message =
      fmt::format("reading takes {} of step time ({} of {} on average)", percent_text(share),
                  seconds_text(figures.reader_cost), seconds_text(figures.batch_cost));
  if (share < 1 && figures.ips > 0.0) {
    message += fmt::format("; a perfect reader would give at most {} {}/s",
                           number_text(*figures.ips / (1 - share)),
                           run.unit.empty() ? "samples" : run.unit);
  }
  return Finding{
      "reader_bound",
      message + ". Prefetch in other threads, add loader workers, or cache decoded data"};
}

/// A discarded step at each epoch's end is healthy: even where there are many, they are short.
STEPMETER_COLD inline std::optional<Finding> aborted_steps(const Summary& summary) {
  const auto share_of = [](std::int64_t aborted, std::int64_t measured) {
    return ratio(aborted, static_cast<double>(aborted) + static_cast<double>(measured)).value_or(0);
  };
  const double of_steps = share_of(summary.aborted_steps, summary.steps);
  const double of_time = share_of(summary.time_ns.aborted, summary.batch_ns);
  if (summary.aborted_steps < 5 || of_steps <= (of_time > 0.1 ? 0.1 : 0.25)) return std::nullopt;
  return Finding{
      "aborted_steps",
      fmt::format("{} steps were left by an exception or discarded, against {} measured, "
                  "so the rate describes only part of the run. Look at what the loop "
                  "catches or skips",
                  summary.aborted_steps, summary.steps)};
}

/// The steps that took over three times the median.
struct SlowSteps {
  std::int64_t count = 0;
  double lost_seconds = 0;
};

STEPMETER_COLD inline SlowSteps slow_steps(const Summary& summary) noexcept {
  SlowSteps slow;
  const double median = summary.batch_quantiles.p50.value_or(0);
  for (const Bucket& bucket : summary.batch_histogram) {
    if (to_seconds(bucket.ns) <= 3 * median) continue;
    add_to(slow.count, bucket.count);
    slow.lost_seconds += static_cast<double>(bucket.count) * (to_seconds(bucket.ns) - median);
  }
  return slow;
}

STEPMETER_COLD inline std::optional<Finding> stalls(const Summary& summary) {
  const SlowSteps slow = slow_steps(summary);
  const auto share = ratio(slow.lost_seconds, to_seconds(summary.batch_ns));
  const std::int64_t few = summary.steps / (summary.quantiles_of == "step" ? 10 : 5);
  if (slow.count > few || slow.lost_seconds < least_loss_seconds || share < 0.15)
    return std::nullopt;
  const bool by_step = summary.quantiles_of == "step";
  return Finding{"stalls",
                 fmt::format("{}{} of {} steps take {} of the time beyond the median of {}; the "
                             "slowest, {} {}, took {}{}. Unless "
                             "they had more samples, put checkpoints and evaluation in "
                             "meter.pause(), or profile there",
                             by_step ? "" : "intervals that hold ", slow.count, summary.steps,
                             percent_text(share), seconds_text(summary.batch_quantiles.p50),
                             by_step ? "step" : "up to step", summary.slowest_step.value_or(0),
                             seconds_text(summary.batch_quantiles.max), by_step ? "" : " a step")};
}

STEPMETER_COLD inline std::optional<Finding> warmup_too_short(const RunOptions& options,
                                                              const Summary& summary,
                                                              const std::vector<Pace>& paces) {
  if (paces.size() < 3 || summary.steps == 0) return std::nullopt;
  const std::vector<double> costs = sorted_costs(paces, paces.size() / 2, paces.size());
  const double usual = costs[costs.size() / 2];
  if (usual <= 0 || paces[0].cost() < 1.5 * usual) return std::nullopt;
  Pace early;
  std::size_t count = 0;
  for (; count < paces.size() && paces[count].cost() > 1.2 * usual; ++count)
    early.merge(paces[count]);
  const double lost = early.seconds - early.work * usual;
  if (count > paces.size() / 2 || lost < least_loss_seconds || lost < 0.03 * total_seconds(paces)) {
    return std::nullopt;
  }
  // A lone slow step that is not the very first is a stall.
  const std::int64_t taken = summary.slowest_step.value_or(0) - options.first_step;
  const bool lone = summary.quantiles_of == "step" && slow_steps(summary).count == 1;
  if (lone && taken > options.warmup_steps && taken <= early.step - options.first_step)
    return std::nullopt;
  return Finding{
      "warmup_too_short",
      fmt::format(
          "the measured steps up to {} are {:.1f} times as slow as the rest, and lose {} of the "
          "time. Try STEPMETER_WARMUP={:.0f}",
          early.step, early.cost() / usual, percent_text(lost / total_seconds(paces)),
          static_cast<double>(early.step - options.first_step) + 1)};
}

/// Medians ignore stalls. A short run must lose more, as a neighbour can slow all of its end.
STEPMETER_COLD inline std::optional<Finding> slowing_down(const std::vector<Pace>& paces) {
  const std::size_t quarter = paces.size() / 4;
  const double seconds = total_seconds(paces);
  if (quarter < 2 || seconds < 1) return std::nullopt;
  const std::vector<double> first = sorted_costs(paces, 0, quarter);
  const std::vector<double> last = sorted_costs(paces, paces.size() - quarter, paces.size());
  const double drop = 1 - ratio(first[quarter / 2], last[(quarter - 1) / 2]).value_or(1);
  if (drop < (seconds < 10 ? 0.25 : 0.1) || last[quarter / 4] <= first[quarter * 3 / 4])
    return std::nullopt;
  return Finding{
      "slowing_down",
      fmt::format("the rate in the last quarter of the run is {} below that in the first. Look for "
                  "memory or a queue that grows, longer inputs, or a device that gets hot",
                  percent_text(drop))};
}

}  // namespace detail
STEPMETER_NAMESPACE_END
