#include "ab/names.hpp"

#include <algorithm>

#include "compare/comparison.hpp"
#include "model/stages.hpp"
#include "process/trial_folders.hpp"

namespace stepmeter::cli {
namespace {

ByName<Job> jobs_by_name(const Jobs& jobs) {
  ByName<JobList> stages;
  for (const Job& job : jobs) {
    if (job.has_sums) stages[job.run.name].push_back(&job);
  }
  ByName<Job> sums;
  for (const auto& [name, own] : stages) sums.emplace(name, sum_of_stages(own));
  return sums;
}

/// A meter that takes few steps may seem to read for as long as another trains.
ByName<double> shares_of_step_time(const ByName<Job>& jobs) {
  ByName<double> shares;
  double all_ns = 0;
  for (const auto& [name, job] : jobs) {
    std::int64_t of_others_ns = 0;
    for (const auto& other : jobs) {
      if (other.second.summary.steps > job.summary.steps)
        add_to(of_others_ns, other.second.summary.batch_ns);
    }
    all_ns += shares[name] = static_cast<double>(
        job.summary.batch_ns - std::min(job.summary.reader_ns.value_or(0), of_others_ns));
  }
  for (auto& share : shares) share.second = ratio(share.second, all_ns).value_or(0);
  return shares;
}

std::string note_on(const std::string& name, double share, const Both<ByName<Job>>& jobs,
                    const Metric& metric) {
  Both<std::optional<double>> values;
  for (const std::size_t side : {0U, 1U}) {
    if (const auto job = jobs[side].find(name); job != jobs[side].end())
      values[side] = metric.of(job->second);
  }
  const auto factor = values[1] ? ratio(*values[1], values[0].value_or(0)) : std::nullopt;
  return fmt::format(
      "The run '{}' has {} of the step time, and is not judged{}. --name chooses it", name,
      percent_text(share),
      factor ? fmt::format(": {} in {} in the first pair", change_text(*factor - 1), metric.text())
             : "");
}

}  // namespace

std::optional<Job> job_named(const Jobs& jobs, const std::string& name) {
  ByName<Job> sums = jobs_by_name(jobs);
  if (const auto found = sums.find(name); found != sums.end()) return std::move(found->second);
  const Job* text = training_job(jobs, name);
  return text != nullptr ? std::optional(*text) : std::nullopt;
}

JudgedNames choose_names(const Both<RunInPair>& runs, const Gate& gate) {
  constexpr double least_share = 0.05;
  constexpr std::size_t most_notes = 8;
  const Both<ByName<Job>> jobs{jobs_by_name(runs[0].jobs), jobs_by_name(runs[1].jobs)};
  ByName<double> shares = shares_of_step_time(jobs[0]);
  for (const auto& [name, share] : shares_of_step_time(jobs[1]))
    shares[name] = std::max(shares[name], share);
  Strings all;
  for (const auto& share : shares) all.push_back(share.first);
  std::stable_sort(all.begin(), all.end(), [&](const auto& left, const auto& right) {
    return shares[left] > shares[right];
  });

  JudgedNames chosen{gate.names, {}};
  for (const std::string& name : all) {
    const auto in_new = jobs[1].find(name);
    const bool diverged = in_new != jobs[1].end() && in_new->second.measured() &&
                          !in_new->second.diverged_loss(gate.loss).empty();
    if (gate.names.empty() && (shares[name] >= least_share || diverged)) {
      chosen.names.push_back(name);
    } else if (!lists(gate.names, name) && shares[name] > 0 && chosen.notes.size() < most_notes) {
      chosen.notes.push_back(note_on(name, shares[name], jobs, gate.metric));
    }
  }
  const Job* any = training_job(runs[0].jobs.empty() ? runs[1].jobs : runs[0].jobs);
  if (chosen.names.empty()) chosen.names = {any != nullptr ? any->run.name : "train"};
  return chosen;
}

}  // namespace stepmeter::cli
