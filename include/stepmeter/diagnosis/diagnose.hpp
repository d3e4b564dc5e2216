// Applies every rule to a run. The library and the command both call it.
#pragma once

#include "stepmeter/diagnosis/device_rules.hpp"
#include "stepmeter/diagnosis/loop_rules.hpp"
#include "stepmeter/diagnosis/memory_rules.hpp"
#include "stepmeter/diagnosis/pace_rules.hpp"
#include "stepmeter/diagnosis/setup_rules.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

/// `run` should be up to date; see `update_run`.
STEPMETER_COLD inline void diagnose(const Run& run, const Course& course, Summary& summary) {
  Findings findings;
  check_metrics(findings, summary, course);
  check_aborted(findings, summary);
  check_memory(findings, run, course, summary);
  const std::size_t before_cpus = findings.size();
  if (summary.resources) check_cpus(findings, run.context, *summary.resources);
  const double least_seconds = least_loss(run, summary, findings.size() > before_cpus);
  check_libraries(findings, run.context);
  check_mfu(findings, summary);
  const bool only_total_is_known =
      summary.steps > 0 && !summary.cuda_device.empty() && !summary.batch_quantiles.p50;
  if (summary.has_rate && !only_total_is_known)
    PaceFindings(findings, run, course, summary).check(least_seconds);
  check_outside(findings, summary, least_seconds);
  if (summary.device) {
    check_span_lengths(findings, *summary.device);
    check_overlap(findings, *summary.device);
  }
  check_transfers(findings, summary, least_seconds - hiccup_seconds);
  if (course.is_logged && summary.has_rate) check_log_rate(findings, run.options, summary);
  check_build(findings, run.context);
  findings.move_to(summary.findings, run);
}

}  // namespace detail
STEPMETER_NAMESPACE_END
