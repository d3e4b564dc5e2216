#include "model/jobs.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "model/copies.hpp"
#include "model/findings.hpp"
#include "model/launches.hpp"
#include "model/merging.hpp"

namespace stepmeter::cli {
namespace {

void sort_by_start(Jobs& jobs) {
  jobs.sort(
      [](const Job& left, const Job& right) { return left.start_seconds < right.start_seconds; });
}

template <class Test>
Runs those_that(Jobs& jobs, Test test) {
  Runs chosen;
  for (Job& job : jobs) {
    if (test(job)) chosen.push_back(&job);
  }
  return chosen;
}

/// A saved job that its logs may improve on. It is held against them once they have been merged.
bool may_be_outdone(const Job& job) {
  if (!job.saved) return false;
  if (job.run.world_size == 1) return job.meters() > 1;
  return job.summary.status == Status::incomplete || job.saved_by_first_release();
}

/// Puts `merge(group)` in the place of each group's first run, and drops the others.
template <class Merge>
void merge_groups(Jobs& jobs, const std::vector<Runs>& groups, Merge merge) {
  std::set<const Job*> merged;
  for (const Runs& group : groups) {
    *group[0] = merge(group);
    merged.insert(group.begin() + 1, group.end());
  }
  jobs.remove_if([&](const Job& job) { return merged.count(&job) != 0; });
}

/// Any guess would give a plausible rate that may be wrong, so each rank stands alone.
void leave_unmerged(const Runs& ranks) {
  for (Job* rank : ranks) {
    *rank = merge_ranks({rank});
    rank->notes = {fmt::format(
        "This is rank {} of {} alone: several jobs ran at once, and the logs do not tell which "
        "ranks belong together. Give each job its own STEPMETER_JOB, tag or folder",
        rank->run.rank, rank->run.world_size)};
  }
}

void merge_launches(Jobs& jobs) {
  const auto is_rank = [](const Job& job) { return !job.saved && job.run.world_size > 1; };
  std::vector<Runs> launches;
  for (Launch& launch : find_launches(those_that(jobs, is_rank))) {
    if (launch.certain) {
      launches.push_back(std::move(launch.runs));
    } else {
      leave_unmerged(launch.runs);
    }
  }
  merge_groups(jobs, launches, merge_ranks);
}

}  // namespace

void describe_lone_run(Job& job, bool counted_aborts) {
  const Summary& summary = job.summary;
  job.first_release.batch_ns = summary.batch_ns;
  if (summary.resources && job.ranks == 1) job.cpu_ns = summary.resources->cpu_ns;
  job.batch_size = ratio(summary.samples, summary.steps);
  // The steps of warm-up and of windows are known only by their samples.
  const double completed_steps =
      std::max(static_cast<double>(summary.steps),
               ratio(summary.wall_samples, job.batch_size.value_or(0)).value_or(0));
  const auto aborted_steps = static_cast<double>(summary.aborted_steps);
  job.aborted_share = ratio(aborted_steps, aborted_steps + completed_steps).value_or(0);
  if (!counted_aborts) {
    const TimeParts& time = summary.time_ns;
    const double aborted = to_seconds(time.aborted);
    const double completed =
        to_seconds(time.warmup) + to_seconds(summary.batch_ns) + to_seconds(time.profiled);
    job.aborted_share =
        std::max(job.aborted_share, ratio(aborted, aborted + completed).value_or(0));
  }
  RunIdentity identity{job.run.run, job.run.rank, job.run.started, checksum_of(summary)};
  if (job.nameless || job.from_text()) identity.started.reset();  // A text log has its file's.
  if (job.recovered) identity.checksum.reset();
  if (!identity.run.empty()) job.members = {std::move(identity)};
}

Jobs form_jobs(Jobs read) {
  Jobs jobs = std::move(read);
  Jobs saved;
  for (auto job = jobs.begin(); job != jobs.end();) {
    const auto current = job++;
    if (may_be_outdone(*current)) saved.splice(saved.end(), jobs, current);
  }
  std::size_t copies = drop_copies(jobs);
  sort_by_start(jobs);
  const auto is_lone = [](const Job& job) { return job.by_rank.empty() && !job.recorded(); };
  merge_groups(jobs, find_threads(those_that(jobs, is_lone)), merge_threads);
  merge_launches(jobs);
  if (!saved.empty()) {
    jobs.splice(jobs.end(), saved);
    copies += drop_copies(jobs);
  }
  sort_by_start(jobs);
  for (Job& job : jobs) silence_findings(job);
  report_copies(copies);
  return jobs;
}

}  // namespace stepmeter::cli
