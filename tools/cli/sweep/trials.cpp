#include "sweep/trials.hpp"

#include <filesystem>

#include "process/trial_folders.hpp"
#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/prose/quantities.hpp"
#include "stepmeter/system/process.hpp"

namespace stepmeter::cli {
namespace {

namespace fs = std::filesystem;

/// Empty if the run has a result.
std::string failure_of(const Job* job, const Ending& ending, const TrialOptions& options) {
  const bool has_value = job != nullptr && options.metric.of(*job);
  if (ending.timed_out) {
    // One that was still logging when its time was up has a rate; one that hung has not.
    const bool working = has_value &&
                         to_seconds(job->summary.wall_ns) >= options.timeout_seconds / 2 &&
                         job->ranks == job->run.world_size;
    if (!working) return ending_text(ending);
  } else if (job == nullptr) {
    return options.name.empty() ? no_log_failure : "it logged no run of that name";
  } else if (const std::string flaw = options.metric.flaw_of(*job); !flaw.empty()) {
    return "its run " + flaw;
  }
  const std::string diverged = job->diverged_loss(options.text.loss);
  return diverged.empty() ? "" : fmt::format("it diverged: its {} is not finite", diverged);
}

/// Runs one setting once. Returns the job that stands for the trial, or none after an interrupt.
Jobs run_trial(const Setting& setting, Trial trial, const fs::path& folder,
               const TrialOptions& options) {
  const std::string output = output_in(folder);
  Jobs logged;
  const Job* counting = nullptr;
  Invocation invocation = setting.invocation;
  invocation.relay = options.relay;
  try {
    const Ending ending =
        run_detached(metered(invocation, folder,
                             fmt::format("{}={}", sweep_tag, setting.shown.tag()), options.steps),
                     output, options.timeout_seconds);
    if (interrupt() != 0) return {};
    logged = read_jobs({folder.string()}, options.text);
    note_company(ending, logged);
    counting = training_job(logged, options.name);
    if (ending.code == 0 && options.relay.is_used()) trial.failure = no_figure_cause(folder);
    if (trial.failure.empty() && !ending.timed_out) trial.failure = failure_by_exit(ending, logged);
    if (trial.failure.empty()) trial.failure = failure_of(counting, ending, options);
    if (!trial.failure.empty()) {
      trial.failure += "; see " + output;
    } else if (ending.timed_out) {
      say(trial.setting + " was stopped at the timeout; its rate so far counts");
    }
  } catch (const BadInput& error) {
    trial.failure = error.what();
  }
  Job job = job_of_trial(counting, trial.failure, folder);
  job.run.tags[sweep_tag] = setting.shown.tag();
  job.trial = std::move(trial);
  return {std::move(job)};
}

std::string time_left(std::int64_t spent_ns, std::size_t done, std::size_t left) {
  const auto seconds =
      std::llround(to_seconds(spent_ns) / static_cast<double>(done) * static_cast<double>(left));
  return left == 0 ? "" : fmt::format("; about {}:{:02} left", seconds / 60, seconds % 60);
}

}  // namespace

std::vector<Candidate> run_trials(const std::vector<Setting>& grid, const TrialOptions& options,
                                  Jobs& jobs) {
  std::vector<Candidate> candidates(grid.size());
  for (std::size_t index = 0; index < grid.size(); ++index) {
    candidates[index].index = index;
    candidates[index].label = grid[index].shown.label();
  }
  const std::int64_t start_ns = detail::steady_ns();
  const std::string sweep_id = detail::rfc3339(std::chrono::system_clock::now());
  std::size_t done = 0;
  std::size_t total = grid.size() * static_cast<std::size_t>(options.repeat);
  for (int round = 0; round < options.repeat; ++round) {
    for (Candidate& candidate : candidates) {
      if (!candidate.failure.empty()) continue;
      const Setting& setting = grid[candidate.index];
      const std::string name =
          fmt::format("{}-{}", candidate.index + 1, setting.shown.in_folder_name());
      const fs::path folder = new_run_folder(fs::path(options.out) / name, "run");
      const Trial trial{sweep_id,
                        static_cast<std::int64_t>(candidate.index),
                        candidate.label,
                        options.metric.text(),
                        "",
                        round + 1,
                        setting.shown.command};
      Jobs result = run_trial(setting, trial, folder, options);
      if (result.empty()) return candidates;
      record_trial(result, folder);
      jobs.splice(jobs.end(), result);
      candidate.add(jobs.back(), jobs.back().trial->failure, options.metric);
      const bool failed = !candidate.failure.empty();
      if (failed) total -= static_cast<std::size_t>(options.repeat - round - 1);
      ++done;
      say(fmt::format("[{}/{}] {}: {}{}", done, total, candidate.label,
                      failed ? "failed: " + candidate.failure
                             : options.metric.format(candidate.values.back(), candidate.unit),
                      time_left(detail::steady_ns() - start_ns, done, total - done)));
    }
  }
  return candidates;
}

}  // namespace stepmeter::cli
