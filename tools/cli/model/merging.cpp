#include "model/merging.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>

#include "model/findings.hpp"
#include "model/job_memory.hpp"
#include "model/joint_figures.hpp"
#include "model/rank_rules.hpp"
#include "stepmeter/log/exit_rule.hpp"
#include "stepmeter/log/figures.hpp"
#include "stepmeter/prose/slow_steps.hpp"

namespace stepmeter::cli {
namespace {

constexpr std::array bad_to_worst{Status::interrupted, Status::failed, Status::incomplete};

Workers workers_among(const Runs& runs) {
  Workers workers;
  std::copy_if(runs.begin(), runs.end(), std::back_inserter(workers),
               [](const LoggedRun* run) { return run->summary.steps > 0; });
  return workers;
}

/// A pause after a run's last measured step kept nobody waiting.
std::int64_t paused_amid_steps_ns(const LoggedRun& run) {
  return run.summary.paused_amid_steps_ns.value_or(run.summary.time_ns.paused);
}

template <class Late>
std::int64_t job_time_ns(const Workers& workers, Late late_ns) {
  JobTime time;
  for (const LoggedRun* worker : workers) {
    std::int64_t batch_ns = worker->summary.batch_ns;
    add_to(batch_ns, late_ns(*worker));
    time.add_meter(batch_ns, paused_amid_steps_ns(*worker));
  }
  return time.batch_ns();
}

std::int64_t on_time(const LoggedRun& /*run*/) { return 0; }

void merge_figures(Measurement& job, const Workers& workers, std::int64_t time_ns,
                   WorkDivision division) {
  std::vector<const Figures*> parts;
  Mean batch_size;
  for (const LoggedRun* worker : workers) {
    parts.push_back(&worker->summary);
    const auto weight = static_cast<double>(worker->summary.steps);
    batch_size.add({worker->batch_size.value_or(0) * weight, weight});
  }
  job.batch_size = batch_size.value();
  static_cast<Figures&>(job.summary) = figures_together(parts, time_ns, job.run.options, division);

  std::vector<const Figures*> lead_ins;
  std::int64_t longest_ns = 0;
  for (const LoggedRun* worker : workers) {
    if (!worker->summary.lead_ins) return;
    lead_ins.push_back(&*worker->summary.lead_ins);
    longest_ns = std::max(longest_ns, lead_ins.back()->batch_ns);
  }
  job.summary.lead_ins = figures_together(lead_ins, longest_ns, job.run.options, division);
}

/// Where ranks wait for each other, a step is slow on all. It is told of the rank that worked
/// longest in it, and its time is counted from the job's start.
void merge_slow_steps(Measurement& job, const Workers& workers) {
  const auto own_work = [](const SlowStep& step) {
    return std::pair(step.batch_ns - step.transfer_ns, step.reader_ns.value_or(0));
  };
  std::map<std::int64_t, SlowStep> by_number;
  for (const LoggedRun* worker : workers) {
    const double later = std::clamp(worker->start_seconds - job.start_seconds, -1e9, 1e9);
    for (SlowStep step : worker->summary.slow_steps) {
      step.elapsed_ns = static_cast<std::int64_t>(
          std::clamp(static_cast<double>(step.elapsed_ns) + later * 1e9, 0.0, 9e18));
      SlowStep& kept = by_number.try_emplace(step.step, step).first->second;
      if (own_work(step) > own_work(kept)) kept = step;
    }
  }
  for (auto& entry : by_number)
    detail::add_slow_step(job.summary.slow_steps, std::move(entry.second));
}

/// The wall time and its parts are those of the rank that ran longest.
void merge_wall_time(Summary& merged, const Workers& workers, std::int64_t replicas) {
  for (const LoggedRun* worker : workers) {
    const Summary& rank = worker->summary;
    add_to(merged.wall_samples, rank.wall_samples);
    if (rank.wall_ns <= merged.wall_ns) continue;
    merged.wall_ns = rank.wall_ns;
    merged.time_ns = rank.time_ns;
  }
  merged.wall_samples /= replicas;
  if (merged.has_rate) merged.wall_ips = per_second(merged.wall_samples, merged.wall_ns);
}

/// A metric or a finding comes from the lowest rank that has it, and a pause from the longest.
void merge_named(Measurement& job, const LoggedRun& rank, const std::string& label) {
  Summary& merged = job.summary;
  merged.metrics.insert(rank.summary.metrics.begin(), rank.summary.metrics.end());
  for (const std::string& name : rank.summary.not_finite) job.note_not_finite(name);
  for (const auto& [name, pause] : rank.summary.pauses) merge_pause(merged.pauses[name], pause);
  for (const Finding& finding : rank.summary.findings) {
    const auto same = [&](const Finding& other) { return other.id == finding.id; };
    if (std::any_of(merged.findings.begin(), merged.findings.end(), same)) continue;
    merged.findings.push_back(labelled(finding, label));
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

void merge_status(Job& job, const Runs& ranks) {
  std::map<Status, std::vector<std::int64_t>> by_status;
  std::vector<std::int64_t> missing;
  std::int64_t expected = 0;
  const auto miss_up_to = [&](std::int64_t end) {
    for (; expected < end && missing.size() < 8; ++expected) missing.push_back(expected);
  };
  for (const LoggedRun* rank : ranks) {
    by_status[rank->summary.status].push_back(rank->run.rank);
    miss_up_to(rank->run.rank);
    expected = rank->run.rank;
    add_to(expected, 1);
  }
  miss_up_to(job.run.world_size);
  for (const Status status : bad_to_worst) {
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
  if (job.run.context.launcher == "srun" && job.ranks == 1 && job.run.rank == 0)
    job.notes.emplace_back(
        "If it ran alone, as in a shell from srun --pty, set STEPMETER_WORLD_SIZE=1");
}

RankFigures figures_of(const LoggedRun& rank) {
  const Summary& summary = rank.summary;
  return {rank.run.rank,
          rank.run.context.host,
          summary.status,
          summary.steps,
          summary.ips,
          summary.reader_cost,
          summary.batch_cost,
          summary.transfers.empty() ? std::nullopt : std::optional(own_cost(summary, 0))};
}

/// Each metric's mean over the runs that have it.
ByName<double> mean_tail_metrics(const Runs& runs) {
  ByName<Mean> sums;
  for (const LoggedRun* run : runs) {
    for (const auto& [name, value] : run->tail_metrics) sums[name].add({value, 1});
  }
  return values_of(sums);
}

std::string no_label(const LoggedRun& /*meter*/) { return ""; }
std::string rank_label(const LoggedRun& rank) { return fmt::format("rank {}: ", rank.run.rank); }

/// All that threads and ranks merge alike, but for the figures of the steps.
template <class Merged>
Merged merge_common(const Runs& runs, const Workers& workers, RunLabel label_of) {
  Merged job;
  job.run = runs[0]->run;
  job.source = runs[0]->source;
  job.start_seconds = runs[0]->start_seconds;
  job.nameless = runs[0]->nameless;

  job.timeline = std::move(runs[0]->timeline);
  job.tail_metrics = mean_tail_metrics(runs);
  job.tail_basis = TailBasis::steps;
  job.summary.status_given = true;
  for (const LoggedRun* run : runs) {
    job.summary.status_given = job.summary.status_given && run->summary.status_given;
    if (run->exit_code && !job.exit_code) {
      job.exit_code = run->exit_code;
      const bool fails = detail::exit_fails_run(run->summary.status, run->summary.status_given);
      job.notes.push_back(label_of(*run) + detail::exit_text(*run->exit_code, fails));
    }
    job.members.insert(job.members.end(), run->members.begin(), run->members.end());
    job.intervals.insert(job.intervals.end(), run->intervals.begin(), run->intervals.end());
    job.recovered = job.recovered || run->recovered;
    job.tail_basis = std::max(job.tail_basis, run->tail_basis);
    job.aborted_share = std::max(job.aborted_share, run->aborted_share);
    job.summary.aborted_steps = std::max(job.summary.aborted_steps, run->summary.aborted_steps);
    merge_named(job, *run, label_of(*run));
  }
  if (!workers.empty()) job.summary.resources = workers[0]->summary.resources;

  if (workers.empty()) return job;
  job.run.options = workers[0]->run.options;
  job.summary.transfers = workers[0]->summary.transfers;
  job.summary.balance = workers[0]->summary.balance;
  job.summary.device = workers[0]->summary.device;
  job.summary.cuda_device = workers[0]->summary.cuda_device;
  std::vector<const Summary*> summaries;
  for (const LoggedRun* worker : workers) {
    summaries.push_back(&worker->summary);
    job.summary.outside_amid_steps_ns =
        std::max(job.summary.outside_amid_steps_ns, worker->summary.outside_amid_steps_ns);
    job.summary.paused_amid_steps_ns =
        std::max(job.summary.paused_amid_steps_ns.value_or(0), paused_amid_steps_ns(*worker));
  }
  merge_step_times(job.summary, summaries);
  merge_slow_steps(job, workers);
  return job;
}

/// The result stands for one rank.
LoggedRun merge_threads(const Runs& meters) {
  const Workers workers = workers_among(meters);
  auto job = merge_common<LoggedRun>(meters, workers, no_label);
  merge_memory(job, meters, no_label);
  for (const LoggedRun* meter : meters)
    job.cpu_ns = std::max(job.cpu_ns, meter->cpu_ns);  // One process.

  for (const Status status : bad_to_worst) {
    const auto count = std::count_if(meters.begin(), meters.end(), [&](const LoggedRun* meter) {
      return meter->summary.status == status;
    });
    if (count == 0) continue;
    job.summary.status = status;
    job.notes.push_back(
        fmt::format("Status {} in {} of {} meters", to_string(status), count, meters.size()));
  }
  if (workers.empty()) return job;

  // Meters of one process share a clock, so it shows if some began their work much later.
  const auto begin_of = [&](const LoggedRun& meter) {
    return meter.start_seconds - workers[0]->start_seconds +
           to_seconds(meter.summary.time_ns.warmup);
  };
  double first_begin = begin_of(*workers[0]);
  for (const LoggedRun* worker : workers) first_begin = std::min(first_begin, begin_of(*worker));
  const auto late_ns = [&](const LoggedRun& meter) {
    const double seconds = std::min(begin_of(meter) - first_begin, 1e9);
    return static_cast<std::int64_t>(seconds * detail::ns_per_second);
  };
  const std::int64_t together_ns = job_time_ns(workers, on_time);
  const std::int64_t staggered_ns = job_time_ns(workers, late_ns);
  const bool staggered = staggered_ns - together_ns > together_ns / 20;
  merge_figures(job, workers, staggered ? staggered_ns : together_ns, {1, 1, true});
  merge_wall_time(job.summary, workers, 1);
  double last_end = 0;
  for (const LoggedRun* worker : workers) last_end = std::max(last_end, worker->end_seconds());
  const double unbooked = last_end - workers[0]->start_seconds - to_seconds(job.summary.wall_ns);
  if (staggered && unbooked > 0) {
    Summary& summary = job.summary;
    const auto more_ns = static_cast<std::int64_t>(std::min(unbooked, 1e9) * detail::ns_per_second);
    add_to(summary.wall_ns, more_ns);
    add_to(summary.time_ns.measured, more_ns);
    summary.wall_ips = per_second(summary.wall_samples, summary.wall_ns);
  }

  return job;
}

Job merge_ranks(const Runs& ranks) {
  const Workers workers = workers_among(ranks);
  auto job = merge_common<Job>(ranks, workers, rank_label);
  job.ranks = static_cast<std::int64_t>(ranks.size());
  job.memory_rank = merge_memory(job, ranks, rank_label);

  job.cpu_ns = 0;
  for (const LoggedRun* rank : ranks) {
    if (!rank->cpu_ns) job.cpu_ns.reset();
    if (job.cpu_ns) add_to(*job.cpu_ns, *rank->cpu_ns);
    job.by_rank.push_back(figures_of(*rank));
  }
  merge_status(job, ranks);
  if (workers.empty()) return job;
  const std::int64_t replicas = job.run.options.ranks_per_replica;
  merge_figures(job, workers, job_time_ns(workers, on_time),
                {replicas, static_cast<std::int64_t>(workers.size())});
  merge_wall_time(job.summary, workers, replicas);
  add_findings_of_ranks(job, workers, rank_label);
  return job;
}

}  // namespace

Job merge_runs(const JobRuns& runs) {
  Runs ranks;
  for (const Runs& meters : runs.ranks) {
    if (meters.size() > 1) *meters[0] = merge_threads(meters);
    ranks.push_back(meters[0]);
  }
  if (ranks[0]->run.world_size <= 1) {
    Job job;
    static_cast<Measurement&>(job) = std::move(*ranks[0]);
    return job;
  }
  Job job = merge_ranks(ranks);
  if (runs.is_unmatched_rank) {
    job.notes = {fmt::format(
        "This is rank {} of {} alone: several jobs ran at once, and the logs do not tell which "
        "ranks belong together. Give each job its own STEPMETER_JOB, tag or folder",
        job.run.rank, job.run.world_size)};
  }
  return job;
}

}  // namespace stepmeter::cli
