#include "model/job_memory.hpp"

#include <algorithm>

#include "model/findings.hpp"
#include "stepmeter/diagnosis/memory_rules.hpp"

namespace stepmeter::cli {
namespace {

/// By their peaks if all have one, and else by their last records.
LoggedRun& largest_of(const Runs& runs) {
  const bool by_peak = std::all_of(runs.begin(), runs.end(), [](const LoggedRun* run) {
    return run->peak_memory_bytes().has_value();
  });
  const auto size_of = [&](const LoggedRun* run) {
    return by_peak ? run->peak_memory_bytes() : run->summary.memory_bytes;
  };
  return **std::max_element(runs.begin(), runs.end(),
                            [&](const LoggedRun* left, const LoggedRun* right) {
                              return size_of(left) < size_of(right);
                            });
}

}  // namespace

std::optional<std::int64_t> merge_memory(Measurement& job, const Runs& runs, RunLabel label_of) {
  LoggedRun& largest = largest_of(runs);
  job.summary.memory_bytes = largest.summary.memory_bytes;
  LoggedRun* drawn = &largest;
  if (job.summary.resources) job.summary.resources->peak_memory_bytes = largest.peak_memory_bytes();
  const auto growth_of = [](const Measurement& run) {
    return run.summary.memory_growth.value_or(MemoryGrowth()).bytes_per_step;
  };
  for (LoggedRun* run : runs) {
    if (growth_of(*run) <= growth_of(job)) continue;
    drawn = run;
    job.summary.memory_growth = run->summary.memory_growth;
    const Finding* own = run->finding(detail::memory_growing_id);
    for (Finding& finding : job.summary.findings) {
      if (own != nullptr && finding.id == own->id) finding = labelled(*own, label_of(*run));
    }
  }
  job.memory_curve = std::move(drawn->memory_curve);
  job.memory_curve.rank = drawn->run.rank;
  if (!job.summary.memory_bytes && !job.peak_memory_bytes()) return std::nullopt;
  return largest.run.rank;
}

}  // namespace stepmeter::cli
