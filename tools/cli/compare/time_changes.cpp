#include "compare/time_changes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "model/groups.hpp"
#include "stepmeter/log/figures.hpp"

namespace stepmeter::cli {
namespace {

/// Of a step's time.
constexpr double smallest_change = 0.001;

/// A text log knows no phases, so against one neither side shows them.
enum class Parts { all, without_phases, by_cpu_use };

ByName<double> parts_of(const Figures& steps, Parts kind) {
  ByName<double> parts;
  double rest = steps.batch_cost.value_or(0);
  const auto add = [&](const std::string& part, std::optional<double> seconds,
                       bool nested = false) {
    if (!seconds) return;
    parts[part] = *seconds;
    if (!nested) rest -= *seconds;
  };
  if (kind == Parts::by_cpu_use) {
    add("on a CPU", mean_seconds(steps.step_cpu_ns.value_or(0), steps.steps));
    add("asleep", std::max(0.0, rest - cpu_wait_share(steps) * steps.batch_cost.value_or(0)));
    return parts;
  }
  add("reader_cost", steps.reader_cost);
  if (kind == Parts::all) {
    for (const auto& [name, phase] : steps.phases)
      add("phase:" + name, mean_seconds(phase.ns, steps.steps),
          detail::is_nested(steps.phases, name));
    if (steps.sync_ns > 0) add("sync", mean_seconds(steps.sync_ns, steps.steps));
  }
  // A reading inside a phase is in two parts, and leaves the rest unknown.
  if (steps.batch_cost && rest >= 1e-12) add("rest of the step", rest);
  return parts;
}

/// For each part, its seconds in each run.
ByName<std::vector<double>> parts_by_run(const JobList& side, const Corrections& corrections,
                                         Parts kind) {
  ByName<std::vector<double>> parts;
  for (std::size_t at = 0; at < side.size(); ++at) {
    for (const auto& [part, seconds] : parts_of(corrections.steps_of(*side[at]), kind))
      parts.try_emplace(part, side.size()).first->second[at] = seconds;
  }
  return parts;
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double mean_wait(const JobList& side, const Corrections& corrections) {
  std::vector<double> shares;
  for (const Job* run : side) shares.push_back(corrections.wait_of(*run).most);
  return mean_of(shares);
}

/// In turns, the meter's time is the other side's.
double wall_seconds(const Job& job) {
  return to_seconds(job.summary.wall_ns) - to_seconds(job.summary.time_ns.meter);
}

double mean_wall_seconds(const JobList& side) {
  std::vector<double> seconds;
  for (const Job* run : side) seconds.push_back(wall_seconds(*run));
  return mean_of(seconds);
}

}  // namespace

PauseChanges pause_changes(const JobList& base, const JobList& next, bool paired) {
  constexpr double least_share_of_wall_time = 0.01;
  constexpr double least_change_of_one_run = 0.25;
  ByName<std::array<std::vector<double>, 2>> seconds;
  ByName<std::array<double, 2>> counts;
  for (const std::size_t side : {0U, 1U}) {
    const JobList& runs = side == 0 ? base : next;
    for (std::size_t at = 0; at < runs.size(); ++at) {
      for (const auto& [name, pause] : runs[at]->summary.pauses) {
        seconds[name][0].resize(base.size());
        seconds[name][1].resize(next.size());
        seconds[name][side][at] = mean_seconds(pause.ns, pause.count).value_or(0);
        counts[name][side] += ratio(pause.count, runs.size()).value_or(0);
      }
    }
  }
  const double wall = mean_wall_seconds(base);
  PauseChanges changes{{}, ratio(mean_wall_seconds(next), wall).value_or(1) - 1};
  for (const auto& [name, sides] : seconds) {
    const TimeChange change{"pause:" + name, mean_of(sides[0]), mean_of(sides[1]), true};
    const double size = std::fabs(change.next - change.base);
    const bool is_beyond_noise = base.size() == 1 && next.size() == 1
                                     ? size > least_change_of_one_run * change.base
                                     : means_differ(sides[0], sides[1], paired, seconds.size());
    if (is_beyond_noise &&
        size * std::max(counts[name][0], counts[name][1]) > least_share_of_wall_time * wall)
      changes.pauses.push_back(change);
  }
  return changes;
}

std::vector<TimeChange> time_changes(const JobList& base, const JobList& next,
                                     const Corrections& corrections, bool paired) {
  constexpr double alike_waits = 0.02;
  Parts kind = lacks_sums(base) || lacks_sums(next) ? Parts::without_phases : Parts::all;
  if (corrections.takes_out_wait() && !paired &&
      std::fabs(mean_wait(base, corrections) - mean_wait(next, corrections)) > alike_waits)
    kind = Parts::by_cpu_use;
  auto before = parts_by_run(base, corrections, kind);
  auto after = parts_by_run(next, corrections, kind);
  for (const auto& part : before) after[part.first].resize(next.size());
  for (const auto& part : after) before[part.first].resize(base.size());

  const double step_seconds = base[0]->summary.batch_cost.value_or(0);
  const bool is_one_a_side = base.size() == 1 && next.size() == 1;
  const double margin = is_one_a_side ? std::hypot(corrections.sample_of(base).own_margin,
                                                   corrections.sample_of(next).own_margin)
                                      : 0;
  std::vector<TimeChange> changes;
  for (const auto& [part, seconds] : before) {
    TimeChange change{part, mean_of(seconds), mean_of(after[part])};
    const double size = std::fabs(change.next - change.base);
    change.beyond_noise =
        size > std::max(margin, smallest_change) * step_seconds &&
        (is_one_a_side || means_differ(seconds, after[part], paired, before.size()));
    if (is_finite(size)) changes.push_back(std::move(change));
  }
  std::stable_sort(changes.begin(), changes.end(), [](const auto& left, const auto& right) {
    return std::pair(left.beyond_noise, std::fabs(left.next - left.base)) >
           std::pair(right.beyond_noise, std::fabs(right.next - right.base));
  });
  return changes;
}

}  // namespace stepmeter::cli
