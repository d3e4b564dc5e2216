// The gate: matches runs by name, and gives each name a verdict.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compare/differences.hpp"
#include "compare/gate.hpp"
#include "compare/next_step.hpp"
#include "compare/time_changes.hpp"
#include "statistics/statistics.hpp"

namespace stepmeter::cli {

struct JudgedRuns {
  JobList runs;
  std::vector<double> values;               ///< As they are judged.
  std::optional<double> mean;               ///< Geometric.
  std::optional<double> loss;               ///< The mean over the runs' last tenths.
  std::optional<double> peak_memory_bytes;  ///< The geometric mean.
};

/// It points into the jobs that were compared.
struct Comparison {
  std::string name;
  std::string unit;
  Verdict verdict = Verdict::unusable;
  Strings reasons;
  Strings notes;
  JudgedRuns base;
  JudgedRuns next;
  std::optional<Decision> decision;  ///< With `Gate::scaling`, 1 plus its change is the efficiency.
  bool is_settled = true;            ///< More runs would not change the verdict.
  Corrections corrections;
  std::optional<double> wall_change;  ///< If the wait for a CPU is taken out.
  std::optional<double> cpu_change;   ///< In CPU time per sample, if that wait is left in.
  std::vector<TimeChange> time_changes;
  PauseChanges pause_changes;
  std::vector<FunctionChange> functions;  ///< From `ab`, largest first.
  std::vector<FunctionChange> faster_functions;
  std::vector<Difference> differences;
  std::vector<double> pairs;  ///< The change in each, if the runs are paired.
  bool turns = false;
  std::vector<double> earlier_pairs;    ///< The same for the whole pairs that came before turns.
  NextStep next_step;                   ///< If it is `inconclusive`.
  std::optional<LossMatch> loss_match;  ///< From `ab`.

  /// The change in every pair that is evidence, in their order.
  [[nodiscard]] std::vector<double> all_pairs() const {
    std::vector<double> all = earlier_pairs;
    all.insert(all.end(), pairs.begin(), pairs.end());
    return all;
  }

  void worsen(Verdict to, std::string reason) {
    is_settled = to > Verdict::inconclusive || (is_settled && verdict > to);
    verdict = std::max(verdict, to);
    reasons.push_back(std::move(reason));
  }
};

using Comparisons = std::vector<Comparison>;

Comparisons compare(const Jobs& base, const Jobs& next, const Gate& gate);

/// For the runs of `ab`, in the order of their pairs. `Gate::pairing` is set.
Comparisons compare_pairs(const JobList& base, const JobList& next, const Gate& gate,
                          const ByName<std::vector<double>>& earlier_pairs = {});

/// The decision on other values of the same runs: each as it is judged, times `factor` of its run.
Decision decide_again(const Comparison& comparison, const Gate& gate,
                      const std::function<double(const Job&)>& factor);

/// NEW over BASE, from the change in each pair.
LogStatistics ratios_of(const std::vector<double>& changes);

/// The worst; `unusable` if there is none.
Verdict overall(const Comparisons& comparisons);

inline std::string change_text(double share) { return fmt::format("{:+.1f}%", share * 100); }

/// Such as `-8.0% (-9.1% to -6.9%)`.
inline std::string interval_text(const Change& change) {
  if (!change.bounds) return change_text(change.estimate);
  if (change.is_lost_in_noise()) return change_text(change.estimate) + " (lost in the noise)";
  return fmt::format("{} ({} to {})", change_text(change.estimate), change_text(change.bounds->low),
                     change_text(change.bounds->high));
}

}  // namespace stepmeter::cli
