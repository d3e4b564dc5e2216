#include "model/stages.hpp"

#include <algorithm>

#include "model/joint_figures.hpp"
#include "stepmeter/log/figures.hpp"

namespace stepmeter::cli {
namespace {

void add_later_time(Job& job, const Job& before, const Job& stage) {
  Summary& total = job.summary;
  const TimeParts& time = stage.summary.time_ns;
  const double gap_seconds = has_real_clock(stage.run)
                                 ? std::clamp(stage.start_seconds - before.end_seconds(), 0.0, 1e9)
                                 : 0;
  const auto gap_ns = static_cast<std::int64_t>(gap_seconds * detail::ns_per_second);
  for (const auto part : {&TimeParts::measured, &TimeParts::profiled, &TimeParts::paused,
                          &TimeParts::aborted, &TimeParts::outside, &TimeParts::meter})
    add_to(total.time_ns.*part, time.*part);
  for (const std::int64_t ns : {time.warmup, gap_ns}) add_to(total.time_ns.outside, ns);
  for (const std::int64_t ns : {stage.summary.wall_ns, gap_ns}) add_to(total.wall_ns, ns);
  add_to(total.wall_samples, stage.summary.wall_samples);
}

void add_resources(std::optional<Resources>& total, const std::optional<Resources>& more) {
  if (!total || !more) return total.reset();
  add_to(total->period_ns, more->period_ns);
  for (const auto part :
       {&Resources::cpu_ns, &Resources::cpu_wait_ns, &Resources::other_threads_cpu_ns})
    add_to((*total).*part, (*more).*part);
  total->peak_memory_bytes = std::max(total->peak_memory_bytes, more->peak_memory_bytes);
  total->active_threads = std::max(total->active_threads, more->active_threads);
  total->child_processes = std::max(total->child_processes, more->child_processes);
}

void add_stage(Job& job, const Job& stage) {
  Summary& total = job.summary;
  const Summary& more = stage.summary;
  detail::add_sums(total, more);
  total.has_rate = total.has_rate && more.has_rate;
  if (more.lead_ins)
    detail::add_sums(total.lead_ins ? *total.lead_ins : total.lead_ins.emplace(), *more.lead_ins);
  if (more.status != Status::ok) total.status = more.status;
  add_to(total.aborted_steps, more.aborted_steps);
  add_pauses(total.pauses, more.pauses);
  add_resources(total.resources, more.resources);
  for (const std::string& name : more.not_finite) job.note_not_finite(name);
  for (const auto& [name, value] : more.metrics) total.metrics[name] = value;
  for (const auto& [name, value] : stage.tail_metrics) job.tail_metrics[name] = value;
  job.members.insert(job.members.end(), stage.members.begin(), stage.members.end());
  job.aborted_share = std::max(job.aborted_share, stage.aborted_share);
  if (stage.exit_code) job.exit_code = stage.exit_code;
  ++job.stages;
}

}  // namespace

Job sum_of_stages(const JobList& stages) {
  Job job = *stages[0];
  if (stages.size() == 1) return job;
  std::vector<const Summary*> summaries{&stages[0]->summary};
  for (std::size_t at = 1; at < stages.size(); ++at) {
    add_stage(job, *stages[at]);
    add_later_time(job, *stages[at - 1], *stages[at]);
    summaries.push_back(&stages[at]->summary);
  }
  Summary& total = job.summary;
  detail::derive_rates(total, job.ranks > 1 ? RunOptions() : job.run.options);
  total.wall_ips = per_second(total.wall_samples, total.has_rate ? total.wall_ns : 0);
  total.batch_histogram.clear();
  merge_step_times(total, summaries);
  job.batch_size = ratio(total.samples, total.steps * stages[0]->meters());
  job.rate_margin = job.rate_margin_less_wait = std::nullopt;
  job.by_rank.clear();
  return job;
}

}  // namespace stepmeter::cli
