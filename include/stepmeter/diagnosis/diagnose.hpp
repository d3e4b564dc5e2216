// Applies every rule to a run. The library and the command both call it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "stepmeter/diagnosis/device_rules.hpp"
#include "stepmeter/diagnosis/pace_rules.hpp"
#include "stepmeter/diagnosis/setup_rules.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// What the rules need from a run's intervals.
struct Course {
  std::vector<Pace> paces;
  ByName<std::optional<std::int64_t>> not_finite;  ///< The step by which each metric first was.
};

STEPMETER_COLD inline std::optional<Finding> metric_not_finite(const Summary& summary,
                                                               const Course& course) {
  auto metrics = course.not_finite;
  for (const auto& [name, value] : summary.metrics) {
    if (!is_finite(value)) metrics.emplace(name, std::nullopt);
  }
  for (const std::string& name : summary.not_finite) metrics.emplace(name, std::nullopt);
  std::vector<std::string> names;
  for (const auto& [name, step] : metrics)
    names.push_back(step ? fmt::format("{} (by step {})", name, *step) : name);
  if (names.empty()) return std::nullopt;
  return Finding{
      "metric_not_finite",
      joined(names) +
          " became NaN or infinite, so the rate may not be that of "
          "real training. Lower the learning rate, or check the inputs and the loss scale"};
}

/// Adds a finding to the summary, unless it has one of that id or the run wants quiet about it.
STEPMETER_COLD inline void add_finding(Summary& summary, const RunOptions& options,
                                       Finding finding) {
  const auto same = [&](const Finding& other) { return other.id == finding.id; };
  if (lists(options.quiet, finding.id) ||
      std::any_of(summary.findings.begin(), summary.findings.end(), same))
    return;
  summary.findings.push_back(std::move(finding));
}

/// `run.context` should be up to date; see `update_context`.
STEPMETER_COLD inline void diagnose(const Run& run, const Course& course, Summary& summary) {
  Findings findings;
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) findings.push_back(std::move(*finding));
    return finding.has_value();
  };
  add(metric_not_finite(summary, course));
  add(aborted_steps(summary));
  if (summary.resources) check_cpus(findings, run.context, *summary.resources);
  check_libraries(findings, run.context);
  add(reader_bound(run, summary));
  const bool warming = add(warmup_too_short(run.options, summary, course.paces));
  if (!warming || summary.slowest_step > course.paces[course.paces.size() / 2].step)
    add(stalls(summary));
  add(slowing_down(course.paces));
  if (summary.device) {
    add(workload_too_small(*summary.device));
    add(no_overlap(*summary.device));
  }
  add(small_transfers(summary));
  check_build(findings, run.context);
  for (Finding& finding : findings) add_finding(summary, run.options, std::move(finding));
}

}  // namespace detail
STEPMETER_NAMESPACE_END
