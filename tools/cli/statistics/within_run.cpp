#include "statistics/within_run.hpp"

#include <algorithm>

#include "statistics/statistics.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::size_t fewest_parts = 5;
constexpr std::size_t most_parts = 10;

std::optional<double> margin_of(const std::vector<const Stretch*>& measured, bool less_wait) {
  std::vector<Mean> parts(std::min(most_parts, measured.size()));
  for (std::size_t at = 0; at < measured.size(); ++at) {
    const Stretch& stretch = *measured[at];
    parts[at * parts.size() / measured.size()].add(
        {stretch.work[0], stretch.seconds - (less_wait ? stretch.cpu_wait_seconds : 0)});
  }
  std::vector<double> rates;
  for (const Mean& part : parts) {
    if (part.count <= 0) return std::nullopt;
    rates.push_back(part.sum / part.count);
  }
  return paired_margin(LogStatistics(rates), Pairing::fixed);
}

}  // namespace

void add_rate_margins(Job& job) {
  std::vector<const Stretch*> measured;
  for (const Stretch& stretch : job.timeline.points()) {
    if (!stretch.warmup && !stretch.profiled && stretch.seconds > 0 && stretch.work[0] > 0)
      measured.push_back(&stretch);
  }
  if (measured.size() < fewest_parts) return;
  job.rate_margin = margin_of(measured, false);
  if (job.summary.step_cpu_wait_ns) job.rate_margin_less_wait = margin_of(measured, true);
}

}  // namespace stepmeter::cli
