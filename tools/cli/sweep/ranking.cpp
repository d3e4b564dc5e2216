#include "sweep/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "compare/evidence.hpp"

namespace stepmeter::cli {

namespace {

/// 0.1 left no record of a trial. An incomplete run was stopped at the timeout, and a
/// crash got a failed run beside it.
std::string failure_by_logs(const Job& job, const std::string& loss) {
  const bool failed = job.summary.status == Status::failed || !job.diverged_loss(loss).empty();
  return failed ? "see the logs beside " + job.source : "";
}

/// Aborted steps are not timed, so a setting that aborts most of them can look fastest.
void fail_those_that_abort(std::vector<Candidate>& candidates) {
  double least_share = 1;
  for (const Candidate& candidate : candidates) {
    for (const Job* run : candidate.runs) least_share = std::min(least_share, run->aborted_share);
  }
  for (Candidate& candidate : candidates) {
    for (const Job* run : candidate.runs) {
      const std::string doubt = aborts_too_many(*run, least_share);
      if (candidate.failure.empty() && !doubt.empty()) candidate.failure = "it " + doubt;
    }
  }
}

std::optional<double> cpu_per_sample_of(const JobList& runs) {
  std::vector<double> values;
  for (const Job* run : runs) {
    if (const std::optional<double> value = Metric("cpu").of(*run)) values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(LogStatistics(values).geometric_mean());
}

/// Settings of one round ran close in time, so each round is a pair. 0.1's logs do
/// not tell the rounds.
LogStatistics ratios_by_round(const Candidate& best, const Candidate& other) {
  std::map<std::int64_t, double> best_by_round;
  for (std::size_t at = 0; at < best.runs.size(); ++at) {
    if (const auto& trial = best.runs[at]->trial) best_by_round[trial->round] = best.values[at];
  }
  std::vector<double> ratios;
  for (std::size_t at = 0; at < other.runs.size(); ++at) {
    const auto& trial = other.runs[at]->trial;
    if (trial && best_by_round.count(trial->round) != 0)
      ratios.push_back(other.values[at] / best_by_round[trial->round]);
  }
  return LogStatistics(ratios);
}

void hold_against_best(const Candidate& best, Candidate& other, double tolerance) {
  constexpr int most_repeats = 30;
  const LogStatistics ratios = ratios_by_round(best, other);
  const Change& change = other.change =
      ratios.size < 2 ? change_between(LogStatistics(best.values), LogStatistics(other.values))
                      : paired_change(ratios, Pairing::fixed);
  other.tied = change.bounds ? change.may_be_none() : std::fabs(change.estimate) <= tolerance;
  if (other.tied && ratios.size >= 2 && paired_margin(ratios, Pairing::fixed) > tolerance)
    other.repeat_to_try =
        pairs_for_margin(ratios, std::max(std::fabs(ratios.mean) / 2, tolerance), most_repeats);
}

}  // namespace

void Candidate::add(const Job& job, const std::string& job_failure, const Metric& metric) {
  const std::optional<double> value = metric.of(job);
  if (!job_failure.empty()) failure = job_failure;
  if (!job_failure.empty() || !value) return;
  runs.push_back(&job);
  values.push_back(*value);
  unit = job.run.unit.empty() ? "samples" : job.run.unit;
  for (const Finding& finding : job.summary.findings) ++finding_counts[finding.id];
  findings.clear();
  for (const auto& [id, count] : finding_counts) {
    if (2 * count >= values.size()) findings.push_back(id);
  }
}

std::vector<Sweep> sweeps_among(const JobList& jobs, const std::optional<Metric>& metric,
                                const std::string& loss) {
  std::set<std::string> recorded;
  for (const Job* job : jobs) {
    if (job->trial)
      recorded.insert(job->run.tags.count(sweep_tag) != 0 ? job->run.tags.at(sweep_tag) : "");
  }
  ByName<Sweep> sweeps;
  ByName<std::map<std::pair<std::int64_t, std::string>, Candidate>> settings;
  for (const Job* job : jobs) {
    const auto tag = job->run.tags.find(sweep_tag);
    if (!job->trial && (tag == job->run.tags.end() || recorded.count(tag->second) != 0)) continue;
    const Trial trial =
        job->trial ? *job->trial
                   : Trial{job->run.name, 0, tag->second, "ips", failure_by_logs(*job, loss)};
    Sweep& sweep = sweeps[trial.sweep];
    if (job->trial) sweep.started = trial.sweep;
    sweep.metric = metric ? *metric : Metric(trial.metric);
    if (sweep.name.empty() || trial.failure.empty()) sweep.name = job->run.name;
    Candidate& candidate = settings[trial.sweep][{trial.index, trial.setting}];
    candidate.label = trial.setting;
    candidate.add(*job, trial.failure, sweep.metric);
  }
  std::vector<Sweep> all;
  for (auto& [id, sweep] : sweeps) {
    for (auto& setting : settings[id]) sweep.candidates.push_back(std::move(setting.second));
    all.push_back(std::move(sweep));
  }
  return all;
}

std::string rank_candidates(std::vector<Candidate>& candidates, const Metric& metric,
                            double tolerance) {
  fail_those_that_abort(candidates);
  JobList runs;
  for (const Candidate& candidate : candidates) {
    if (candidate.failure.empty())
      runs.insert(runs.end(), candidate.runs.begin(), candidate.runs.end());
  }
  const Corrections corrections(runs, metric);
  for (Candidate& candidate : candidates) {
    if (candidate.values.empty() || !candidate.failure.empty()) continue;
    if (corrections.takes_out_wait())
      candidate.wall_mean = LogStatistics(candidate.values).geometric_mean();
    for (std::size_t at = 0; at < candidate.runs.size(); ++at)
      candidate.values[at] = corrections.value_of(*candidate.runs[at]);
    if (corrections.leaves_in_wait()) candidate.cpu_per_sample = cpu_per_sample_of(candidate.runs);
    const LogStatistics sample(candidate.values);
    candidate.mean = sample.geometric_mean();
    candidate.bounds = bounds_of(sample);
  }
  std::stable_sort(
      candidates.begin(), candidates.end(), [&](const Candidate& left, const Candidate& right) {
        if (!left.mean || !right.mean) return left.mean.has_value() && !right.mean;
        return metric.higher_is_better() ? *left.mean > *right.mean : *left.mean < *right.mean;
      });
  for (std::size_t at = 1; at < candidates.size() && candidates[at].mean; ++at)
    hold_against_best(candidates[0], candidates[at], tolerance);
  return corrections.note();
}

}  // namespace stepmeter::cli
