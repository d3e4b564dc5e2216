#include "compare/second_looks.hpp"

#include <algorithm>
#include <cmath>

#include "model/groups.hpp"

namespace stepmeter::cli {
namespace {

/// Between the sides' geometric means. Empty if a run has no value.
template <class Get>
std::optional<double> change_in(const JobList& base, const JobList& next, Get get) {
  std::vector<double> before;
  std::vector<double> after;
  for (const JobList* side : {&base, &next}) {
    for (const Job* run : *side) {
      const std::optional<double> value = get(*run);
      if (value.value_or(0) <= 0) return std::nullopt;
      (side == &base ? before : after).push_back(value.value_or(0));
    }
  }
  return change_between(LogStatistics(before), LogStatistics(after)).estimate;
}

/// The two programs of an `ab` share a machine, and each may choose its GPU.
std::string other_machine(const Comparison& comparison, const Gate& gate) {
  if (gate.pairing != Pairing::none) return "";
  const MachineModel next(*comparison.next.runs.back());
  for (const Job* run : comparison.base.runs) {
    const MachineModel base(*run);
    if (base.may_be(next)) continue;
    return fmt::format(
        "the sides differ in {} model, so the change may be the machine's: {} in BASE, {} in NEW. "
        "Run both on one model",
        base.cpu != next.cpu ? "CPU" : "GPU", base.text(), next.text());
  }
  return "";
}

/// Where the wait for a CPU is left in, the verdict must be the same without it. Pairs meet the
/// same crowd, so there it is only noise.
std::string unequal_crowding(const Comparison& comparison, const Gate& gate) {
  const Corrections& corrections = comparison.corrections;
  if (!corrections.leaves_in_wait() || gate.pairing != Pairing::none) return "";
  const Decision& decision = comparison.decision.value();
  const double change =
      change_without_wait(decision.change.estimate, comparison.base.runs, comparison.next.runs,
                          corrections, decision.is_beyond ? &HostWait::least : &HostWait::most);
  if (is_beyond(change, gate.tolerated(), gate.metric.higher_is_better()) == decision.is_beyond)
    return "";
  return fmt::format(
      "{} waited longer for a CPU, by enough to {}. Run both on a quiet host, or use 'stepmeter "
      "ab'",
      decision.is_beyond ? "NEW" : "BASE",
      decision.is_beyond ? "explain the slowdown" : "hide a slowdown");
}

void leave_open(Comparison& comparison, std::string reason, NextStep next_step) {
  if (reason.empty()) return;
  comparison.verdict = Verdict::inconclusive;
  comparison.reasons.push_back(std::move(reason));
  if (comparison.next_step.purpose.empty()) comparison.next_step = std::move(next_step);
}

/// Work may have moved out of the steps, or between two epochs.
void look_outside_steps(Comparison& comparison, const Gate& gate) {
  if (comparison.decision.value().is_beyond || gate.scaling || !gate.metric.is_of_step_time())
    return;
  const Decision with_outside = decide_again(comparison, gate, [&](const Job& run) {
    const double longer =
        1 + ratio(std::max<std::int64_t>(run.summary.time_ns.outside, 0), run.summary.batch_ns)
                .value_or(0);
    return gate.metric.higher_is_better() ? 1 / longer : longer;
  });
  if (with_outside.is_beyond && !with_outside.is_settled) comparison.is_settled = false;
  if (with_outside.verdict != Verdict::regression) return;
  leave_open(comparison,
             fmt::format("NEW spent more time outside its steps, as between epochs, and with that "
                         "time its {} changes by {}",
                         gate.metric.text(), change_text(with_outside.change.estimate)),
             {"Put work that is no training in a pause, or judge all of the time",
              {{"--metric", "wall_ips"}}});
}

/// Another program's text cannot show a kill. A run that is stopped by the clock has fewer records
/// only if it is as much slower.
void look_at_records(Comparison& comparison, const Gate& gate) {
  std::vector<std::int64_t> counts;
  for (const Job* run : comparison.base.runs) {
    if (run->records) counts.push_back(*run->records);
  }
  if (counts.empty() || gate.same_path || gate.scaling || comparison.verdict == Verdict::regression)
    return;
  std::sort(counts.begin(), counts.end());
  const std::int64_t usual = counts[(counts.size() - 1) / 2];
  const double usual_value = LogStatistics(comparison.base.values).geometric_mean();
  for (std::size_t at = 0; at < comparison.next.runs.size(); ++at) {
    const Job& run = *comparison.next.runs[at];
    const double share = ratio(run.records.value_or(usual), usual).value_or(1);
    const double speed =
        std::pow(comparison.next.values[at] / usual_value, gate.metric.higher_is_better() ? 1 : -1);
    if (share > 0.9 || speed <= share + 0.05) continue;
    return leave_open(
        comparison,
        fmt::format("a NEW run in {} has {} records where {} are usual, so it may have been killed",
                    run.source, run.records.value(), usual),
        {"See how that log ends", {}, {}, {"tail", "--", run.source}});
  }
}

}  // namespace

void take_second_looks(Comparison& comparison, const Gate& gate) {
  leave_open(comparison, other_machine(comparison, gate), try_ab());
  if (!gate.scaling || gate.min_efficiency)
    leave_open(comparison, unequal_crowding(comparison, gate), try_ab());
  look_outside_steps(comparison, gate);
  look_at_records(comparison, gate);
}

std::optional<double> cpu_change_of(const Comparison& comparison) {
  const Metric cpu("cpu");
  return change_in(comparison.base.runs, comparison.next.runs, [&](const Job& run) {
    return cpu.of(run, comparison.corrections.steps_of(run));
  });
}

double wall_change_of(const JobList& base, const JobList& next, const Corrections& corrections) {
  return change_in(base, next, [&](const Job& run) { return corrections.wall_value_of(run); })
      .value();
}

double change_without_wait(double change, const JobList& base, const JobList& next,
                           const Corrections& corrections, double HostWait::*bound) {
  const auto by_wait = change_in(base, next, [&](const Job& run) {
    return corrections.without(corrections.wait_of(run).*bound, 1);
  });
  return (1 + change) * (1 + by_wait.value()) - 1;
}

}  // namespace stepmeter::cli
