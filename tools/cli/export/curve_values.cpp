#include "export/curve_values.hpp"

#include <algorithm>

namespace stepmeter::cli {
namespace {

void add_value(NamedValues& values, std::string name, const std::optional<double>& value) {
  if (value) values.emplace_back(std::move(name), *value);
}

/// These are sums over the ranks. A sum that lacks some never stands under the job's own name.
void add_rates(NamedValues& values, const CurvePoint& point) {
  if (point.share == CurvePoint::Share::some) return;
  const std::string prefix = point.share == CurvePoint::Share::all ? "" : "logged_ranks_only/";
  add_value(values, prefix + "ips", point.ips);
  add_value(values, prefix + "flops_per_second", point.flops_per_second);
  for (const auto& [name, counter] : point.counters)
    add_value(values, fmt::format("{}counters/{}", prefix, name), counter.per_second);
}

}  // namespace

// Steps of which no record is at hand are taken to have as many samples as those that follow.
void CurveValues::count_samples(const CurvePoint& point, NamedValues& values) {
  if (log_every_ == 0 || point.share != CurvePoint::Share::all) return;
  const std::int64_t gap = point.step - point.steps - totals_.step;  // It may be of aborted steps.
  const std::int64_t unlogged =
      gap >= log_every_ ? gap : std::max<std::int64_t>(first_step_ - 1 - totals_.step, 0);
  totals_.samples +=
      static_cast<double>(point.samples) * (1 + ratio(unlogged, point.steps).value_or(0));
  totals_.step = point.step;
  if (totals_.samples > 0) add_value(values, samples_name, totals_.samples);
}

// A text log tells only the rate for certain, and not how many steps a line stands for.
void CurveValues::count_stall(const CurvePoint& point) {
  constexpr std::size_t remembered = 31;  // Intervals, whose median a step is held against.
  const bool has_times = point.batch_ns > 0;
  const detail::TimedSteps timed =
      has_times ? measures_.of_interval(point)
                : detail::TimedSteps{0, 1, ratio(1, point.ips.value_or(0)).value_or(0)};
  if (timed.seconds <= 0 || !point.has_rate || point.stage != Stage::measured) return;
  const bool stands_out = detail::stands_out(timed) && !detail::ends_with_slowest(timed);
  const detail::TimedSteps usual = !recent_.empty() ? median_of_recent()
                                   : stands_out     ? less_slowest(timed, point)
                                                    : timed;
  if (const double lost = detail::stalled_seconds(timed, usual.step_seconds(), usual); lost > 0) {
    ++totals_.stalls;
    if (has_times) totals_.stall_seconds += lost;
  }
  // So that a stall in every interval does not become the usual. Its work is not always logged.
  if (stands_out && point.slow_steps.empty()) return;
  recent_.push_back(stands_out ? less_slowest(timed, point) : timed);
  if (recent_.size() > remembered) recent_.pop_front();
}

detail::TimedSteps CurveValues::less_slowest(detail::TimedSteps timed, const CurvePoint& point) {
  const detail::Work slowest_work =
      point.slow_steps.empty() ? detail::Work()
                               : measures_.of(detail::figures_of(point.slow_steps[0])).work;
  for (std::size_t at = 0; at < timed.work.size(); ++at) timed.work[at] -= slowest_work[at];
  return {timed.step, timed.steps - 1, timed.seconds - timed.slowest_seconds, timed.work};
}

detail::TimedSteps CurveValues::median_of_recent() const {
  std::vector<std::pair<double, const detail::TimedSteps*>> by_time;
  by_time.reserve(recent_.size());
  for (const detail::TimedSteps& each : recent_) by_time.emplace_back(each.step_seconds(), &each);
  const auto middle = by_time.begin() + static_cast<std::ptrdiff_t>((by_time.size() - 1) / 2);
  std::nth_element(by_time.begin(), middle, by_time.end());
  return *middle->second;
}

NamedValues CurveValues::of(const CurvePoint& point) {
  NamedValues values;
  if (point.steps > 0) {
    add_rates(values, point);
    add_value(values, "reader_cost", point.reader_cost);
    add_value(values, "batch_cost", point.batch_cost);
    add_value(values, "mfu", point.mfu);
    count_samples(point, values);
    count_stall(point);
    add_value(values, stalls_name, totals_.stalls);
    if (point.batch_ns > 0) add_value(values, stall_seconds_name, totals_.stall_seconds);
  }
  if (point.memory_bytes)
    add_value(values, "memory/bytes", static_cast<double>(*point.memory_bytes));
  if (point.memory_rank)
    add_value(values, "memory/largest_rank", static_cast<double>(*point.memory_rank));
  for (const auto& [name, phase] : point.phases)
    add_value(values, "phases/" + name, mean_seconds(phase.ns, point.steps));
  for (const auto& [name, value] : point.metrics) add_value(values, "metrics/" + name, value);
  for (const auto& [name, value] : point.metric_means)
    add_value(values, "metric_means/" + name, value);
  return values;
}

NamedValues values_of_pause(const CurvePoint& point, const std::string& name) {
  const PauseTotal& pause = point.pauses.at(name);
  NamedValues values;
  add_value(values, "pauses/" + name, mean_seconds(pause.ns, pause.count));
  for (const auto& [metric, value] : pause.metrics) {
    const std::string full_name = pause_metric_name(name, metric);
    if (point.metrics.count(full_name) == 0) add_value(values, "metrics/" + full_name, value);
  }
  return values;
}

}  // namespace stepmeter::cli
