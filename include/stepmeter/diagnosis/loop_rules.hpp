// Findings about how a loop uses its meter, and about what it logs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stepmeter/diagnosis/course.hpp"
#include "stepmeter/diagnosis/findings.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

STEPMETER_COLD inline void check_metrics(Findings& findings, const Summary& summary,
                                         const Course& course) {
  auto metrics = course.not_finite;
  for (const auto& [name, value] : summary.metrics) {
    if (!is_finite(value)) metrics[name];
  }
  for (const std::string& name : summary.not_finite) metrics[name];
  std::vector<std::string> names;
  for (const auto& [name, step] : metrics)
    append(names, step.empty() ? name : fmt::format("{} (by step {})", name, step));
  if (!names.empty()) findings.add("metric_not_finite").name("metrics", joined(names));
}

/// A discarded step at each epoch's end is healthy: even where there are many, they are short.
STEPMETER_COLD inline void check_aborted(Findings& findings, const Summary& summary) {
  const auto share_of = [](std::int64_t aborted, std::int64_t measured) {
    return ratio(aborted, static_cast<double>(aborted) + static_cast<double>(measured)).value_or(0);
  };
  const double of_steps = share_of(summary.aborted_steps, summary.steps);
  const double of_time = share_of(summary.time_ns.aborted, summary.batch_ns);
  if (summary.aborted_steps < 5 || of_steps <= (of_time > 0.1 ? 0.1 : 0.25)) return;
  findings.add("aborted_steps")
      .count("aborted_steps", summary.aborted_steps)
      .count("steps", summary.steps);
}

/// A shuffle between epochs stays under 15% of the time; an evaluation with no pause may not.
STEPMETER_COLD inline void check_outside(Findings& findings, const Summary& summary,
                                         double least_seconds) {
  const TimeParts& time = summary.time_ns;
  const double outside = to_seconds(summary.outside_amid_steps_ns);
  double all = outside;
  for (const std::int64_t ns : {time.warmup, time.measured, time.profiled, time.aborted,
                                summary.paused_amid_steps_ns.value_or(0)})
    all += to_seconds(ns);
  if (outside <= 0.15 * all || outside < least_seconds) return;
  findings.add("time_outside_steps")
      .figure("outside_share", outside / all)
      .figure("outside_seconds", outside);
}

STEPMETER_COLD inline void check_mfu(Findings& findings, const Figures& figures) {
  if (figures.mfu > 1.0)
    findings.add("mfu_impossible").figure("mfu_share", figures.mfu.value_or(0));
}

/// 200 records a second are 10 GB a day. A hundred records harm nobody.
STEPMETER_COLD inline void check_log_rate(Findings& findings, const RunOptions& options,
                                          const Figures& figures) {
  constexpr double gigabytes_a_day = 600 * 86'400 / 1e9;  // For each record a second.
  const double steps_a_second = per_second(figures.steps, figures.batch_ns).value_or(0);
  const double records = ratio(steps_a_second, options.log_every).value_or(0);
  if (records <= 200 || figures.steps / 100 < options.log_every) return;
  double log_every = 10;
  while (log_every < steps_a_second / 2) log_every *= 10;
  findings.add("logs_too_often")
      .count("log_every", options.log_every)
      .figure("records_per_second", records)
      .figure("gigabytes_per_day", records * gigabytes_a_day)
      .figure("better_log_every", log_every);
}

}  // namespace detail
STEPMETER_NAMESPACE_END
