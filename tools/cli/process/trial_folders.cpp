#include "process/trial_folders.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "log/summary_writer.hpp"
#include "log/whole_file.hpp"
#include "stepmeter/api/manual_clock.hpp"
#include "stepmeter/system/environment.hpp"
#include "stepmeter/system/process.hpp"

namespace stepmeter::cli {

namespace fs = std::filesystem;

fs::path new_run_folder(const fs::path& parent, const char* kind) {
  fs::create_directories(parent);
  for (int number = 1;; ++number) {
    fs::path folder = parent / fmt::format("{}-{}", kind, number);
    if (fs::create_directory(folder)) return folder;
  }
}

Invocation metered(Invocation invocation, const fs::path& folder, const std::string& tag,
                   std::int64_t steps) {
  std::string path;
  for (const char each : fs::absolute(folder).string()) path.append(each == '%' ? 2 : 1, each);
  auto& variables = invocation.variables;
  variables["STEPMETER_LOG"] = path + "/rank-%r.jsonl";
  variables.emplace("STEPMETER_TAGS", detail::Environment::of_process().get("STEPMETER_TAGS"));
  variables["STEPMETER_TAGS"] = variables["STEPMETER_TAGS"].value_or("") + ',' + tag;
  // A relay may be looking for those very lines.
  if (!invocation.relay.is_used()) variables.emplace("STEPMETER_TEXT", "off");
  variables.emplace("STEPMETER_ENABLED", "1");
  if (steps > 0) variables["STEPMETER_MAX_STEPS"] = std::to_string(steps);
  return invocation;
}

std::string ending_text(const Ending& ending) {
  if (ending.timed_out) return "timed out";
  if (ending.signal != 0)
    return fmt::format("killed by signal {} ({})", ending.signal, ::strsignal(ending.signal));
  return ending.code != 0 ? fmt::format("exit code {}", ending.code) : "";
}

std::string failure_by_exit(const Ending& ending, Jobs& logged) {
  const auto last = std::max_element(
      logged.begin(), logged.end(),
      [](const Job& left, const Job& right) { return left.end_seconds() < right.end_seconds(); });
  if (ending.timed_out || last == logged.end()) return ending_text(ending);
  last->take_exit_code(ending.code);
  return last->summary.status == Status::ok ? "" : ending_text(ending);
}

std::string no_figure_cause(const fs::path& folder) {
  std::ifstream output(output_in(folder));
  std::string cause;
  for (std::string line; std::getline(output, line);) {
    if (const std::size_t at = line.find(no_figure_words); at != std::string::npos)
      cause = line.substr(at);
  }
  return cause;
}

/// A log knows only the trainer's children, and takes any other process for other work on the host.
/// `ab` and `sweep` see all processes of a command, and count the busy ones as its own.
void note_company(const Ending& ending, Jobs& logged) {
  for (Job& job : logged) {
    if (ending.had_busy_company && job.summary.resources)
      job.summary.resources->child_processes = true;
  }
}

const Job* training_job(const Jobs& jobs, const std::string& name) {
  const auto in_steps = [](const Job& job) {
    return job.summary.batch_ns - job.summary.reader_ns.value_or(0);
  };
  JobList named;
  std::int64_t longest = 0;
  for (const Job& job : jobs) {
    if (job.nameless || (!name.empty() && job.run.name != name && job.has_sums)) continue;
    named.push_back(&job);
    longest = std::max(longest, in_steps(job));
  }
  const Job* training = nullptr;
  for (const Job* job : named) {
    if (in_steps(*job) >= longest / 4 &&
        (training == nullptr || job->summary.steps > training->summary.steps))
      training = job;
  }
  return training;
}

Job job_of_trial(const Job* logged, const std::string& failure, const fs::path& folder) {
  Job job;
  if (logged != nullptr) {
    job = *logged;
  } else {
    job.run.name = "train";
    job.run.started = detail::rfc3339(std::chrono::system_clock::now());
    job.source = folder.string();
    job.tail_basis = TailBasis::steps;
  }
  // Two trials may well print the same numbers, and are no copies of each other.
  if (logged == nullptr || !job.has_own_start) {
    job.run.run = fmt::format("trial-{}-{}", detail::process_id(), detail::steady_ns());
    job.derive_figures(true);
  }
  if (!failure.empty()) {  // The program's own log may look fine.
    job.summary.status = Status::failed;
    job.notes.push_back("The trial failed: " + failure);
  }
  return job;
}

void record_trial(const Jobs& result, const fs::path& folder) try {
  replace_file(folder / "trial.json",
               [&](const WritePiece& write) { write(summary_json(result)); });
} catch (const BadInput& error) {
  say(error.what());
}

}  // namespace stepmeter::cli
