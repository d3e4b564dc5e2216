#include "compare/memory_change.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "stepmeter/diagnosis/memory_rules.hpp"

namespace stepmeter::cli {
namespace {

const Job* first_that_grows(const JobList& side) {
  const auto found = std::find_if(side.begin(), side.end(), [](const Job* job) {
    return job->finding(detail::memory_growing_id) != nullptr;
  });
  return found != side.end() ? *found : nullptr;
}

Decision decide_on_peaks(const std::vector<double>& base, const std::vector<double>& next,
                         const Gate& gate) {
  const double limit = gate.max_memory_rise.value();
  if (gate.pairing == Pairing::none)
    return decide(LogStatistics(base), LogStatistics(next), limit, false);
  std::vector<double> ratios;
  ratios.reserve(base.size());
  for (std::size_t at = 0; at < base.size(); ++at) ratios.push_back(next[at] / base[at]);
  return decide_pairs(LogStatistics(ratios), gate.pairing, limit, false);
}

}  // namespace

void judge_memory(Comparison& comparison, const Gate& gate) {
  const Job* leaking = first_that_grows(comparison.next.runs);
  if (leaking != nullptr && first_that_grows(comparison.base.runs) == nullptr) {
    const Finding& finding = *leaking->finding(detail::memory_growing_id);
    comparison.notes.push_back(
        fmt::format("NEW has the finding {}: {}", finding.id, finding.message));
  }

  const Metric memory("memory");
  std::array<std::vector<double>, 2> peaks;
  for (const std::size_t side : {0U, 1U}) {
    for (const Job* job : (side == 0 ? comparison.base : comparison.next).runs) {
      if (const auto peak = memory.of(*job)) {
        peaks[side].push_back(*peak);
        continue;
      }
      if (gate.max_memory_rise)
        comparison.worsen(Verdict::unusable,
                          fmt::format("--max-memory-rise cannot be checked: a {} run in {} {}",
                                      side_labels[side], job->source, memory.flaw_of(*job)));
      return;
    }
  }
  comparison.base.peak_memory_bytes = LogStatistics(peaks[0]).geometric_mean();
  comparison.next.peak_memory_bytes = LogStatistics(peaks[1]).geometric_mean();
  if (!gate.max_memory_rise) return;

  const Decision decision = decide_on_peaks(peaks[0], peaks[1], gate);
  if (decision.verdict == Verdict::pass) return;
  const bool is_settled = (comparison.is_settled && comparison.verdict == Verdict::regression) ||
                          (decision.is_settled && decision.verdict == Verdict::regression);
  comparison.worsen(decision.verdict,
                    fmt::format("peak memory changes by {}, {} --max-memory-rise {}",
                                interval_text(decision.change),
                                decision.verdict == Verdict::regression
                                    ? "which is beyond"
                                    : "and more runs must show whether that is within",
                                percent_text(gate.max_memory_rise)));
  comparison.is_settled = is_settled;
}

bool has_large_memory_change(const Comparison& comparison) {
  constexpr double least_bytes = 8 << 20;
  const double base = comparison.base.peak_memory_bytes.value_or(0);
  return std::fabs(comparison.next.peak_memory_bytes.value_or(0) - base) >=
         std::max(base / 10, least_bytes);
}

}  // namespace stepmeter::cli
