// The finding `memory_growing`.
#pragma once

#include <cstdint>

#include "stepmeter/diagnosis/course.hpp"
#include "stepmeter/diagnosis/findings.hpp"

STEPMETER_NAMESPACE_BEGIN
namespace detail {

constexpr const char* memory_growing_id = "memory_growing";

/// The summary has a `memory_growth`.
STEPMETER_COLD inline Findings& add_memory_growth(Findings& findings, const Summary& summary) {
  const MemoryGrowth& growth = summary.memory_growth.value();
  findings.add(memory_growing_id)
      .figure("per_step_memory", growth.bytes_per_step)
      .count("last_memory", summary.memory_bytes.value_or(0))
      .name("limit", growth.limit.value_or(""));
  return growth.limit_step ? findings.count("limit_step", *growth.limit_step) : findings;
}

STEPMETER_COLD inline void check_memory(Findings& findings, const Run& run, const Course& course,
                                        const Summary& summary) {
  if (!summary.memory_growth) {
    if (!summary.resources || !summary.resources->growth_over_meters) return;
    const GrowthOverMeters& growth = *summary.resources->growth_over_meters;
    findings.add(memory_growing_id)
        .figure("per_meter_memory", growth.bytes_per_meter)
        .count("last_memory", growth.bytes)
        .count("earlier_meters", growth.earlier_meters);
    return;
  }
  const MemoryGrowth& growth = *summary.memory_growth;
  const auto last_step = static_cast<double>(course.last_step);
  const double steps = last_step - static_cast<double>(run.options.first_step);
  // A forecast may be a tenth off, and a killed run's last interval is not in its log.
  const double margin = steps / 10 + static_cast<double>(run.options.log_every);
  const bool broke_off = summary.status == Status::failed || summary.status == Status::incomplete;
  add_memory_growth(findings, summary)
      .flag("has_epochs", course.has_epochs)
      .flag("is_at_limit", broke_off && static_cast<double>(growth.limit_step.value_or(
                                            INT64_MAX)) <= last_step + margin);
  if (growth.bytes_per_pause)
    findings.name("pause", joined(growth.pauses, "' or '"))
        .figure("per_pause_memory", *growth.bytes_per_pause);
}

}  // namespace detail
STEPMETER_NAMESPACE_END
