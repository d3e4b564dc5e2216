#include <algorithm>
#include <map>

#include "model/ranks.hpp"
#include "stepmeter/core/figures.hpp"
#include "stepmeter/core/histogram.hpp"
#include "stepmeter/diagnosis/diagnose.hpp"
#include "stepmeter/diagnosis/rank_rules.hpp"

namespace stepmeter::cli {
namespace {

using Workers = std::vector<const Job*>;

/// While one rank evaluates, the others wait inside a step, so no rank's own time will do.
std::int64_t job_time_ns(const Workers& workers) {
  std::int64_t longest = 0;
  std::int64_t longest_paused = 0;
  for (const Job* worker : workers) {
    std::int64_t total = worker->summary.batch_ns;
    add_to(total, worker->summary.time_ns.paused);
    longest = std::max(longest, total);
    longest_paused = std::max(longest_paused, worker->summary.time_ns.paused);
  }
  return longest - longest_paused;
}

/// Work is summed over the replicas, and the parts of a step are the ranks' means.
void merge_figures(Figures& figures, const Workers& workers, const RunOptions& options) {
  Figures sums;
  std::int64_t steps = 0;
  for (const Job* worker : workers) {
    detail::add_sums(sums, worker->summary);
    steps = std::max(steps, worker->summary.steps);
  }
  const auto count = static_cast<std::int64_t>(workers.size());
  const auto replicas = static_cast<double>(options.ranks_per_replica);
  figures = sums;
  figures.steps = steps;
  figures.samples /= options.ranks_per_replica;
  figures.batch_ns = job_time_ns(workers);
  figures.sync_ns /= count;
  if (figures.reader_ns) *figures.reader_ns /= count;
  for (auto& phase : figures.phases)
    phase.second = {phase.second.count / count, phase.second.ns / count};
  for (auto& counter : figures.counters) counter.second.total /= replicas;
  detail::derive_rates(figures, RunOptions{});
  figures.ips = per_second(static_cast<double>(sums.samples) / replicas, figures.batch_ns);
  if (!figures.ips || !options.flops_per_sample) return;
  figures.flops_per_second = *figures.ips * replicas * *options.flops_per_sample;
  figures.mfu =
      ratio(*figures.flops_per_second, options.peak_flops.value_or(0) * static_cast<double>(count));
}

void merge_step_times(Summary& merged, const Workers& workers) {
  std::map<std::int64_t, std::int64_t> counts;
  std::optional<double> min;
  std::optional<double> max;
  for (const Job* worker : workers) {
    const Summary& rank = worker->summary;
    for (const Bucket& bucket : rank.batch_histogram)
      add_to(counts[detail::Histogram::rounded(bucket.ns)], bucket.count);
    if (rank.quantiles_of != "step") merged.quantiles_of = rank.quantiles_of;
    if (rank.batch_quantiles.min && (!min || rank.batch_quantiles.min < min))
      min = rank.batch_quantiles.min;
    if (rank.batch_quantiles.max > max) {
      max = rank.batch_quantiles.max;
      merged.slowest_step = rank.slowest_step;
    }
  }
  for (const auto& [ns, count] : counts) merged.batch_histogram.push_back({ns, count});
  merged.batch_quantiles =
      detail::quantiles_of(merged.batch_histogram, min.value_or(0), max.value_or(0));
  merged.batch_quantiles.min = min;
  merged.batch_quantiles.max = max;
}

/// The wall time and its parts are those of the rank that ran longest.
void merge_wall_time(Summary& merged, const Workers& workers, const RunOptions& options) {
  for (const Job* worker : workers) {
    const Summary& rank = worker->summary;
    add_to(merged.wall_samples, rank.wall_samples);
    if (rank.wall_ns <= merged.wall_ns) continue;
    merged.wall_ns = rank.wall_ns;
    merged.time_ns = rank.time_ns;
  }
  merged.wall_samples /= options.ranks_per_replica;
  merged.wall_ips = per_second(merged.wall_samples, merged.wall_ns);
}

/// A metric or a finding comes from the lowest rank that has it, and a pause from the longest.
void merge_named(Job& job, const Job& rank) {
  Summary& merged = job.summary;
  merged.metrics.insert(rank.summary.metrics.begin(), rank.summary.metrics.end());
  for (const auto& [name, value] : rank.summary.metrics) job.tail_metrics.emplace(name, value);
  for (const std::string& name : rank.not_finite) job.note_not_finite(name);
  for (const auto& [name, pause] : rank.summary.pauses) {
    PauseTotal& total = merged.pauses[name];
    total.metrics.insert(pause.metrics.begin(), pause.metrics.end());
    if (pause.ns < total.ns) continue;
    total.count = pause.count;
    total.ns = pause.ns;
  }
  for (const Finding& finding : rank.summary.findings) {
    const auto same = [&](const Finding& other) { return other.id == finding.id; };
    if (std::any_of(merged.findings.begin(), merged.findings.end(), same)) continue;
    merged.findings.push_back(
        {finding.id, fmt::format("rank {}: {}", rank.run.rank, finding.message)});
  }
}

std::string listed(const std::vector<std::int64_t>& ranks, std::int64_t count) {
  Strings shown;
  for (const std::int64_t rank : ranks) {
    if (shown.size() < 8) shown.push_back(std::to_string(rank));
  }
  if (count > 8) shown.push_back(fmt::format("and {} more", count - 8));
  return (count == 1 ? "rank " : "ranks ") + joined(shown);
}

void merge_status(Job& job, const Jobs& ranks) {
  std::map<Status, std::vector<std::int64_t>> by_status;
  std::vector<std::int64_t> missing;
  std::int64_t expected = 0;
  const auto miss_up_to = [&](std::int64_t end) {
    for (; expected < end && missing.size() < 8; ++expected) missing.push_back(expected);
  };
  for (const Job& rank : ranks) {
    by_status[rank.summary.status].push_back(rank.run.rank);
    miss_up_to(rank.run.rank);
    expected = rank.run.rank;
    add_to(expected, 1);
  }
  miss_up_to(job.run.world_size);
  for (const Status status : {Status::interrupted, Status::failed, Status::incomplete}) {
    const std::vector<std::int64_t>& which = by_status[status];
    if (which.empty()) continue;
    job.summary.status = status;
    job.notes.push_back(fmt::format("Status {} on {}", to_string(status),
                                    listed(which, static_cast<std::int64_t>(which.size()))));
  }
  if (missing.empty()) return;
  job.summary.status = Status::incomplete;
  job.notes.push_back(fmt::format("No log of {} (world size {}); the figures lack that share",
                                  listed(missing, job.run.world_size - job.ranks),
                                  job.run.world_size));
}

/// A killed rank's transfers are unknown, so its step would look long beside the others'.
void find_straggler(Job& job, const Workers& workers) {
  std::vector<detail::RankView> views;
  for (const Job* worker : workers) {
    if (worker->recovered == workers[0]->recovered)
      views.push_back({&worker->run, &worker->summary});
  }
  if (auto finding = detail::straggler(views))
    detail::add_finding(job.summary, job.run.options, std::move(*finding));
}

RankFigures figures_of(const Job& rank) {
  const Summary& summary = rank.summary;
  return {rank.run.rank,
          rank.run.context.host,
          summary.status,
          summary.steps,
          summary.ips,
          summary.reader_cost,
          summary.batch_cost,
          summary.transfers.empty() ? std::nullopt : std::optional(detail::own_cost(summary, 0))};
}

}  // namespace

Job merge_ranks(Jobs ranks) {
  Job job;
  job.run = ranks[0].run;
  job.source = ranks[0].source;
  job.tail_metrics = ranks[0].tail_metrics;
  job.timeline = std::move(ranks[0].timeline);
  job.ranks = static_cast<std::int64_t>(ranks.size());
  Workers workers;
  for (const Job& rank : ranks) {
    if (rank.summary.steps > 0) workers.push_back(&rank);
    job.by_rank.push_back(figures_of(rank));
    job.recovered = job.recovered || rank.recovered;
    merge_named(job, rank);
  }
  merge_status(job, ranks);
  if (workers.empty()) return job;
  job.run.options = workers[0]->run.options;
  job.summary.resources = workers[0]->summary.resources;
  job.summary.transfers = workers[0]->summary.transfers;
  job.summary.device = workers[0]->summary.device;
  find_straggler(job, workers);
  merge_figures(job.summary, workers, job.run.options);
  merge_step_times(job.summary, workers);
  merge_wall_time(job.summary, workers, job.run.options);
  return job;
}

}  // namespace stepmeter::cli
