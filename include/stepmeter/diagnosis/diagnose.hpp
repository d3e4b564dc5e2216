// Applies every rule to a run. The library and the command both call it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stepmeter/diagnosis/device_rules.hpp"
#include "stepmeter/diagnosis/setup_rules.hpp"
#include "stepmeter/diagnosis/trend_rules.hpp"
#include "stepmeter/prose/memory_growth.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

STEPMETER_COLD inline std::optional<Finding> metric_not_finite(const Summary& summary,
                                                               const Course& course) {
  auto metrics = course.not_finite;
  for (const auto& [name, value] : summary.metrics) {
    if (!is_finite(value)) metrics[name];
  }
  for (const std::string& name : summary.not_finite) metrics[name];
  std::vector<std::string> names;
  for (const auto& [name, step] : metrics)
    names.push_back(step.empty() ? name : fmt::format("{} (by step {})", name, step));
  if (names.empty()) return std::nullopt;
  return Finding{
      "metric_not_finite",
      joined(names) +
          " became NaN or infinite, so the rate may not be that of "
          "real training. Lower the learning rate, or check the inputs and the loss scale"};
}

STEPMETER_COLD inline std::optional<Finding> check_memory(const Run& run, const Course& course,
                                                          const Summary& summary) {
  if (!summary.memory_growth) return std::nullopt;
  const auto last_step = static_cast<double>(course.last_step);
  const double margin = (last_step - static_cast<double>(run.options.first_step)) / 10 +
                        static_cast<double>(run.options.log_every);
  const bool is_at_limit =
      (summary.status == Status::failed || summary.status == Status::incomplete) &&
      static_cast<double>(summary.memory_growth->limit_step.value_or(INT64_MAX)) <=
          last_step + margin;
  return memory_growing(*summary.memory_growth, summary.memory_bytes.value_or(0), is_at_limit);
}

/// Adds a finding to the summary, unless it has one of that id or the run wants quiet about it.
STEPMETER_COLD inline void add_finding(Summary& summary, const RunOptions& options,
                                       Finding finding) {
  if (lists(options.quiet, finding.id)) return;
  for (const Finding& other : summary.findings) {
    if (other.id == finding.id) return;
  }
  summary.findings.push_back(std::move(finding));
}

/// Where two rules would tell of the same lost time, only the more exact one does.
STEPMETER_COLD inline void check_pace(Findings& findings, const Run& run, const Course& course,
                                      const Summary& summary) {
  const Paces& paces = course.paces.points();
  const double least_steps = std::clamp(static_cast<double>(summary.steps) / 16, 1.0, 10.0);
  const PaceCurve smooth = steadiest_curve(paces, least_steps);
  const PaceCurve exact = steadiest_curve(paces, 0);
  const std::size_t early = points_of_warmup(run, summary, exact);
  std::size_t first_warm = 0;
  while (early > 0 && smooth[first_warm++].step < exact[early - 1].step) {
  }

  std::optional<Finding> trend = slow_after_window(run, summary, course, exact);
  if (!trend) trend = slow_end(run, summary, smooth);
  const bool stalls_are_early = early > 0 && summary.slowest_step <= exact[exact.size() / 2].step;
  const bool stalls_are_late = trend && is_stall(smooth[smooth.size() - 1].cost(), smooth.usual());
  if (!trend) trend = slowing_down(run, summary, exact);
  const bool follows_work = PaceCurve(paces, PaceCurve::by_steps, least_steps).lost_share() >
                            2 * smooth.lost_share() + 0.1;
  const auto stalled =
      stalls_are_early || stalls_are_late || follows_work ? std::nullopt : stalls(run, summary);

  std::optional<Finding> dips = stalled && stalls_are_few(summary)
                                    ? stalled
                                    : slow_after_pause(run, summary, course.pause_effect);
  if (!dips && !trend) dips = slow_stretches(run, summary, smooth, first_warm);
  if (!dips && !trend) dips = stalled;

  const bool reads_stall =
      dips && dips->id == "stalls" && stall_cause(summary).part.kind == SlowPart::Kind::reader;
  for (const std::optional<Finding>& finding :
       {reader_bound(run, summary, reads_stall ? stalled_steps(summary).lost_seconds : 0),
        early > 0 ? std::optional(warmup_too_short(run, exact, early, course.warmup_setting))
                  : std::nullopt,
        dips, trend}) {
    // NOLINTNEXTLINE(modernize-use-emplace): that would compile another way to grow the vector.
    if (finding) findings.push_back(Finding(*finding));
  }
}

/// `run` should be up to date; see `update_run`.
STEPMETER_COLD inline void diagnose(const Run& run, const Course& course, Summary& summary) {
  Findings findings;
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) findings.push_back(std::move(*finding));
  };
  add(metric_not_finite(summary, course));
  add(aborted_steps(summary));
  add(check_memory(run, course, summary));
  if (summary.resources) check_cpus(findings, run.context, *summary.resources);
  check_libraries(findings, run.context);
  add(mfu_impossible(summary));
  const bool only_total_is_known =
      summary.steps > 0 && !summary.cuda_device.empty() && !summary.batch_quantiles.p50;
  if (summary.has_rate && !only_total_is_known) check_pace(findings, run, course, summary);
  if (summary.device) {
    add(workload_too_small(*summary.device));
    add(no_overlap(*summary.device));
  }
  add(small_transfers(summary, excused_seconds(run, summary, run.world_size > 1)));
  if (course.is_logged && summary.has_rate) add(logs_too_often(run.options, summary));
  check_build(findings, run.context);
  for (Finding& finding : findings) add_finding(summary, run.options, std::move(finding));
}

}  // namespace detail
STEPMETER_NAMESPACE_END
