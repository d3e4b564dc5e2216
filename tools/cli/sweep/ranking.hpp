// Orders the settings of a sweep, and says which cannot be told from the best.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/corrections.hpp"
#include "compare/gate.hpp"
#include "statistics/statistics.hpp"

namespace stepmeter::cli {

struct Candidate {
  std::size_t index = 0;  ///< In the grid.
  std::string label;
  std::string unit;
  JobList runs;  ///< Those that count.
  std::vector<double> values;
  Strings findings;  ///< The ids that at least half of its runs had.
  ByName<std::size_t> finding_counts;
  std::string failure;  ///< A setting that failed once is not ranked.

  // Set by `rank_candidates`, for those that are ranked.
  std::optional<double> mean;
  std::optional<double> wall_mean;       ///< If the wait for a CPU is taken out of `values`.
  std::optional<double> cpu_per_sample;  ///< If that wait matters, and is left in.
  std::optional<Bounds> bounds;
  Change change;  ///< Against the best.
  bool tied = false;
  int repeat_to_try = 0;  ///< If it is tied only because of the noise.

  /// Takes the job of one trial, which has counted unless it has a failure.
  void add(const Job& job, const std::string& job_failure, const Metric& metric);
};

/// The settings of one sweep, as its folder tells of them.
struct Sweep {
  std::string name;     ///< Of the runs.
  std::string started;  ///< Empty for a sweep of 0.1.
  Metric metric;
  std::vector<Candidate> candidates;
};

/// The sweeps that the jobs are from, not yet ranked. `metric` replaces each sweep's own.
std::vector<Sweep> sweeps_among(const JobList& jobs, const std::optional<Metric>& metric,
                                const std::string& loss);

/// Best first, and those with no result last. Without an interval, the tolerance decides ties.
/// Returns what is to be said of the host, if anything.
std::string rank_candidates(std::vector<Candidate>& candidates, const Metric& metric,
                            double tolerance = 0.05);

}  // namespace stepmeter::cli
